"""Records each tag's incumbent: the installation that was heard first under the tag.

Any other installation with that tag is a clone, such as a restored backup, or a rebuilt cluster.
Only a cluster's peers record its incumbent, because a clone would name itself. Every replica
republishes the latest record, so the record outlives any one pod.
"""

from collections.abc import Iterator, Mapping

from gslbdns.fleet.cluster import Cluster
from gslbdns.model.entries import Incumbent

REPLACE_AFTER_SECONDS = 3600.0
"""An installation that is active for this long, while the incumbent is absent, replaces it."""


class Incumbents:
    def __init__(self) -> None:
        self.by_tag: dict[str, Incumbent] = {}
        self.revision = 0
        self._absent_since: dict[str, float] = {}

    def installation(self, tag: str) -> str:
        return self.by_tag[tag].installation if tag in self.by_tag else ""

    def merge(self, entry: Incumbent) -> bool:
        """Returns whether the record is newer than the known one."""
        known = self.by_tag.get(entry.cluster)
        if known and (known.epoch, known.installation) >= (entry.epoch, entry.installation):
            return False
        self.by_tag[entry.cluster] = entry
        self.revision += 1
        return True

    def restart_absences(self) -> None:
        """Call after a freeze, during which an incumbent may have returned."""
        self._absent_since.clear()

    def new_records(self, peers: Mapping[str, Cluster], now: float) -> Iterator[Incumbent]:
        for tag, cluster in peers.items():
            report = cluster.active_report if cluster.active_contact == "heard" else None
            active, known = report.head.installation if report else "", self.by_tag.get(tag)
            if active in ("", self.installation(tag)):
                self._absent_since.pop(tag, None)
            elif (
                known is None
                or now - self._absent_since.setdefault(tag, now) >= REPLACE_AFTER_SECONDS
            ):
                yield Incumbent(tag, active, known.epoch + 1 if known else 1)
