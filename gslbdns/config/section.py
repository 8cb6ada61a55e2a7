"""The base class of the config's sections, and the field types that they share.

`documents.typed` explains the `parse` and `path` annotations.
"""

import re
from ipaddress import ip_address, ip_network
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta

from gslbdns.documents.fields import quote
from gslbdns.model.fault import BadValueError
from gslbdns.model.names import canonical_name, canonical_tag

_NAMESPACE = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
_ENDPOINT = re.compile(r"(?:\[(?P<bracketed>[^\]]+)\]|(?P<host>[^:\[\]]*)):(?P<port>[0-9]{1,5})")


class Section(msgspec.Struct, frozen=True, rename="camel"):
    pass


class Endpoint(NamedTuple):
    """Written as `host:port`, with an IPv6 address in brackets."""

    host: str
    port: int

    @classmethod
    def from_text(cls, text: str) -> "Endpoint":
        """The host becomes a canonical address or name. It is empty for `:53`."""
        match = _ENDPOINT.fullmatch(text.strip())
        if not match:
            raise BadValueError(
                f"{quote(text)} is not host:port",
                "write it like 192.0.2.1:53, or in quotes like '[2001:db8::1]:53'",
            )
        port = int(match["port"])
        if not 1 <= port <= 65535:
            raise BadValueError(f"{quote(text)} has the port {port}", "use one from 1 to 65535")
        host = match["bracketed"] or match["host"]
        if match["bracketed"] or host.replace(".", "").isdigit():
            return cls(_address(host), port)
        return cls(host and canonical_name(host), port)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def namespace_mistake(text: str) -> tuple[str, str] | None:
    if _NAMESPACE.fullmatch(text):
        return None
    problem = f"{quote(text)} is not a namespace's name"
    return problem, "use up to 63 lower-case letters, digits and inner hyphens"


def _address(text: str) -> str:
    try:
        return str(ip_address(text.strip()))
    except ValueError:
        remedy = "write it like 192.0.2.1 or 2001:db8::1"
        raise BadValueError(f"{quote(text)} is not an IP address", remedy) from None


def _network(text: str) -> str:
    try:
        network = ip_network(text.strip(), strict=False)
    except ValueError:
        raise BadValueError(
            f"{quote(text)} is not a network", "write it like 192.0.2.0/24"
        ) from None
    if ip_address(text.strip().partition("/")[0]) != network.network_address:
        raise BadValueError(f"{quote(text)} has host bits set", f"did you mean {network}?")
    return str(network)


Tag = Annotated[str, Meta(extra={"parse": canonical_tag})]
Name = Annotated[str, Meta(extra={"parse": canonical_name})]
Address = Annotated[str, Meta(extra={"parse": _address})]
Network = Annotated[str, Meta(extra={"parse": _network})]
FilePath = Annotated[str, Meta(extra={"path": True})]
"""Written relative to the config file, and made absolute when it is read."""
Ttl = Annotated[int, Meta(ge=0, le=604800)]
