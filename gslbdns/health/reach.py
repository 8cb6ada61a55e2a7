"""Whether this replica's probes get out at all.

A try with no reply may mean a dead site, or a prober behind a firewall. It counts against the site
only if some address has replied on the same port since. Otherwise two control tries decide: one of
this cluster's own address, and one of the address that replied last.
"""

import math
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from gslbdns.health.orders import Orders
from gslbdns.model.probe import Outcome, Probe

T = TypeVar("T")
Verdict = Literal["counts", "blind", "undecided"]


def had_reply(outcome: Outcome) -> bool:
    """A refusal is no reply, since a firewall may send it."""
    return not outcome.abstains and outcome.cause not in ("NoReply", "Refused")


@dataclass(eq=False)
class Reach(Generic[T]):
    """Of one port. `T` is whatever waits for a verdict."""

    orders: Orders
    own: dict[Probe, None] = field(default_factory=dict)
    """The probes of this cluster's own addresses."""
    others: dict[Probe, None] = field(default_factory=dict)
    controls: set[Probe] = field(default_factory=set)
    undecided: dict[T, None] = field(default_factory=dict)
    blind: bool = False
    replied_at: float = -math.inf
    recovered_at: float = -math.inf
    """When it last stopped being blind. A try that began earlier shows nothing."""
    last_replier: Probe | None = None

    def note_reply(self, probe: Probe, now: float) -> list[T]:
        """Returns the failures that now count."""
        if self.blind:
            self.blind, self.recovered_at = False, now
        self.replied_at = now
        if probe in self.own or probe in self.others:
            self.last_replier = probe
        return self._settle()

    def note_control_failure(self, probe: Probe) -> list[T]:
        """Returns the failures that show nothing, once no control is left."""
        self.controls.remove(probe)
        self.orders.stop(probe)
        if self.controls:
            return []
        self.blind = True
        return self._settle()

    def judge(self, waiter: T, failing_since: float) -> Verdict:
        """Of a try with no reply. An undecided one is returned later, by a `note_` method."""
        if self.replied_at > failing_since or not (self.own and self.others):
            return "counts"
        if self.blind:
            return "blind"
        self.undecided[waiter] = None
        if not self.controls:
            known = (self.last_replier,) if self.last_replier else ()
            for probe in dict.fromkeys((next(iter(self.own)), *known)):
                control = self.orders.start(probe.host, probe.address, probe.check, urgent=True)
                self.controls.add(control)
        return "undecided"

    def forget(self, probe: Probe, waiter: T) -> None:
        self.own.pop(probe, None)
        self.others.pop(probe, None)
        self.undecided.pop(waiter, None)
        if self.last_replier == probe:
            self.last_replier = None
        if not self.undecided:
            self._settle()

    def _settle(self) -> list[T]:
        while self.controls:
            self.orders.stop(self.controls.pop())
        settled, self.undecided = list(self.undecided), {}
        return settled
