"""Where a site is reached: addresses, and hostnames that stand for more."""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv6Address, ip_address

from gslbdns.documents.fields import quote
from gslbdns.kube.objects.raw import RawObject, field_fault
from gslbdns.kube.objects.service import LoadBalancerIngress
from gslbdns.model.fault import BadValueError, Fault, FaultError
from gslbdns.model.names import canonical_name
from gslbdns.model.value import Value

EXPOSED_HOSTNAMES = "k8gb.io/exposed-hostnames"
EXPOSED_ADDRESSES = "k8gb.io/exposed-ip-addresses"
_PLACEHOLDERS = ("", "0.0.0.0", "::")


class Balancer(Value, frozen=True):
    addresses: tuple[str, ...] = ()
    hostnames: tuple[str, ...] = ()


def joined(balancers: Iterable[Balancer]) -> Balancer:
    distinct = set(balancers)
    if len(distinct) == 1:
        return distinct.pop()
    return Balancer(
        tuple(sorted({address for each in distinct for address in each.addresses})),
        tuple(sorted({hostname for each in distinct for hostname in each.hostnames})),
    )


@lru_cache(maxsize=1024)
def canonical_address(text: str) -> str:
    """An address that a client can connect to, or ValueError."""
    try:
        address = ip_address(text.strip())
    except ValueError:
        raise BadValueError(
            f"{quote(text)} is not an IP address", "write one such as 192.0.2.1 or 2001:db8::1"
        ) from None
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    if address.is_unspecified or address.is_multicast or "%" in text:
        raise BadValueError(f"no client can connect to {quote(text)}", "give a unicast address")
    return str(address)


def balancer_at(text: str) -> Balancer:
    """Read a status field, where controllers put either an address or a name, or nothing yet."""
    if text in _PLACEHOLDERS:
        return Balancer()
    if ":" in text or text.rpartition(".")[2].isdigit():
        return Balancer((canonical_address(text),))
    return Balancer(hostnames=(canonical_name(text),))


def balancer_of(points: Iterable[LoadBalancerIngress], place: str) -> Balancer:
    """From the status of an Ingress or a Service. Raises FaultError."""
    balancers, faults = [], []
    for index, point in enumerate(points):
        try:
            if point.ip not in _PLACEHOLDERS:
                balancers.append(Balancer((canonical_address(point.ip),)))
            if point.hostname:
                balancers.append(balancer_at(point.hostname))
        except ValueError as error:
            faults.append(field_fault(place, ("status", "loadBalancer", "ingress", index), error))
    if faults:
        raise FaultError(faults)
    return joined(balancers)


def read_exposed(raw: RawObject) -> tuple[Balancer | None, list[Fault]]:
    """What k8gb's annotations put in the status's place, and their mistakes.

    With nothing right in one, the site has no address: behind NAT, the status's would be wrong.
    """
    for annotation in (EXPOSED_HOSTNAMES, EXPOSED_ADDRESSES):
        if items := raw.metadata.annotations.get(annotation, "").replace(",", " ").split():
            balancers, faults = [], []
            for item in items:
                try:
                    text = canonical_address(item) if annotation == EXPOSED_ADDRESSES else item
                    balancers.append(balancer_at(text))
                except ValueError as error:
                    path = ("metadata", "annotations", annotation)
                    faults.append(field_fault(raw.place, path, error))
            return joined(balancers), faults
    return None, []
