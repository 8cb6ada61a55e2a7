"""Which probes bear on a site, and what the clusters' votes on them come to."""

from collections.abc import Callable, Mapping, Sequence

from gslbdns.health.guard import is_confined_out
from gslbdns.health.rank import readiness
from gslbdns.model.entries import Vote
from gslbdns.model.evidence import Ballot, Evidence, Signal, State, Subject
from gslbdns.model.policy import Check

Cast = Sequence[tuple[str, Vote]]
"""Votes, each with its cluster. A cluster has one of each kind for an address at most."""
AddressVotes = Mapping[tuple[str, str, int], Cast]
"""By a site's cluster, address and port: liveness votes for hosts with none of their own."""


def liveness_check(subject: Subject, ingress_check: Check | None, *, heard: bool) -> Check | None:
    """How to try a site whose readiness is not current. `heard`: it is not about to be lost."""
    probe, unready = subject.probe, readiness(subject) == "down"
    if subject.currency == "current" or (heard and unready):
        return None
    if heard:
        # Only an HTTP status can overrule readiness, and an HTTP probe already looks at that.
        watched = probe is not None and probe.protocol != "TCP"
        return (
            None
            if watched or ingress_check is None or ingress_check.protocol == "TCP"
            else ingress_check
        )
    check = probe or ingress_check
    # An open port does not show that pods which were last unready have recovered.
    return None if check and unready and check.protocol == "TCP" else check


def surveyed_addresses(subject: Subject) -> tuple[str, ...]:
    """Those that get a liveness probe."""
    addresses = subject.site.addresses if subject.liveness else ()
    return tuple(a for a in addresses if not is_confined_out(a, subject.probe_networks))


def gather(subject: Subject, cast: Cast, address_votes: AddressVotes) -> Evidence:
    """`cast` has the votes on one host's addresses."""
    home, probes, liveness = subject.cluster, {}, {}
    for address in subject.site.addresses if subject.probe else ():
        votes = [(tag, v) for tag, v in cast if v.address == address and not v.is_liveness]
        probes[address] = tally(home, votes, _probe_says)
    for address in surveyed_addresses(subject):
        assert subject.liveness is not None
        by_cluster = dict(address_votes.get((home, address, subject.liveness.port), ()))
        by_cluster.update((tag, v) for tag, v in cast if v.address == address and v.is_liveness)
        liveness[address] = tally(home, sorted(by_cluster.items()), _liveness_reader(subject))
    return Evidence(subject, probes, liveness)


def tally(home: str, votes: Cast, read: Callable[[Vote], State]) -> Signal:
    """One vote a cluster, and a tie is up.

    The probe of the `home` cluster may never leave its node, so its vote counts only when no other
    cluster has one. An assumed vote counts only when no cluster has a result.
    """
    states = {tag: read(vote) for tag, vote in votes}
    order = {tag: (vote.assumed, tag == home) for tag, vote in votes if states[tag] != "unknown"}
    first = min(order.values(), default=None)
    ballots = tuple(
        Ballot(tag, vote, states[tag], tag in order and order[tag] == first) for tag, vote in votes
    )
    counted = [ballot.state for ballot in ballots if ballot.counted]
    if not counted:
        return Signal("unknown", ballots, pending=not votes)
    return Signal("up" if 2 * counted.count("up") >= len(counted) else "down", ballots)


def _probe_says(vote: Vote) -> State:
    return "up" if vote.result == "pass" else "down" if vote.result == "fail" else "unknown"


def _liveness_reader(subject: Subject) -> Callable[[Vote], State]:
    """Clusters often cannot reach each other's ingress, so having no reply is never evidence."""
    overruling: tuple[str, ...] = ("Gateway", "Rejected")
    if subject.currency == "lastKnown":
        # A configured probe goes by its own `fall` until the cluster is lost.
        overruling = () if subject.liveness == subject.probe else ("Gateway",)

    def read(vote: Vote) -> State:
        return "up" if vote.result == "pass" else "down" if vote.cause in overruling else "unknown"

    return read
