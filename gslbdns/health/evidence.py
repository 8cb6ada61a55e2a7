"""Chooses a site's liveness probe, and tallies the clusters' votes into signals."""

from collections.abc import Callable, Mapping, Sequence

from gslbdns.health.guard import is_outside
from gslbdns.health.rank import readiness
from gslbdns.model.entries import Vote
from gslbdns.model.evidence import Ballot, Evidence, Signal, State, Subject
from gslbdns.model.policy import Check

ClusterVotes = Sequence[tuple[str, Vote]]
"""Each vote with its cluster, which has at most one probe and one liveness vote for an address."""
AddressVotes = Mapping[tuple[str, str, int], ClusterVotes]
"""By a site's cluster, address and port: the liveness votes for hosts with none of their own."""


def liveness_check(subject: Subject, ingress_check: Check | None, *, heard: bool) -> Check | None:
    """The probe for a site whose readiness is not current. `heard`: its cluster is in contact."""
    probe, unready = subject.probe, readiness(subject) == "down"
    if subject.freshness == "current" or (heard and unready):
        return None
    if heard:
        # Only an HTTP status can overrule readiness, and a configured HTTP probe already sees it.
        has_http_probe = probe is not None and probe.protocol != "TCP"
        is_http = ingress_check is not None and ingress_check.protocol != "TCP"
        return ingress_check if is_http and not has_http_probe else None
    check = probe or ingress_check
    # An open port does not show that pods which were last unready have recovered.
    return None if check and unready and check.protocol == "TCP" else check


def liveness_addresses(subject: Subject) -> tuple[str, ...]:
    addresses = subject.site.addresses if subject.liveness else ()
    return tuple(a for a in addresses if not is_outside(a, subject.probe_networks))


def gather(subject: Subject, host_votes: ClusterVotes, address_votes: AddressVotes) -> Evidence:
    home, probes, liveness = subject.cluster, {}, {}
    for address in subject.site.addresses if subject.probe else ():
        votes = [(tag, v) for tag, v in host_votes if v.address == address and not v.is_liveness]
        probes[address] = tally(home, votes, _probe_says)
    for address in liveness_addresses(subject):
        assert subject.liveness is not None
        port = subject.liveness.port
        by_cluster = dict(address_votes.get((home, address, port), ()))
        for tag, vote in host_votes:
            if vote.address == address and vote.is_liveness and port not in vote.dead_ports:
                by_cluster[tag] = vote
        liveness[address] = tally(home, sorted(by_cluster.items()), _liveness_reader(subject))
    return Evidence(subject, probes, liveness)


def tally(home: str, votes: ClusterVotes, read: Callable[[Vote], State]) -> Signal:
    """The majority of the clusters' votes decides, and a tie is up.

    A probe from `home`, the site's own cluster, may never leave its node, so that vote counts only
    when no other cluster has one. An assumed vote counts only when no cluster has a result.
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
    """Clusters often cannot reach each other's ingress, so a missing reply is never evidence."""
    overruling: tuple[str, ...] = ("Gateway", "Rejected")
    if subject.freshness == "lastKnown":
        # Until the cluster is lost, a configured probe fails only by its own `fall` count.
        overruling = () if subject.liveness == subject.probe else ("Gateway",)

    def read(vote: Vote) -> State:
        return "up" if vote.result == "pass" else "down" if vote.cause in overruling else "unknown"

    return read
