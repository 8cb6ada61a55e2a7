"""The fleet's time limits, in seconds."""

from functools import lru_cache
from typing import NamedTuple

LOST = 4.0
"""The default of `fleet.lostAfterSeconds`, and the value of a replica that advertises none."""
MAX_LOST = 3600.0
HEARTBEAT = 0.5
"""The longest time between two heartbeats."""
STARTUP_WAIT = 5.0
"""How long a new replica waits for its source and its peers."""
LARGE_REPORT_WAIT = 30.0
"""How long a new replica waits for a large report that a peer is already sending."""
SETTLE = 2.0
"""How long a replica's view may be out of date after a partition or a freeze ends."""
FORGET_AFTER = 30 * 86400
"""How long an ended drain or hold is republished, to overrule a cluster that missed its end."""


class Timing(NamedTuple):
    """The limits that follow from one value of `fleet.lostAfterSeconds`."""

    heartbeat: float
    prompt: float
    """A link is prompt if its copy of a report is younger than this. Routing prefers such links."""
    equally_fresh: float
    """Reports whose ages differ by less than this are equally fresh. It exceeds `heartbeat`."""
    silent: float
    """A cluster that nobody has heard for this long has its sites probed."""
    lost: float
    """A cluster unheard for this long has its sites dropped, unless their liveness probes pass."""
    retired: float
    """A replica that is silent for this long is forgotten, unless its report is still in use.
    Until then, its votes stand in for those that its successor has not yet cast."""


@lru_cache(maxsize=64)
def timing_for(lost_after: float) -> Timing:
    lost = min(lost_after, MAX_LOST)
    return Timing(
        heartbeat=min(lost / 8, HEARTBEAT),
        prompt=min(0.3 * lost, 0.8),
        equally_fresh=min(0.4 * lost, 0.9),
        silent=max(lost * 3 / 8, 0.5),
        lost=lost,
        retired=lost + 11,
    )
