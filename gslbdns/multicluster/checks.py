"""Validates the fields that end up in DNS records."""

import re
from ipaddress import ip_address
from typing import Annotated, Any, Literal, Self, TypeVar

from msgspec import Meta

from gslbdns.documents.typed import MAX_MISTAKES, convert
from gslbdns.model.fault import BadValueError, Fault, FaultError

T = TypeVar("T")
DNS_LABEL = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")


def _label(text: str) -> str:
    label = text.lower()
    if not DNS_LABEL.fullmatch(label):
        raise BadValueError(
            f"{text[:80]!r} is not a DNS label", "use 1 to 63 letters, digits and inner hyphens"
        )
    return label


def _address(text: str) -> str:
    try:
        address = ip_address(text.replace("%", " "))  # A record cannot hold an IPv6 zone id.
    except ValueError:
        raise BadValueError(
            f"{text[:80]!r} is not an IP address", "write one like 10.0.0.1"
        ) from None
    return text if address.version == 4 else str(address)  # IPv4 has only one spelling


Label = Annotated[str, Meta(extra={"parse": _label})]
Addresses = tuple[Annotated[str, Meta(extra={"parse": _address})], ...]
ClusterIp = Annotated[
    str, Meta(extra={"parse": lambda text: text if text in ("", "None") else _address(text)})
]
ClusterIps = tuple[ClusterIp, ...]
Family = Literal["IPv4", "IPv6"]
Families = tuple[Family, ...]
PortProtocol = Literal["TCP", "UDP", "SCTP", ""]
PortList = Annotated[tuple[Any, ...], Meta(max_length=1000)]


class FieldChecks:
    """Validates an object's fields in a `with` block, and raises all the faults at its end."""

    def __init__(self, place: str) -> None:
        self._place = place
        self._faults: list[Fault] = []

    def __call__(self, value: T, rule: Any, *path: str | int) -> T:
        """The value in its canonical form, or unchanged if it is invalid."""
        try:
            canonical: T = convert(value, rule, self._place, at=path)
        except FaultError as error:
            self._faults += error.faults
            return value
        return canonical

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if len(self._faults) >= MAX_MISTAKES:
            more = Fault(self._place, f"stopped after {MAX_MISTAKES} mistakes", "mend these first")
            self._faults[MAX_MISTAKES:] = [more]
        if self._faults:
            raise FaultError(self._faults)
