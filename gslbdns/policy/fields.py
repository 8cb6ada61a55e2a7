"""Field types for the site tags and client networks in a step's spec."""

from ipaddress import ip_network
from typing import Annotated, TypeVar

from msgspec import Meta

from gslbdns.documents.fields import quote
from gslbdns.documents.openapi import cel, openapi
from gslbdns.model.fault import BadValueError
from gslbdns.model.names import canonical_tag

V = TypeVar("V")
_TAG = "[A-Za-z0-9]([A-Za-z0-9-]{0,38}[A-Za-z0-9])?"


def _network(text: str) -> str:
    try:
        network = ip_network(text, strict=False) if "/" in text and "%" not in text else None
    except ValueError:
        network = None
    if network is None:
        raise BadValueError(f"{quote(text)} is not a CIDR", "write one such as 192.0.2.0/24")
    if ip_network(text.partition("/")[0]).network_address != network.network_address:
        raise BadValueError(
            f"{quote(text)} has bits set beyond its prefix", f"did you mean {network}?"
        )
    return str(network)


Tag = Annotated[
    str, Meta(extra={"parse": canonical_tag}), openapi(maxLength=40, pattern=f"^{_TAG}$")
]
TagOrEmpty = Annotated[
    str,
    Meta(extra={"parse": lambda text: text and canonical_tag(text)}),
    openapi(maxLength=40, pattern=f"^({_TAG})?$"),
]
Sites = Annotated[tuple[Tag, ...], Meta(min_length=1, max_length=32)]
ByTag = Annotated[
    dict[Tag, V],
    Meta(max_length=64),
    cel(
        f"self.all(tag, tag.matches('^{_TAG}$'))",
        "each key is a tag of 1 to 40 letters, digits and inner hyphens",
    ),
]
Network = Annotated[
    str,
    Meta(extra={"parse": _network}),
    openapi(maxLength=49),
    cel(
        "isCIDR(self) && cidr(self) == cidr(self).masked()",
        "write a CIDR with no bits set beyond its prefix, such as 192.0.2.0/24",
    ),
]
