"""The clock by which drains expire. One cluster's fast clock cannot move it forward."""

from statistics import median_low

from gslbdns.fleet.state import Fleet
from gslbdns.fleet.timing import STARTUP_WAIT


class FleetClock:
    """The lower median of the heard clusters' clocks. It keeps running while no peer is heard."""

    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._offset: float | None = None

    @property
    def now(self) -> float:
        """Unix time. Until the clock is synchronised, this machine's own."""
        return self._fleet.wall if self._offset is None else self._fleet.now + self._offset

    @property
    def is_synchronised(self) -> bool:
        return self._offset is not None

    def synchronise(self) -> None:
        """Needs a peer's clock or, in a fleet with no peers, time for siblings to connect."""
        fleet = self._fleet
        offsets = {fleet.tag: fleet.wall - fleet.now}
        for tag, cluster in fleet.clusters.items():
            for report in cluster.members:
                # A silent sibling's clock counts too, because it may be the only other clock.
                counts = tag == fleet.tag or report.contact(fleet.now) == "heard"
                if (clock := report.head.clock) is not None and counts and report is not fleet.own:
                    offset = clock - report.head_at
                    offsets[tag] = min(offset, offsets.get(tag, offset))
        waited = len(fleet.clusters[fleet.tag].members) > 1 or fleet.uptime >= STARTUP_WAIT
        if len(offsets) > 1 or (not fleet.peers and waited):
            self._offset = median_low(offsets.values())
