"""Reads every cluster's votes out of the reports.

A stand-in's vote is out of date once a heard sibling has a result of its own. Reading records that
in the stand-in's report, so that the vote does not count again when the sibling stops probing.
"""

from collections.abc import Iterable, Iterator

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

    def update(self, key: LivenessKey) -> list[str]:
        """Returns the hosts whose votes must be read again."""
        subject = key.cluster, key.address, key.port
        self.votes.pop(subject, None)
        if votes := _one_per_cluster(_votes(self._fleet, key)):
            self.votes[subject] = votes
        # A replica that finds a whole address dead casts no vote for each host there.
        return [
            host
            for cluster in self._fleet.clusters.values()
            if cluster.stand_ins and _finds_dead(self._fleet, cluster, key)
            for stand_in in cluster.stand_ins
            for host in _replace_passes(stand_in, key.address)
        ]


def _votes(fleet: Fleet, key: EntryKey) -> Iterator[tuple[str, Vote]]:
    for tag, cluster in fleet.clusters.items():
        for report in cluster.voters:
            for vote in _votes_in(fleet, report, key):
                question = key, vote.address, vote.is_liveness
                if question not in report.replaced_votes:
                    yield tag, vote
                if report not in cluster.stand_ins and not vote.assumed:
                    for stand_in in cluster.stand_ins:
                        stand_in.replaced_votes.add(question)


def _finds_dead(fleet: Fleet, cluster: Cluster, key: LivenessKey) -> bool:
    heard = (report for report in cluster.voters if report not in cluster.stand_ins)
    votes = (vote for report in heard for vote in _votes_in(fleet, report, key))
    return any(vote.result == "fail" and not vote.assumed for vote in votes)


def _replace_passes(stand_in: Report, address: str) -> list[str]:
    """Returns the hosts for which it has a liveness pass at that address."""
    hosts = [
        entry.host
        for entry in stand_in.entries.values()
        if isinstance(entry, Votes)
        for vote in entry.votes
        if vote.is_liveness and vote.address == address and vote.result == "pass"
    ]
    stand_in.replaced_votes.update((VotesKey(host), address, True) for host in hosts)
    return hosts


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
    """Among siblings the first vote counts, but a real result replaces an assumed one."""
    chosen: dict[tuple[str, str, bool], Vote] = {}
    for tag, vote in votes:
        first = chosen.setdefault((tag, vote.address, vote.is_liveness), vote)
        if first.assumed and not vote.assumed:
            chosen[tag, vote.address, vote.is_liveness] = vote
    return tuple((tag, vote) for (tag, _, _), vote in chosen.items())
