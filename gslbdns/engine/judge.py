"""Gathers what the reports say of one host, and has the policy decide."""

from collections.abc import Iterator, Mapping, Sequence

from gslbdns.fleet.cluster import Hearing
from gslbdns.fleet.state import Fleet
from gslbdns.model.decision import Decision, SiteHealth
from gslbdns.model.entries import Claim, Drain, Hold
from gslbdns.model.fault import Notice
from gslbdns.policy.claims import notices, reaches
from gslbdns.policy.decide import decide
from gslbdns.policy.health import assess

OUTSIDE = Hearing("heard", stale=False, orphaned=False)


def judge(
    fleet: Fleet,
    claims: Mapping[str, Claim],
    won: str,
    drains: Sequence[Drain],
    holds: Sequence[Hold],
    before: Decision | None,
) -> Decision:
    claim = claims[won]
    earlier = {verdict.state.site.name: verdict.state for verdict in before.sites} if before else {}
    probed = claim.policy.probe is not None
    cast = fleet.cast(claim.host)
    sites: dict[str, SiteHealth] = {}
    for target in claim.targets:
        last = earlier.get(target.name)
        sites[target.name] = assess(target, "", OUTSIDE, probed, cast, last)
    for tag, each in claims.items():
        # A cluster speaks for its own site alone.
        if each.site is not None and each.site.name == tag:
            hearing = fleet.clusters[tag].hearing
            sites[tag] = assess(
                each.site, tag, hearing, probed, cast, earlier.get(tag), each.lifesign
            )
    ordered = [sites[name] for name in sorted(sites)]
    applying = [drain for drain in drains if drain.site in sites and reaches(drain, claims, won)]
    found = [*notices(claims, won, fleet.clusters)]
    if probed:
        found += _refusals(ordered)
    return decide(won, claim, ordered, applying, holds, found)


def judge_again(fleet: Fleet, before: Decision) -> Decision:
    """As `judge`, where nothing has changed but that clusters are lost. It is far quicker."""
    claim, sites = before.claim, [verdict.state for verdict in before.sites]
    for index, state in enumerate(sites):
        cluster = fleet.clusters.get(state.cluster)
        if cluster is None or cluster.contact != "lost":
            continue
        if isinstance(own := cluster.word.get(claim.key), Claim):
            probed, cast = claim.policy.probe is not None, fleet.cast(claim.host)
            sites[index] = assess(
                state.site, state.cluster, cluster.hearing, probed, cast, state, own.lifesign
            )
    drains = [drain for verdict in before.sites for drain in verdict.drains]
    return decide(before.cluster, claim, sites, drains, before.holds, before.notices)


def _refusals(sites: Sequence[SiteHealth]) -> Iterator[Notice]:
    for state in sites:
        for probes in state.probes:
            if probes.result == "refused" and probes.ballots:
                yield Notice(
                    "ProbeRefused",
                    f"{probes.address} of {state.site.name} is not probed, so its failure may go "
                    f"unnoticed: it is {probes.ballots[0].vote.detail}",
                )
                return
