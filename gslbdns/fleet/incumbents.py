"""Which installation was heard first under each tag.

A cluster's peers note it, never the cluster itself, since a clone would name itself. Every
replica repeats the latest note, so it outlives the pods of all of them.
"""

from collections.abc import Iterable, Mapping

from gslbdns.fleet.cluster import Cluster
from gslbdns.model.entries import Incumbent

SUCCESSION = 3600.0
"""An installation that has spoken for this long in the incumbent's absence takes its place, as a
cluster that was rebuilt must."""


class Incumbents:
    def __init__(self) -> None:
        self.by_tag: dict[str, Incumbent] = {}
        self.revision = 0
        self._absent_since: dict[str, float] = {}

    def installation(self, tag: str) -> str:
        return self.by_tag[tag].installation if tag in self.by_tag else ""

    def merge(self, entries: Iterable[Incumbent]) -> list[Incumbent]:
        """Returns those that are news."""
        news = []
        for entry in entries:
            known = self.by_tag.get(entry.cluster)
            if known is None or _version(known) < _version(entry):
                self.by_tag[entry.cluster] = entry
                news.append(entry)
        self.revision += len(news)
        return news

    def nominate(self, peers: Mapping[str, Cluster], now: float) -> list[Incumbent]:
        """The notes that are due for the peers that speak now."""
        due = []
        for tag, cluster in peers.items():
            report, known = cluster.active_report, self.by_tag.get(tag)
            speaking = report.head.installation if report and cluster.voice == "heard" else ""
            if speaking in ("", self.installation(tag)):
                self._absent_since.pop(tag, None)
            elif known is None or now - self._absent_since.setdefault(tag, now) >= SUCCESSION:
                due.append(Incumbent(tag, speaking, known.epoch + 1 if known else 1))
        return due


def _version(entry: Incumbent) -> tuple[int, str]:
    return entry.epoch, entry.installation
