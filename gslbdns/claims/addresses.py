"""The addresses and hostnames of a site's load balancer."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv6Address, ip_address

from gslbdns.documents.fields import quote
from gslbdns.kube.objects.raw import field_fault
from gslbdns.kube.objects.service import LoadBalancerIngress
from gslbdns.model.fault import BadValueError, FaultError
from gslbdns.model.names import canonical_name
from gslbdns.model.value import Value

_PLACEHOLDERS = ("", "0.0.0.0", "::")


class Balancer(Value, frozen=True):
    addresses: tuple[str, ...] = ()
    hostnames: tuple[str, ...] = ()


def merge_balancers(balancers: Iterable[Balancer]) -> Balancer:
    distinct = set(balancers)
    if len(distinct) == 1:
        return distinct.pop()
    return Balancer(
        tuple(sorted({address for each in distinct for address in each.addresses})),
        tuple(sorted({hostname for each in distinct for hostname in each.hostnames})),
    )


@lru_cache(maxsize=1024)
def canonical_address(text: str) -> str:
    """Raises ValueError unless `text` is an address that a client can connect to."""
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


def parse_balancer(text: str) -> Balancer:
    """Parse a status field, which may hold an address, a hostname or a placeholder."""
    if text in _PLACEHOLDERS:
        return Balancer()
    if ":" in text or text.rpartition(".")[2].isdigit():
        return Balancer((canonical_address(text),))
    return Balancer(hostnames=(canonical_name(text),))


def balancer_of(entries: Iterable[LoadBalancerIngress], place: str) -> Balancer:
    """The load balancer in the status of an Ingress or a Service. Raises FaultError."""
    balancers, faults = [], []
    for index, entry in enumerate(entries):
        try:
            if entry.ip not in _PLACEHOLDERS:
                balancers.append(Balancer((canonical_address(entry.ip),)))
            if entry.hostname:
                balancers.append(parse_balancer(entry.hostname))
        except ValueError as error:
            faults.append(field_fault(place, ("status", "loadBalancer", "ingress", index), error))
    if faults:
        raise FaultError(faults)
    return merge_balancers(balancers)


def usable_addresses(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        with suppress(ValueError):
            yield canonical_address(text)
