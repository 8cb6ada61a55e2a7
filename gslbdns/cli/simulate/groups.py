"""Groups hosts that differ only in their names, so that one of each group is simulated."""

from collections.abc import Hashable, Mapping

from msgspec.structs import replace

from gslbdns.cli.simulate.fleet import SimulatedFleet
from gslbdns.cli.simulate.scenario import Scenario
from gslbdns.model.entries import Claim, Drain, StaticRecords
from gslbdns.model.exclusive import Promotion
from gslbdns.model.names import LOCAL_TARGETS, name_and_ancestors


def equivalent_hosts(fleet: SimulatedFleet, scenario: Scenario) -> dict[str, str]:
    """Maps each host that can be skipped to the equivalent host that is simulated for it."""
    clusters, configs = fleet.clusters, [each.config for each in fleet.clusters.values()]
    entries = [entry for cluster in clusters.values() for entry in cluster.entries.values()]
    claims = [entry for entry in entries if isinstance(entry, Claim)]
    static = [entry for entry in entries if isinstance(entry, StaticRecords)]
    # A replica that reaches `probes.limit` probes only some of a group's hosts.
    most_probes = 2 * sum(len(site.addresses) for claim in claims for site in claim.sites)
    if any(config.probes.limit < most_probes for config in configs):
        return {}
    # A skipped host has no `localtargets-` name, which matters if a wildcard or CNAME reaches it.
    names = [name for claim in claims for name in (claim.host, claim.policy.fallback_cname)]
    names += (name for each in static for r in each.records for name in (each.name, r.data))
    has_k8gb = any(config.k8gb for config in configs)
    if has_k8gb and any(name.startswith(("*.", LOCAL_TARGETS)) for name in names):
        return {}
    drains = [entry for entry in entries if isinstance(entry, Drain)]
    cuts = {each.name for each in static if any(record.type == "NS" for record in each.records)}
    named = {
        *(host for host in fleet.hosts if cuts and cuts.intersection(name_and_ancestors(host))),
        *(drain.host for drain in drains),
        *(host for _, host, _ in scenario.drains),
        *(entry.host for entry in entries if isinstance(entry, Promotion)),
        *(entry.name for entry in static),
        *(name for each in configs for zone in each.zones for name in each.nameservers(zone)),
    }
    draining = {drain.namespace for drain in drains}
    first: dict[Hashable, str] = {}
    equivalents = {}
    for host in sorted(fleet.hosts - named):
        made = {tag: each.claims[host] for tag, each in clusters.items() if host in each.claims}
        zoned = tuple(config.zone_of(host) is None for config in configs)
        if (kept := first.setdefault((zoned, _signature(made, draining)), host)) != host:
            equivalents[host] = kept
    return equivalents


def _signature(claims: Mapping[str, Claim], namespaces: set[str]) -> Hashable:
    """The claims without names. Ages become ranks, and only these `namespaces` are kept."""
    if any(claim.policy.is_restricted for claim in claims.values()):
        # Whose restrictions apply depends on the namespaces, so keep them all.
        namespaces = {claim.owner.namespace for claim in claims.values()}
    ages = sorted({"", *(claim.created for claim in claims.values())})
    return tuple(
        (
            tag,
            replace(
                claim,
                host="",
                owner=claim.owner.namespace in namespaces and claim.owner.namespace,
                created=ages.index(claim.created),
                site=claim.site and replace(claim.site, backends=()),
            ),
        )
        for tag, claim in claims.items()
    )
