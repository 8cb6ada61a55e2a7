"""The rules in docs/reference/health.md, written afresh for the signals that the soak produces."""

from enum import IntEnum
from typing import Literal

Contact = Literal["current", "stale", "restarted", "lost"]
"""A `stale` cluster's readiness is only the last known. A `restarted` one was lost, which made its
readiness expire, and is heard again but has not read its API."""
Reply = Literal["200", "404", "503", "timeout"]
"""A `404` is the balancer's own, and the same for every name. Like a timeout, it fails a host's
probe, and gives the liveness probe no vote."""
Drained = Literal["no", "last resort", "fully"]


class Rank(IntEnum):
    """The best first."""

    HEALTHY = 0
    LAST_RESORT = 1
    UNPROVEN = 2
    DOUBTED = 3
    DOWN = 4
    NEVER = 5
    """Not answered, even by failing open."""


def rank(probed: bool, contact: Contact, ready: bool | None, reply: Reply) -> Rank:
    """`ready` is the last known, or None where the nameserver has no report of the cluster."""
    if ready is None:
        return Rank.NEVER
    if contact in ("lost", "restarted") and reply == "200":
        return Rank.HEALTHY if ready else Rank.LAST_RESORT
    if contact == "lost":
        return Rank.NEVER
    if contact == "restarted":
        return Rank.UNPROVEN if ready and reply != "503" and not probed else Rank.DOWN
    signals = {ready}
    if probed:
        signals.add(reply == "200")
    elif contact == "stale" and reply == "503":
        signals.add(False)
    if len(signals) > 1:
        return Rank.DOUBTED
    return Rank.HEALTHY if ready else Rank.DOWN


def after_drain(health: Rank, drained: Drained) -> Rank:
    if drained == "no":
        return health
    usable = drained == "last resort" and health <= Rank.LAST_RESORT
    return Rank.LAST_RESORT if usable else Rank.NEVER
