"""Which hosts get the config's `probes.default`."""

from gslbdns.claims.ingresses.interface import HostBinding
from gslbdns.claims.spec import ResourceRef
from gslbdns.documents.typed import convert
from gslbdns.kube.kinds import HTTP_ONLY_KINDS, INGRESS_KINDS
from gslbdns.kube.objects.raw import RawObject
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.policy import Check

ANNOTATION = "gslbdns.io/probe"


def read_opt_out(raw: RawObject) -> tuple[bool, list[Fault]]:
    """A wrong value opts out too: nobody writes the annotation to get what is the default."""
    if (text := raw.metadata.annotations.get(ANNOTATION)) is None:
        return False, []
    try:
        return not convert(text, bool, raw.place, at=("metadata", "annotations", ANNOTATION)), []
    except FaultError as error:
        return True, list(error.faults)


def suits(probe: Check, reference: ResourceRef | None, binding: HostBinding) -> bool:
    """An ingress that does not speak HTTP would fail the probe on any port but its own."""
    if reference is None or INGRESS_KINDS[reference.kind] in HTTP_ONLY_KINDS:
        return True
    speaks_http = binding.liveness_probe is not None and binding.liveness_probe.protocol != "TCP"
    return speaks_http or probe.port in binding.ports
