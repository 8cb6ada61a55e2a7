"""What is kept of each object."""

from typing import Annotated, NamedTuple

from msgspec import Meta

from gslbdns.model.export import Port, Slice, Traits
from gslbdns.model.fault import BadValueError
from gslbdns.model.imports import ImportMode
from gslbdns.model.value import Value
from gslbdns.multicluster.checks import Label


class Name(NamedTuple):
    """A Service, its export and its import share one."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    def sibling(self, name: str) -> "Name":
        return Name(self.namespace, name)


class ClusterService(Value, frozen=True):
    traits: Traits
    addresses: tuple[str, ...] = ()
    external_name: str = ""
    balancers: tuple[str, ...] = ()
    balancer_hostnames: tuple[str, ...] = ()
    selects: bool = False
    owner: str = ""
    """The import that it was made for, by gslbdns or by a controller that says so."""
    ours: bool = False
    adopted: bool = False
    """gslbdns made it, and a user has since made it their own."""
    karmada: bool = False
    claimed: bool = False
    """By a Karmada MultiClusterService."""
    overridden: bool = False


class LabelledSlice(Value, frozen=True):
    content: Slice
    service: str = ""
    import_name: str = ""
    manager: str = ""


class ServiceImport(Value, frozen=True):
    traits: Traits
    addresses: tuple[str, ...] = ()
    clusters: tuple[str, ...] = ()
    derived: str = ""
    """The Service that its annotation names."""
    ours: bool = False
    api_version: str = ""
    uid: str = ""
    generation: int = 0


class ServiceExport(Value, frozen=True):
    created: str = ""
    labels: tuple[tuple[str, str], ...] = ()
    annotations: tuple[tuple[str, str], ...] = ()
    generation: int = 0
    reported: bool = False
    """Its status is one that gslbdns wrote."""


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


def seniority(created: str) -> tuple[bool, str]:
    """Sorts the oldest first, and an object with no time last."""
    return not created, created


def ready_addresses(slices: tuple[Slice, ...]) -> tuple[str, ...]:
    """Each once, although an endpoint on its way between two slices is in both."""
    return tuple(sorted({e.address for each in slices for e in each.endpoints if e.ready}))


def port_names(ports: tuple[Port, ...]) -> set[tuple[str, str]]:
    """What Kubernetes matches a Service's ports to a slice's by."""
    return {(port.name, port.protocol) for port in ports}
