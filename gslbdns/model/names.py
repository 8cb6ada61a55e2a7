"""Domain names in canonical form: lower case, with no final dot."""

import re
from ipaddress import ip_address

_LABEL = re.compile(r"[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?")
_TAG = re.compile(r"[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?")
MAX_NAME_LENGTH = 253
LOCAL_TARGETS = "localtargets-"


def canonical_name(text: str, *, wildcard: bool = False) -> str:
    """Raises ValueError, with the reason, if `text` is not a domain name."""
    if not text.isascii():
        raise ValueError(f"{text!r} is not ASCII (write it in its xn-- form)")
    name = text.strip().lower().removesuffix(".")
    if len(name) > MAX_NAME_LENGTH:
        raise ValueError(f"{text[:40]!r}... is longer than {MAX_NAME_LENGTH} characters")
    for label in (name.removeprefix("*.") if wildcard else name).split("."):
        if not _LABEL.fullmatch(label):
            raise ValueError(
                f"{text!r} has the label {label!r}, which is not 1 to 63 letters, digits or hyphens"
            )
    return name


def canonical_tag(text: str) -> str:
    """Raises ValueError if `text` is not a cluster's or site's tag."""
    tag = text.strip().lower()
    if not _TAG.fullmatch(tag):
        raise ValueError(f"{text!r} is not a tag of 1 to 40 letters, digits and inner hyphens")
    return tag


def is_within(name: str, zone: str) -> bool:
    return name == zone or name.endswith("." + zone)


def name_and_ancestors(name: str) -> list[str]:
    """The name and its ancestors, without the root: `a.b.c`, `b.c`, `c`."""
    labels = name.split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


def local_targets_name(host: str) -> str | None:
    """The name at which k8gb keeps a cluster's own addresses, unless it is too long for DNS."""
    alias = LOCAL_TARGETS + host
    fits = len(alias.partition(".")[0]) <= 63 and len(alias) <= MAX_NAME_LENGTH
    return alias if fits else None


def is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
