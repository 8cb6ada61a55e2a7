"""What is kept of EndpointSlices, and how many endpoints stand behind some Services."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gslbdns.claims.inventory import TrackingReader
from gslbdns.claims.reading import Resource, Term
from gslbdns.kube.kinds import SERVICE, key_for
from gslbdns.kube.objects.endpoint_slice import SERVICE_NAME, UNREAD_BY_CLAIMS, EndpointSlice
from gslbdns.kube.objects.parsing import ParsedChange
from gslbdns.model.objects import Key
from gslbdns.model.value import Value

API_SERVICE = key_for(SERVICE, "default", "kubernetes")
_PODS = "pods"


class Members(Value, frozen=True):
    """Endpoints, as hashes of what identifies them."""

    space: str
    """`pods` for those that name their pod. The others are known only by an address, and this is
    its family: nothing tells which addresses of two families are one endpoint."""
    ready: tuple[int, ...]
    unready: tuple[int, ...]


class SliceSummary(Resource, frozen=True):
    service: str
    imported: bool
    members: tuple[Members, ...]
    addresses: tuple[str, ...] = ()
    """Kept for the Kubernetes API's own Service alone."""

    def terms(self, key: Key) -> Iterator[Term]:
        yield ("slices", key.namespace, self.service)


class Count(NamedTuple):
    ready: int
    total: int


def summarize_slice(change: ParsedChange) -> SliceSummary | None:
    if change.metadata and SERVICE_NAME not in change.metadata.labels:
        return None
    if (parsed := change.without(UNREAD_BY_CLAIMS).get(EndpointSlice)) is None:
        return None
    service = parsed.metadata.labels[SERVICE_NAME]
    endpoints = [each for each in parsed.endpoints if each.addresses]
    spaces: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for endpoint in endpoints:
        target, address = endpoint.target_ref, endpoint.addresses[0]
        if target.uid or target.name:
            space, identity = _PODS, target.uid or f"{target.namespace}/{target.name}"
        else:
            space, identity = "IPv6" if ":" in address else "IPv4", address
        ready, unready = spaces[space]
        (unready if endpoint.conditions.ready is False else ready).append(hash(identity))
    members = tuple(
        Members(space, tuple(sorted(ready)), tuple(sorted(unready)))
        for space, (ready, unready) in sorted(spaces.items())
    )
    is_api = (change.key.namespace, service) == (API_SERVICE.namespace, API_SERVICE.name)
    addresses = tuple(address for each in endpoints for address in each.addresses) if is_api else ()
    return SliceSummary(service, parsed.is_imported, members, addresses)


def slices_of(reader: TrackingReader, service: Key) -> list[SliceSummary]:
    return [
        each for _, each in reader.find(("slices", service.namespace, service.name), SliceSummary)
    ]


def count(slices: Iterable[SliceSummary]) -> Count:
    """Each endpoint once, however many slices, Services and address families list it."""
    ready: dict[str, set[int]] = defaultdict(set)
    total: dict[str, set[int]] = defaultdict(set)
    for each in slices:
        for members in each.members:
            ready[members.space].update(members.ready)
            total[members.space].update(members.ready, members.unready)
    return Count(_distinct(ready), _distinct(total))


def _distinct(spaces: dict[str, set[int]]) -> int:
    return len(spaces[_PODS]) + max(len(spaces["IPv4"]), len(spaces["IPv6"]))
