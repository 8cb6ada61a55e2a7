"""What the reports say of one host, reduced to what bears on its answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from gslbdns.fleet.state import Fleet
from gslbdns.health.rank import assess
from gslbdns.model.decision import SiteHealth
from gslbdns.model.entries import Claim, Site, Vote
from gslbdns.model.evidence import Evidence, Subject
from gslbdns.model.policy import Check
from gslbdns.model.value import shared
from gslbdns.policy.claims import by_seniority, notices

_SHARED = 16384
"""How many distinct values are remembered, to be shared between the hosts that have them."""


@dataclass(frozen=True, slots=True, eq=False)
class ClusterSite:
    """A site in a cluster. Hosts with equal ones share the object, so identity compares it."""

    subject: Subject
    """As it stands while its cluster is heard and current, if the host has no probe."""
    health: SiteHealth
    """Of `subject`."""
    ingress_check: Check | None
    """The claim's `liveness_probe`."""


@dataclass(slots=True)
class Host:
    tags: tuple[str, ...]
    claims: tuple[Claim, ...]
    """With their clusters in `tags`, the oldest first."""
    sites: tuple[ClusterSite, ...]
    counts_endpoints: bool
    has_notices: bool
    votes: tuple[tuple[str, Vote], ...] = ()

    def claims_by_tag(self) -> dict[str, Claim]:
        return dict(sorted(zip(self.tags, self.claims, strict=True)))


def read_host(fleet: Fleet, claims: Mapping[str, Claim]) -> Host:
    tags = shared(by_seniority(claims))
    counted = any(claim.policy.counts_endpoints for claim in claims.values())
    sites = []
    for tag, claim in claims.items():
        site = claim.site
        if site is not None and site.name == tag:  # A cluster speaks for its own site alone.
            cluster = fleet.clusters[tag]
            filled_in = (
                cluster.last_full_report
                and cluster.source_of(claim.key) is cluster.last_full_report
            )
            found = _cluster_site(
                tag,
                site.addresses,
                site.ready,
                site.endpoints if counted else 0,
                site.podless,
                bool(filled_in) or site.unread_since is not None,
                site.readiness_unknown,
                claim.probe_networks,
                claim.liveness_probe,
            )
            sites.append(found)
    # Where the settings differ, that is itself a notice, so any winner would have some.
    noticed = any(notices(claims, tags[0], fleet.clusters))
    ordered = tuple([claims[tag] for tag in tags])
    return Host(tags, ordered, shared(tuple(sites)), counted, noticed)


def differ_only_in_counts(one: Claim, other: Claim) -> bool:
    """Or not at all."""
    if one is other or one.site is None or other.site is None:
        return one == other
    site = replace(other.site, endpoints=one.site.endpoints, backends=one.site.backends)
    return replace(other, site=site) == one


@lru_cache(maxsize=_SHARED)
def _cluster_site(
    tag: str,
    addresses: tuple[str, ...],
    ready: bool,
    endpoints: int,
    podless: bool,
    unread: bool,
    unknown: bool,
    networks: tuple[str, ...] | None,
    ingress_check: Check | None,
) -> ClusterSite:
    site = Site(tag, addresses, ready, endpoints, podless=podless)
    if unknown:
        site = replace(site, incomplete=True, unread_since=0.0)
    subject = Subject(site, tag, "lastKnown" if unread else "current", probe_networks=networks)
    return ClusterSite(subject, assess(Evidence(subject, {}, {})), ingress_check)
