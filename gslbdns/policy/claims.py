"""Chooses whose settings apply when several clusters claim one host."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache

from gslbdns.model.entries import Claim, Drain, Site
from gslbdns.model.explanation import timestamp
from gslbdns.model.fault import Notice
from gslbdns.model.policy import Policy
from gslbdns.policy.chain import STEPS


def by_precedence(claims: Mapping[str, Claim]) -> tuple[str, ...]:
    """The clusters, with valid claims first, then the oldest, then the lowest tag."""
    order = sorted([(not c.valid, not c.created, c.created, tag) for tag, c in claims.items()])
    return tuple([each[-1] for each in order])


def winner(
    tags: Sequence[str], claims: Sequence[Claim], absent: Collection[str], polled: Collection[str]
) -> int:
    """The index of the claim whose settings apply. The claims are sorted by precedence.

    The first wins, unless its cluster is `absent`: a lost cluster's settings cannot be edited, so a
    valid claim from the same namespace replaces them. A `polled` (k8gb) cluster has no settings.
    """
    first = 0
    while tags[first] in polled:
        first += 1
    if tags[first] in absent:
        namespace = claims[first].owner.namespace
        for index, claim in enumerate(claims):
            if tags[index] not in absent and claim.valid and claim.owner.namespace == namespace:
                return index
    return first


def notices(
    claims: Mapping[str, Claim], won: str, clusters: Collection[str], absent: Collection[str] = ()
) -> Iterator[Notice]:
    best = claims[won]
    differing = [
        cluster
        for cluster, claim in claims.items()
        if claim.valid
        and (claim.policy != best.policy or _as_written(claim.targets) != _as_written(best.targets))
        and cluster not in absent
    ]
    if differing:
        yield Notice(
            "ClustersDisagree",
            f"the settings of {best.host} in {', '.join(differing)} differ from those in {won}, "
            "whose Gslb is the oldest and counts; apply the same Gslb in every cluster",
        )
    targets = {target.name for target in best.targets}
    yield from unknown_sites(best.host, best.policy, clusters, targets)
    if taken := sorted(name for name in targets if name in claims and claims[name].site):
        yield Notice(
            "TargetNameTaken",
            f"the target {', '.join(taken)} of {best.host} has a cluster's name and is ignored; "
            "rename it",
        )
    for cluster, claim in claims.items():
        if claim.site and claim.site.addresses and claim.site.kept_until is not None:
            lack = "a name with no address" if claim.site.hostnames else "no address"
            yield Notice(
                "AddressKept",
                f"the ingress of {best.host} in {cluster} has {lack}, so its last addresses are "
                f"kept until {timestamp(claim.site.kept_until)}; check its load balancer",
            )


def _as_written(targets: Sequence[Site]) -> list[object]:
    """Clusters may resolve a target's hostname to different addresses."""
    return [(t.name, t.cname, t.hostnames) if t.hostnames or t.cname else t for t in targets]


def unknown_sites(
    host: str, policy: Policy, clusters: Collection[str], targets: Collection[str]
) -> Iterator[Notice]:
    """A notice for each field that names a site which cannot exist."""
    if not (unknown := named_sites(policy).difference(clusters, targets)):
        return
    by_field: dict[str, list[str]] = {}
    for step in STEPS:
        for site in sorted(unknown.intersection(step.named_sites(policy))):
            by_field.setdefault(step.field_naming(policy, site), []).append(site)
    for field, sites in by_field.items():
        yield Notice(
            "UnknownSite",
            f"{field} of {host} names {', '.join(sites)}, which is no cluster or target and counts "
            f"as down; use one of {', '.join(sorted({*clusters, *targets}))}",
        )


@lru_cache(maxsize=1024)
def named_sites(policy: Policy) -> frozenset[str]:
    return frozenset().union(*[step.named_sites(policy) for step in STEPS])


def reaches(drain: Drain, best: Claim, claims: Mapping[str, Claim]) -> bool:
    """Whether a drain applies to `best`'s host. A tenant may drain only its own host or site."""
    if drain.host not in ("", best.host):
        return False
    if drain.operator or drain.namespace == best.owner.namespace:
        return True
    own = claims.get(drain.cluster)
    return (
        drain.site == drain.cluster and own is not None and own.owner.namespace == drain.namespace
    )
