"""An Ingress that asks for a Gslb, by a label or by k8gb's annotations."""

from msgspec.structs import fields

from gslbdns.claims.spec import Strategy
from gslbdns.claims.strategy import salvaged_strategy
from gslbdns.documents.typed import convert
from gslbdns.kube.kinds import GSLB, INGRESS
from gslbdns.kube.objects.metadata import Metadata
from gslbdns.kube.objects.raw import RawObject
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Object
from gslbdns.model.value import Value

_ANNOTATIONS = {
    "type": "k8gb.io/strategy",
    "primaryGeoTag": "k8gb.io/primary-geotag",
    "dnsTtlSeconds": "k8gb.io/dns-ttl-seconds",
}
_TYPES = {each.encode_name: each.type for each in fields(Strategy)}


class OptIn(Value, frozen=True):
    strategy: Strategy
    valid: bool
    """False where it is what could be saved from wrong annotations."""


def _opts_in(metadata: Metadata) -> bool:
    labels = metadata.labels
    marked = (
        labels.get("gslb", "").lower() == "true" or _ANNOTATIONS["type"] in metadata.annotations
    )
    owned = metadata.owners(GSLB.name) or labels.get("app.k8gb.io/managed-by") == "gslb"
    return marked and not owned


def read_opt_in(raw: RawObject, exposed_faults: list[Fault]) -> tuple[OptIn | None, list[Fault]]:
    """`exposed_faults`: those of the annotations that give addresses, which count as its own."""
    if not _opts_in(raw.metadata):
        return None, []
    given, mistakes = {"type": "roundRobin"}, list[Fault]()
    for name, annotation in _ANNOTATIONS.items():
        if (text := raw.metadata.annotations.get(annotation)) is not None:
            given[name] = text
            try:
                convert(text, _TYPES[name], raw.place, at=("metadata", "annotations", annotation))
            except FaultError as error:
                mistakes += error.faults
    strategy = salvaged_strategy(given)
    if not mistakes and strategy.type == "failover" and not strategy.primary_geo_tag:
        path = ("metadata", "annotations", _ANNOTATIONS["primaryGeoTag"])
        mistakes.append(raw.fault(path, "failover has no primary", "name one site here"))
    faults = exposed_faults + mistakes
    return OptIn(strategy, not faults), faults


def implied_spec(name: str, opt_in: OptIn) -> Object:
    """The `spec` of the Gslb that the Ingress called `name` asks for."""
    strategy = opt_in.strategy
    primary = {"primaryGeoTag": strategy.primary_geo_tag} if strategy.primary_geo_tag else {}
    return {
        "resourceRef": {"apiVersion": f"{INGRESS.group}/v1", "kind": INGRESS.name, "name": name},
        "strategy": {"type": strategy.type, "dnsTtlSeconds": strategy.dns_ttl_seconds, **primary},
    }
