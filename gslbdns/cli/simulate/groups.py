"""Hosts that differ only in names get the same answers, so one can be played for all."""

from collections.abc import Hashable, Mapping

from msgspec.structs import replace

from gslbdns.cli.simulate.fleet import SimulatedFleet
from gslbdns.cli.simulate.scenario import Scenario
from gslbdns.model.entries import Claim, Drain, StaticRecords
from gslbdns.model.names import LOCAL_TARGETS


def twins_of(fleet: SimulatedFleet, scenario: Scenario) -> dict[str, str]:
    """For each host that need not be played, the one that is."""
    parts = fleet.parts
    entries = [entry for part in parts.values() for entry in part.entries.values()]
    claims = [entry for entry in entries if isinstance(entry, Claim)]
    static = [entry for entry in entries if isinstance(entry, StaticRecords)]
    # Near its limit of probes, a replica does treat like hosts differently.
    most_probes = 2 * sum(len(site.addresses) for claim in claims for site in claim.sites)
    if any(part.config.probes.limit < most_probes for part in parts.values()):
        return {}
    # Only a host that is played has a `localtargets-` name, which a wildcard or a CNAME may reach.
    names = [name for claim in claims for name in (claim.host, claim.policy.fallback_cname)]
    names += (name for each in static for r in each.records for name in (each.name, r.data))
    has_k8gb = any(part.config.k8gb for part in parts.values())
    if has_k8gb and any(name.startswith(("*.", LOCAL_TARGETS)) for name in names):
        return {}
    drains = [entry for entry in entries if isinstance(entry, Drain)]
    named = {
        *(drain.host for drain in drains),
        *(host for _, host in scenario.drains),
        *(entry.name for entry in static),
        *(n for p in parts.values() for zone in p.config.zones for n in p.config.nameservers(zone)),
    }
    draining = {drain.namespace for drain in drains}
    first: dict[Hashable, str] = {}
    twins = {}
    for host in sorted(fleet.hosts - named):
        made = {tag: part.claims[host] for tag, part in parts.items() if host in part.claims}
        zoned = tuple(part.config.zone_of(host) is None for part in parts.values())
        if (played := first.setdefault((zoned, _nameless(made, draining)), host)) != host:
            twins[host] = played
    return twins


def _nameless(claims: Mapping[str, Claim], draining: set[str]) -> Hashable:
    """Of ages only the order counts, and of namespaces only those that hold a Drain."""
    ages = sorted({"", *(claim.created for claim in claims.values())})
    return tuple(
        (
            tag,
            replace(
                claim,
                host="",
                owner=claim.owner.namespace in draining and claim.owner.namespace,
                created=ages.index(claim.created),
                site=claim.site and replace(claim.site, backends=()),
            ),
        )
        for tag, claim in claims.items()
    )
