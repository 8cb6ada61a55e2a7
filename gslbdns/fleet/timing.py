"""The fleet's time limits, in seconds."""

from functools import lru_cache
from typing import NamedTuple

LOST = 4.0
"""The default of `fleet.lostAfterSeconds`, and the value of a replica that advertises none."""
MAX_LOST = 3600.0
HEARTBEAT = 0.5
"""The longest time between two heartbeats."""
START = 5.0
"""How long a new replica waits for its source and its peers."""
ARRIVAL = 30.0
"""And how long for a large report that a peer is already sending."""
SETTLE = 2.0
"""After links return, how long a replica's view may still be catching up."""
FORGET_AFTER = 30 * 86400
"""An ended drain or hold is repeated for this long, to overrule a cluster that missed its end."""


class Timing(NamedTuple):
    """The limits that follow from one value of `fleet.lostAfterSeconds`."""

    heartbeat: float
    prompt: float
    """A link that has not advanced a report for this long loses it to one that has."""
    equally_fresh: float
    """Reports confirmed within this of each other tie. It is more than a heartbeat's length."""
    silent: float
    """A cluster that nobody has heard for this long has its sites probed."""
    lost: float
    """And after this long they are dropped, unless the probes pass."""
    retired: float
    """A replica silent for this long is forgotten, unless its report still speaks for its
    cluster. Until then its votes stand in for those that its successor has yet to cast."""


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
