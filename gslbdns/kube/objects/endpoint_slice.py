"""Parses EndpointSlices. Addresses and names stay as written, for each reader to validate."""

from typing import Annotated

from msgspec import Meta

from gslbdns.kube.objects.metadata import Metadata
from gslbdns.kube.objects.raw import RawObject
from gslbdns.model.value import Value

SERVICE_NAME = "kubernetes.io/service-name"
SLICE_MANAGER = "endpointslice.kubernetes.io/managed-by"
MCS_SERVICE_NAME = "multicluster.kubernetes.io/service-name"
MCS_SOURCE_CLUSTER = "multicluster.kubernetes.io/source-cluster"
OUR_MANAGER = "import.gslbdns.io"


class EndpointPort(Value, frozen=True):
    port: Annotated[int, Meta(ge=0, le=65535)] = 0
    name: str = ""
    protocol: str = "TCP"
    app_protocol: str = ""


class EndpointConditions(Value, frozen=True):
    ready: bool | None = None
    """None means ready, as the API defines."""


class TargetRef(Value, frozen=True):
    uid: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""


class SliceEndpoint(Value, frozen=True):
    addresses: tuple[str, ...] = ()
    conditions: EndpointConditions = EndpointConditions()
    target_ref: TargetRef = TargetRef()
    hostname: str = ""
    node_name: str = ""


class _SliceBody(Value, frozen=True):
    """An EndpointSlice as the API server sends it, with null for an empty list."""

    endpoints: tuple[SliceEndpoint, ...] | None = None
    ports: tuple[EndpointPort, ...] | None = None
    address_type: str = "IPv4"


class EndpointSlice(Value, frozen=True):
    metadata: Metadata
    endpoints: tuple[SliceEndpoint, ...]
    ports: tuple[EndpointPort, ...] = ()
    address_type: str = "IPv4"

    @property
    def is_imported(self) -> bool:
        """Whether the slice lists endpoints of other clusters."""
        labels, manager = self.metadata.labels, self.metadata.label(SLICE_MANAGER)
        if manager == "endpointslice-controller.k8s.io":
            return False  # That controller lists only local pods, but copies the Service's labels.
        marked = MCS_SERVICE_NAME in labels or MCS_SOURCE_CLUSTER in labels
        return marked or manager == OUR_MANAGER or manager.endswith(".karmada.io")


def parse_slice(raw: RawObject) -> EndpointSlice:
    metadata, body = raw.metadata, raw.foreign(None, _SliceBody)
    return EndpointSlice(metadata, body.endpoints or (), body.ports or (), body.address_type)
