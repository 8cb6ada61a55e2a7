"""Reads every cluster's votes out of the reports.

A stand-in's vote is out of date once a heard sibling has a result of its own. Reading records that
in the stand-in's report, so that the vote does not count again when the sibling stops probing.
"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from gslbdns.fleet.cluster import Cluster
from gslbdns.fleet.report import Report
from gslbdns.fleet.state import Fleet
from gslbdns.health.evidence import ClusterVotes
from gslbdns.model.entries import Liveness, Vote, Votes
from gslbdns.model.keys import EntryKey, LivenessKey, VotesKey


def votes_on(fleet: Fleet, host: str) -> tuple[tuple[str, Vote], ...]:
    """One probe vote and one liveness vote for each cluster and address, in order of cluster."""
    return _one_per_cluster(_votes(fleet, VotesKey(host)))


class AddressBallots:
    """The liveness votes that cover every host at an address."""

    def __init__(self, fleet: Fleet) -> None:
        self.votes: dict[tuple[str, str, int], ClusterVotes] = {}
        self._fleet = fleet

    def update(self, keys: Iterable[LivenessKey]) -> list[str]:
        """Reads these votes again. Returns the hosts whose own votes they may have outdated."""
        outdated: set[Report] = set()
        for key in keys:
            subject = key.cluster, key.address, key.port
            self.votes.pop(subject, None)
            if votes := _one_per_cluster(_votes(self._fleet, key)):
                self.votes[subject] = votes
            outdated.update(_record_dead_port(self._fleet, key))
        entries = (entry for report in outdated for entry in report.entries.values())
        return sorted({entry.host for entry in entries if isinstance(entry, Votes)})


def _votes(fleet: Fleet, key: EntryKey) -> Iterator[tuple[str, Vote]]:
    for tag, cluster in fleet.clusters.items():
        for report in cluster.voters:
            for vote in _votes_in(fleet, report, key):
                question = key, vote.address, vote.is_liveness
                if question not in report.replaced_votes:
                    yield tag, _with_dead_ports(vote, report) if isinstance(key, VotesKey) else vote
                if report not in cluster.stand_ins and not vote.assumed:
                    for stand_in in cluster.stand_ins:
                        stand_in.replaced_votes.add(question)


def _record_dead_port(fleet: Fleet, key: LivenessKey) -> list[Report]:
    """A replica that finds a port dead casts no vote for each host there, so its finding is
    recorded in its stand-ins' reports. Returns those in which it is new."""
    recorded = []
    for cluster in fleet.clusters.values():
        unaware = [
            r for r in cluster.stand_ins if key.port not in r.dead_ports.get(key.address, ())
        ]
        if unaware and _finds_dead(fleet, cluster, key):
            for report in unaware:
                report.dead_ports[key.address] = (*report.dead_ports.get(key.address, ()), key.port)
            recorded += unaware
    return recorded


def _finds_dead(fleet: Fleet, cluster: Cluster, key: LivenessKey) -> bool:
    heard = (report for report in cluster.voters if report not in cluster.stand_ins)
    votes = (vote for report in heard for vote in _votes_in(fleet, report, key))
    return any(vote.result == "fail" and not vote.assumed for vote in votes)


def _with_dead_ports(vote: Vote, report: Report) -> Vote:
    """A vote on one host does not name its port, so `evidence.gather` compares the ports."""
    if vote.is_liveness and vote.result == "pass" and vote.address in report.dead_ports:
        return replace(vote, dead_ports=report.dead_ports[vote.address])
    return vote


def _votes_in(fleet: Fleet, report: Report, key: EntryKey) -> list[Vote]:
    entry = fleet.own_entry(key) if report is fleet.own else report.entries.get(key)
    if isinstance(entry, Votes):
        return [vote for vote in entry.votes if _counts(fleet, report, vote)]
    return [entry.vote] if isinstance(entry, Liveness) else []


def _counts(fleet: Fleet, report: Report, vote: Vote) -> bool:
    if vote.is_liveness and report.head.is_legacy:
        return False  # Version 0.1 counts a proxy's own reply as a pass.
    isolated = report.origin.cluster == fleet.tag and fleet.isolated_since is not None
    return isolated or not vote.doubtful


def _one_per_cluster(votes: Iterable[tuple[str, Vote]]) -> tuple[tuple[str, Vote], ...]:
    """Among siblings the first vote counts, but a real result replaces an assumed one, unless it
    is a pass at an address where a port has since been found dead."""
    chosen: dict[tuple[str, str, bool], Vote] = {}
    for tag, vote in votes:
        first = chosen.setdefault((tag, vote.address, vote.is_liveness), vote)
        if first.assumed and not (vote.assumed or vote.dead_ports):
            chosen[tag, vote.address, vote.is_liveness] = vote
    return tuple((tag, vote) for (tag, _, _), vote in chosen.items())
