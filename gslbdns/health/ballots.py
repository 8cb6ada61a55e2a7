"""Reads every cluster's votes out of the reports."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from gslbdns.fleet.report import Report
from gslbdns.fleet.state import Fleet
from gslbdns.health.evidence import ClusterVotes
from gslbdns.model.entries import Liveness, Vote, Votes
from gslbdns.model.keys import EntryKey, LivenessKey, VotesKey


def votes_on(fleet: Fleet, host: str) -> tuple[tuple[str, Vote], ...]:
    """One probe vote and one liveness vote for each cluster and address, in order of cluster."""
    return _one_per_cluster(
        (report.origin.cluster, _marked(fleet, report, vote))
        for report, vote in _votes(fleet, VotesKey(host))
    )


class AddressBallots:
    """The liveness votes that cover every host at an address."""

    def __init__(self, fleet: Fleet) -> None:
        self.votes: dict[tuple[str, str, int], ClusterVotes] = {}
        self._fleet = fleet

    def update(self, key: LivenessKey) -> None:
        subject = key.cluster, key.address, key.port
        self.votes.pop(subject, None)
        cast = ((report.origin.cluster, vote) for report, vote in _votes(self._fleet, key))
        if votes := _one_per_cluster(cast):
            self.votes[subject] = votes


def _votes(fleet: Fleet, key: EntryKey) -> Iterator[tuple[Report, Vote]]:
    """A stand-in's vote is out of date once a heard sibling has a result of its own. That is
    recorded here, so that the vote does not count again when the sibling stops probing."""
    for cluster in fleet.clusters.values():
        for report in cluster.voters:
            for vote in _votes_in(fleet, report, key):
                question = key, vote.address, vote.is_liveness
                if question not in report.replaced_votes:
                    yield report, vote
                if report not in cluster.stand_ins and not vote.assumed:
                    for stand_in in cluster.stand_ins:
                        stand_in.replaced_votes.add(question)


def _votes_in(fleet: Fleet, report: Report, key: EntryKey) -> list[Vote]:
    entry = fleet.own_entry(key) if report is fleet.own else report.entries.get(key)
    if isinstance(entry, Votes):
        return [vote for vote in entry.votes if _counts(fleet, report, vote)]
    return [entry.vote] if isinstance(entry, Liveness) else []


def _marked(fleet: Fleet, report: Report, vote: Vote) -> Vote:
    stands_in = vote.is_liveness and report in fleet.clusters[report.origin.cluster].stand_ins
    return vote if vote.stands_in == stands_in else replace(vote, stands_in=stands_in)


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
