"""The types of the names and addresses in gslbdns's own resources."""

from typing import Annotated

from msgspec import Meta

from gslbdns.claims.addresses import canonical_address
from gslbdns.documents.openapi import cel, openapi
from gslbdns.model.names import canonical_name

_NAME = r"\w([\w-]{0,61}\w)?(\.\w([\w-]{0,61}\w)?)*\.?"
HOST_PATTERN = rf"(\*\.)?{_NAME}"


def canonical_host(text: str) -> str:
    return canonical_name(text, wildcard=True)


Name = Annotated[
    str, Meta(extra={"parse": canonical_name}), openapi(maxLength=254, pattern=f"^{_NAME}$")
]
Host = Annotated[
    str, Meta(extra={"parse": canonical_host}), openapi(maxLength=254, pattern=f"^{HOST_PATTERN}$")
]
Address = Annotated[
    str,
    Meta(extra={"parse": canonical_address}),
    openapi(maxLength=45),
    cel(
        "isIP(self) && !ip(self).isUnspecified()"
        " && !self.matches('^(22[4-9][.]|23[0-9][.]|[Ff]{2}[0-9A-Fa-f]{2}:)')",
        "write a unicast address, such as 192.0.2.1 or 2001:db8::1",
    ),
]
