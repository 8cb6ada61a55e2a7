"""EndpointSlices, and how many endpoints stand behind some Services."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gslbdns.claims.inventory import TrackingReader
from gslbdns.claims.reading import Metadata, Resource, Source, Term
from gslbdns.kube.kinds import SERVICE, key_for
from gslbdns.model.objects import Key
from gslbdns.model.value import Value

API_SERVICE = key_for(SERVICE, "default", "kubernetes")
SERVICE_NAME_LABEL = "kubernetes.io/service-name"
_MANAGED_BY = "endpointslice.kubernetes.io/managed-by"
_IMPORT_LABELS = (
    "multicluster.kubernetes.io/service-name",
    "multicluster.kubernetes.io/source-cluster",
)
_PODS = "pods"


class _Conditions(Value, frozen=True):
    ready: bool | None = None


class _Target(Value, frozen=True):
    uid: str = ""
    namespace: str = ""
    name: str = ""


class _Endpoint(Value, frozen=True):
    addresses: tuple[str, ...] = ()
    conditions: _Conditions = _Conditions()
    target_ref: _Target = _Target()


class _Body(Value, frozen=True):
    endpoints: tuple[_Endpoint, ...] = ()


class Members(Value, frozen=True):
    """Endpoints, as hashes of what identifies them."""

    space: str
    """`pods` for those that name their pod. The others are known only by an address, and this is
    its family: nothing tells which addresses of two families are one endpoint."""
    ready: tuple[int, ...]
    unready: tuple[int, ...]


class Slice(Resource, frozen=True):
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


def read_slice(source: Source) -> Slice | None:
    metadata = source.metadata
    service = metadata.labels.get(SERVICE_NAME_LABEL)
    if service is None:
        return None
    endpoints = [each for each in source.foreign(None, _Body).endpoints if each.addresses]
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
    is_api = (source.key.namespace, service) == (API_SERVICE.namespace, API_SERVICE.name)
    addresses = tuple(address for each in endpoints for address in each.addresses) if is_api else ()
    return Slice(service, _is_imported(metadata), members, addresses)


def _is_imported(metadata: Metadata) -> bool:
    manager = metadata.labels.get(_MANAGED_BY, "")
    if manager == "endpointslice-controller.k8s.io":
        return False  # it lists local pods only, whatever labels it copies from their Service
    return (
        manager == "import.gslbdns.io"
        or manager.endswith(".karmada.io")
        or any(label in metadata.labels for label in _IMPORT_LABELS)
    )


def slices_of(reader: TrackingReader, service: Key) -> list[Slice]:
    return [each for _, each in reader.find(("slices", service.namespace, service.name), Slice)]


def count(slices: Iterable[Slice]) -> Count:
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
