"""The delegation that the fleet wants, and whether it agrees on that. No I/O."""

from collections.abc import Collection, Iterator

from msgspec.structs import replace

from gslbdns.config.schema import ZoneConfig
from gslbdns.delegation.plan import ParentRecords, UpdatePlan, make_plan
from gslbdns.delegation.records import ADDRESS_TYPES, Delegation, listed
from gslbdns.engine.view import EngineView
from gslbdns.model.delegation import DelegationEntry, WantedDelegation
from gslbdns.model.keys import DELEGATION


def published(view: EngineView) -> dict[str, DelegationEntry | None]:
    """The entry of each cluster that is heard and runs gslbdns, this one included."""
    clusters = {tag: view.cluster(tag) for tag in (view.config.cluster, *view.config.peers)}
    entries = {t: c.entries.get(DELEGATION) for t, c in clusters.items() if c.contact == "heard"}
    return {tag: e if isinstance(e, DelegationEntry) else None for tag, e in entries.items()}


def own_entry(view: EngineView) -> DelegationEntry | None:
    config, entries = view.config, published(view)
    has_credentials = config.delegation.provider is not None
    others = (entry for tag, entry in entries.items() if entry and tag != config.cluster)
    if not (has_credentials or any(entry.has_credentials for entry in others)):
        return None
    # A shadow's name in the parent is still that of the k8gb beside it.
    is_serving = view.state.ready and not config.shadow
    serves = tuple(sorted(zone.name for zone in config.zones)) if is_serving else ()
    wanted = []
    for zone in sorted(config.zones, key=lambda zone: zone.name):
        ready = {tag for tag, entry in entries.items() if entry and zone.name in entry.serves}
        wanted.append(_wanted(view, zone, ready))
    return DelegationEntry(serves, tuple(wanted), has_credentials)


def _wanted(view: EngineView, zone: ZoneConfig, ready: set[str]) -> WantedDelegation:
    config, addresses = view.config, view.delegation(zone)
    retiring = {n if "." in n else zone.nameserver_of(n) for n in config.delegation.retiring}
    if zone.nameservers:  # Nothing says which cluster has which name.
        awaited = set(config.serving_clusters) & {config.cluster, *config.peers}
        names = set(addresses) if awaited - set(config.delegation.retiring) <= ready else set()
    else:
        names = set(map(zone.nameserver_of, ready))
    serving = {n: tuple(sorted(a)) for n, a in addresses.items() if a and n in names - retiring}
    kept = tuple(sorted(addresses.keys() - serving.keys() - retiring))
    return WantedDelegation(
        zone.name, zone.ttl, tuple(sorted(serving.items())), kept, tuple(sorted(retiring))
    )


def obstacles(view: EngineView, wanted: WantedDelegation) -> Iterator[str]:
    """Why this cluster may not write the delegation now."""
    config = view.config
    entries = {tag: e for tag, e in published(view).items() if tag not in config.witnesses}
    if 2 * len(entries) <= len({config.cluster, *config.peers}.difference(config.witnesses)):
        yield "no majority of the clusters is heard"
    if differing := [tag for tag, e in entries.items() if not (e and wanted in e.wanted)]:
        yield f"the same nameservers are not wanted by {listed(differing)}"
    if view.status().duplicates:
        yield "two installations use one tag"
    if not wanted.serving:
        yield "no nameserver is known to serve the zone"


def without(wanted: WantedDelegation, names: Collection[str]) -> WantedDelegation:
    """Their entries in the parent, if any, stay as they are."""
    serving = tuple(each for each in wanted.serving if each[0] not in names)
    return replace(wanted, serving=serving, kept=(*wanted.kept, *names))


def plan_for(
    wanted: WantedDelegation, current: ParentRecords, of_k8gb: Collection[str]
) -> tuple[UpdatePlan, set[str]]:
    """The changes, and the parent's nameservers that are not the fleet's. Raises FaultError.

    Only a retiring nameserver is removed. A cluster whose config has lost its peers would
    otherwise be a majority by itself, and take all the others out.
    """
    serving = dict(wanted.serving)
    staying = current.values(wanted.zone, "NS") - serving.keys() - set(wanted.retiring)
    if not (serving or current.values(wanted.zone, "NS")):
        return UpdatePlan(current, {}, ()), set()

    def plan_with(names: set[str]) -> UpdatePlan:
        as_found = {name: tuple(current.values(name, *ADDRESS_TYPES)) for name in names}
        return make_plan(Delegation(wanted.zone, wanted.ttl, as_found | serving), current)

    # This raises if the delegation may be another fleet's. A name that is kept shows no address of
    # ours, so it counts only if it is a k8gb peer's, or if no address would be replaced.
    replaces = not serving.keys().isdisjoint(current.values(wanted.zone, "NS"))
    plan_with(staying.intersection(of_k8gb if replaces else wanted.kept))
    plan = plan_with(staying)
    changes = {key: records for key, records in plan.changes.items() if key[0] not in staying}
    return replace(plan, changes=changes), staying.difference(wanted.kept)
