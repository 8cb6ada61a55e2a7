"""The time by which drains expire, which one fast clock among several cannot put forward."""

from statistics import median_low

from gslbdns.fleet.state import Fleet
from gslbdns.fleet.timing import START


class Clock:
    """The lower median of the heard clusters' clocks. It runs on while no peer is heard."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._offset: float | None = None
        """From the monotonic clock."""

    @property
    def now(self) -> float:
        """Unix time. Until it is agreed, this machine's own."""
        return self._fleet.wall if self._offset is None else self._fleet.now + self._offset

    @property
    def agreed(self) -> bool:
        """A peer's clock has had a say, or with no peers, siblings have had time to."""
        return self._offset is not None

    def synchronise(self) -> None:
        fleet = self._fleet
        offsets = {fleet.tag: fleet.wall - fleet.now}
        for tag, cluster in fleet.clusters.items():
            for report in cluster.members:
                # A sibling that is restarting still has its say, as there may be no other clock.
                counts = tag == fleet.tag or report.contact(fleet.now) == "heard"
                if (clock := report.head.clock) is not None and counts and report is not fleet.own:
                    offset = clock - report.head_at
                    offsets[tag] = min(offset, offsets.get(tag, offset))
        waited = len(fleet.clusters[fleet.tag].members) > 1 or (
            fleet.now - fleet.own.started_at >= START
        )
        if len(offsets) > 1 or (not fleet.peers and waited):
            self._offset = median_low(offsets.values())
