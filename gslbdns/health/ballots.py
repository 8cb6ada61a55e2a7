"""Reads every cluster's votes out of the reports."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from gslbdns.fleet.report import Report
from gslbdns.fleet.state import Fleet
from gslbdns.health.evidence import ClusterVotes
from gslbdns.model.entries import Liveness, Vote, Votes
from gslbdns.model.keys import EntryKey, LivenessKey, VotesKey
from gslbdns.model.report import Entry


def votes_on(fleet: Fleet, host: str) -> tuple[tuple[str, Vote], ...]:
    """One probe vote and one liveness vote for each cluster and address, in order of cluster."""
    return _one_per_cluster(
        (report.origin.cluster, _marked(fleet, report, vote))
        for report, entry in _entries(fleet, VotesKey(host))
        if isinstance(entry, Votes)
        for vote in entry.votes
        if _counts(fleet, report, vote)
    )


class AddressBallots:
    """The liveness votes that cover every host at an address."""

    def __init__(self, fleet: Fleet) -> None:
        self.votes: dict[tuple[str, str, int], ClusterVotes] = {}
        self._fleet = fleet

    def update(self, key: LivenessKey) -> None:
        subject = key.cluster, key.address, key.port
        self.votes.pop(subject, None)
        if votes := _one_per_cluster(
            (report.origin.cluster, entry.vote)
            for report, entry in _entries(self._fleet, key)
            if isinstance(entry, Liveness)
        ):
            self.votes[subject] = votes


def _entries(fleet: Fleet, key: EntryKey) -> Iterator[tuple[Report, Entry]]:
    for cluster in fleet.clusters.values():
        for report in cluster.voters:
            entry = fleet.own_entry(key) if report is fleet.own else report.entries.get(key)
            if entry is not None:
                yield report, entry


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
