"""An Ingress that asks for a Gslb, by a label or by k8gb's annotations."""

from gslbdns.claims.addresses import Balancer, read_exposed
from gslbdns.claims.reading import Metadata, Source
from gslbdns.claims.spec import Strategy
from gslbdns.claims.strategy import contradictions, salvaged_strategy
from gslbdns.documents.typed import convert
from gslbdns.kube.kinds import GSLB, INGRESS
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Object
from gslbdns.model.value import Value

_ANNOTATIONS = {
    "type": "k8gb.io/strategy",
    "primaryGeoTag": "k8gb.io/primary-geotag",
    "dnsTtlSeconds": "k8gb.io/dns-ttl-seconds",
}


class OptIn(Value, frozen=True):
    strategy: Strategy
    exposed: Balancer | None
    valid: bool
    """False where it is what could be saved from wrong annotations."""


def opts_in(metadata: Metadata) -> bool:
    labels = metadata.labels
    marked = (
        labels.get("gslb", "").lower() == "true" or _ANNOTATIONS["type"] in metadata.annotations
    )
    owned = metadata.is_owned_by(GSLB.name) or labels.get("app.k8gb.io/managed-by") == "gslb"
    return marked and not owned


def read_opt_in(
    source: Source, metadata: Metadata, last: OptIn | None
) -> tuple[OptIn | None, list[Fault]]:
    """Wrong annotations leave the rest of the Ingress current: its address may move meanwhile."""
    if not opts_in(metadata):
        return None, []
    annotations = metadata.annotations
    exposed, faults = read_exposed(source, metadata)
    given = {name: annotations[text] for name, text in _ANNOTATIONS.items() if text in annotations}
    given.setdefault("type", "roundRobin")
    try:
        strategy = convert(given, Strategy, "")
        mistakes = list(contradictions(strategy))
    except FaultError as error:
        strategy = salvaged_strategy(given)
        mistakes = [(each.place, each.problem, each.remedy) for each in error.faults]
    for name, problem, remedy in mistakes:
        path = ("metadata", "annotations", _ANNOTATIONS[name])
        faults.append(source.fault(path, problem, remedy.removesuffix(", or give tiers")))
    if faults and last and last.valid:
        return last, faults
    return OptIn(strategy, exposed, not faults), faults


def implied_spec(name: str, opt_in: OptIn) -> Object:
    """The `spec` of the Gslb that the Ingress called `name` asks for."""
    strategy = opt_in.strategy
    primary = {"primaryGeoTag": strategy.primary_geo_tag} if strategy.primary_geo_tag else {}
    return {
        "resourceRef": {"apiVersion": f"{INGRESS.group}/v1", "kind": INGRESS.name, "name": name},
        "strategy": {"type": strategy.type, "dnsTtlSeconds": strategy.dns_ttl_seconds, **primary},
    }
