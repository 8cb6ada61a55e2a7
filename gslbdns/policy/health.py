"""Whether a site is healthy, from its readiness, its cluster's contact and the probes' votes."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from gslbdns.fleet.cluster import Hearing
from gslbdns.model.decision import AddressProbes, Ballot, Health, SiteHealth
from gslbdns.model.entries import Site, Vote
from gslbdns.model.policy import Check

Cast = Mapping[tuple[str, bool], Sequence[tuple[str, Vote]]]
"""By address and `Vote.lifesign`: each cluster's vote."""


def assess(
    site: Site,
    cluster: str,
    hearing: Hearing,
    probed: bool,
    cast: Cast,
    before: SiteHealth | None,
    lifesign: Check | None = None,
) -> SiteHealth:
    """`before` only bridges moments in which the reports say nothing at all of an address."""
    if site.unresolved and not site.addresses and before is not None:
        site = replace(site, addresses=before.site.addresses)
    contact, stale = hearing.contact, hearing.stale
    if site.ready and site.addresses and not probed and not hearing.orphaned:
        return SiteHealth(site, cluster, "Healthy", site.addresses, contact, stale)
    probes: list[AddressProbes] = []
    usable = site.addresses
    if probed:
        probes += (_checked(address, cluster, cast, before) for address in site.addresses)
        # An address that nobody can probe follows the site's others, or else readiness alone.
        results = {p.result for p in probes}
        passing = ("pass", "refused") if "pass" in results or results == {"refused"} else ()
        usable = tuple(p.address for p in probes if p.result in passing)
    if hearing.orphaned:
        signs = [tally(address, cluster, cast.get((address, True), ())) for address in usable]
        probes += (sign for sign in signs if sign.ballots)
        tried = probed or lifesign is not None
        usable = tuple(s.address for s in signs if _lives(s, hearing, before if tried else None))
    health = _health(site, usable, probes)
    if contact == "lost" and health != "Healthy":
        health = "Lost"
    usable = usable if health == "Healthy" else ()
    return SiteHealth(site, cluster, health, usable, contact, stale, tuple(probes))


def tally(address: str, home: str, votes: Sequence[tuple[str, Vote]]) -> AddressProbes:
    """One vote a cluster, and a tie passes.

    The probe of the `home` cluster may never leave its node, so it counts only when alone.
    """
    definite = [(cluster, vote) for cluster, vote in votes if vote.result != "refused"]
    counted = dict([pair for pair in definite if pair[0] != home] or definite)
    ballots = tuple(Ballot(cluster, vote, cluster in counted) for cluster, vote in votes)
    if not counted:
        return AddressProbes(address, "refused" if votes else "pending", ballots)
    passes = sum(vote.result == "pass" for vote in counted.values())
    return AddressProbes(address, "pass" if 2 * passes >= len(counted) else "fail", ballots)


def _checked(address: str, home: str, cast: Cast, before: SiteHealth | None) -> AddressProbes:
    found = tally(address, home, cast.get((address, False), ()))
    if found.result != "pending" or before is None or address not in before.site.addresses:
        return found
    # The address is not new. Adding a probe to a host, or a voter's restart, must not move it.
    earlier = next((probes for probes in before.probes if probes.address == address), None)
    return AddressProbes(address, earlier.result if earlier else "pass")


def _lives(sign: AddressProbes, hearing: Hearing, before: SiteHealth | None) -> bool:
    """A lost cluster's site must be shown to live. One whose cluster is heard, to be dead."""
    contact = hearing.contact
    if sign.result == "pending" and before is not None:
        # It is being tried again, and stays as it was shown to be; or its turn has yet to come.
        shown = before.contact == "lost" or sign.address in hearing.answering
        return sign.address in before.usable and (contact != "lost" or shown)
    return sign.result == "pass" or (sign.result != "fail" and contact != "lost")


def _health(site: Site, usable: Sequence[str], probes: Sequence[AddressProbes]) -> Health:
    if not site.ready:
        return "NotReady"
    if not site.addresses:
        return "NoAddress"
    if usable:
        return "Healthy"
    return "ProbeFailed" if any(p.result == "fail" for p in probes) else "ProbePending"
