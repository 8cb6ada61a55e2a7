"""Which hosts get the config's `probes.default`."""

from gslbdns.documents.typed import convert
from gslbdns.manifests.doors.door import Entrance
from gslbdns.manifests.reading import Metadata, Source
from gslbdns.manifests.spec import ResourceRef
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.policy import Check

ANNOTATION = "gslbdns.io/probe"
_HTTP_KINDS = ("Ingress", "HTTPRoute", "GRPCRoute", "IngressRoute", "Mapping")


def read_opt_out(source: Source, metadata: Metadata) -> tuple[bool, list[Fault]]:
    """A wrong value opts out too: nobody writes the annotation to get what is the default."""
    if (text := metadata.annotations.get(ANNOTATION)) is None:
        return False, []
    try:
        return not convert(text, bool, source.place, at=("metadata", "annotations", ANNOTATION)), []
    except FaultError as error:
        return True, list(error.faults)


def suits(probe: Check, reference: ResourceRef | None, entrance: Entrance) -> bool:
    """A front door that does not speak HTTP would fail the probe on any port but its own."""
    if reference is None or reference.kind in _HTTP_KINDS:
        return True
    speaks_http = entrance.lifesign is not None and entrance.lifesign.protocol != "TCP"
    return speaks_http or probe.port in entrance.ports
