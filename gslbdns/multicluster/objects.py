"""The fields that multi-cluster services keep of each kind of object."""

from hashlib import blake2b
from typing import Annotated, NamedTuple

from msgspec import Meta

from gslbdns.model.export import Port, ServiceProperties, Slice
from gslbdns.model.fault import BadValueError
from gslbdns.model.imports import ImportMode
from gslbdns.model.value import Value
from gslbdns.multicluster.checks import Family, Label


class Name(NamedTuple):
    """The namespace and name that a Service, its ServiceExport and its ServiceImport share."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    def with_name(self, name: str) -> "Name":
        return Name(self.namespace, name)

    @property
    def karmada_service(self) -> "Name":
        """The Service that Karmada derives for the import of this name."""
        return self.with_name(f"derived-{self.name}")


class ClusterService(Value, frozen=True):
    traits: ServiceProperties
    addresses: tuple[str, ...] = ()
    external_name: str = ""
    balancers: tuple[str, ...] = ()
    balancer_hostnames: tuple[str, ...] = ()
    has_selector: bool = False
    owner: str = ""
    """The import for which gslbdns or another controller created this Service."""
    ours: bool = False
    adopted: bool = False
    """gslbdns created this Service, and a user has since taken it over."""
    karmada: bool = False
    claimed: bool = False
    """A Karmada MultiClusterService has claimed this Service."""
    overridden: bool = False


class LabelledSlice(Value, frozen=True):
    content: Slice
    service: str = ""
    import_name: str = ""
    manager: str = ""


class ServiceImport(Value, frozen=True):
    traits: ServiceProperties
    addresses: tuple[str, ...] = ()
    clusters: tuple[str, ...] = ()
    derived: str = ""
    """The Service named by the annotation `derived-service`."""
    ours: bool = False
    api_version: str = ""
    uid: str = ""
    generation: int = 0


class ServiceExport(Value, frozen=True):
    created: str = ""
    labels: tuple[tuple[str, str], ...] = ()
    annotations: tuple[tuple[str, str], ...] = ()
    generation: int = 0
    has_our_status: bool = False


class PolicySpec(Value, frozen=True):
    mode: ImportMode = "LocalOnly"
    services: Annotated[tuple[Label, ...], Meta(max_length=1000)] = ()
    all_namespaces: bool = False
    create_service: bool = True
    refuse_shadowed_imports: bool = False

    def __post_init__(self) -> None:
        if self.all_namespaces and self.services:
            raise BadValueError(
                "a policy with allNamespaces lists no services", "remove one of the two"
            )
        if self.refuse_shadowed_imports and not self.all_namespaces:
            raise BadValueError("refuseShadowedImports needs allNamespaces", "set that too")


class ImportPolicy(PolicySpec, frozen=True):
    created: str = ""
    generation: int = 0


def age_order(created: str) -> tuple[bool, str]:
    return not created, created


def family_of(address: str) -> Family:
    return "IPv6" if ":" in address else "IPv4"


def ready_addresses(slices: tuple[Slice, ...]) -> tuple[str, ...]:
    """Without duplicates, which arise while an endpoint moves between two slices."""
    return tuple(sorted({e.address for each in slices for e in each.endpoints if e.ready}))


def port_names(ports: tuple[Port, ...]) -> set[tuple[str, str]]:
    """The keys by which Kubernetes matches a Service's ports to an EndpointSlice's."""
    return {(port.name, port.protocol) for port in ports}


def short_hash(*parts: str) -> str:
    return blake2b("/".join(parts).encode(), digest_size=5).hexdigest()
