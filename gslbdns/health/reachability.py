"""Whether this replica's probes can leave its network at all.

An attempt with no reply may mean a dead site, or a firewall in front of the prober. It counts
against the site only if some address has replied on the same port since. Otherwise two control
probes decide: one of this cluster's own address, and one of the address that replied last.
"""

import math
from dataclasses import dataclass, field
from typing import Literal

from gslbdns.health.probe_changes import ProbeChanges
from gslbdns.model.probe import Outcome, Probe


def had_reply(outcome: Outcome) -> bool:
    """A refused connection is no reply, since a firewall may refuse it."""
    return not outcome.abstains and outcome.cause not in ("NoReply", "Refused")


@dataclass(eq=False)
class Reachability:
    """The reachability of one port."""

    probe_changes: ProbeChanges
    own: dict[Probe, None] = field(default_factory=dict)
    """The probes of this cluster's own addresses."""
    others: dict[Probe, None] = field(default_factory=dict)
    controls: set[Probe] = field(default_factory=set)
    undecided: dict[Probe, None] = field(default_factory=dict)
    blocked: bool = False
    replied_at: float = -math.inf
    recovered_at: float = -math.inf
    """When `blocked` last became false. A failed attempt that started earlier is ignored."""
    last_replier: Probe | None = None

    def note_reply(self, probe: Probe, now: float) -> list[Probe]:
        """Returns the undecided probes, whose failures this reply confirms."""
        if self.blocked:
            self.blocked, self.recovered_at = False, now
        self.replied_at = now
        if probe in self.own or probe in self.others:
            self.last_replier = probe
        return self._take_undecided()

    def note_control_failure(self, probe: Probe) -> list[Probe]:
        """Once every control has failed, returns the undecided probes, which must abstain."""
        self.controls.remove(probe)
        self.probe_changes.stop(probe)
        if self.controls:
            return []
        self.blocked = True
        return self._take_undecided()

    def judge(
        self, probe: Probe, failing_since: float
    ) -> Literal["counts", "abstain", "undecided"]:
        """Judges an attempt with no reply. A `note_` method later returns an undecided probe."""
        if self.replied_at > failing_since or not (self.own and self.others):
            return "counts"
        if self.blocked:
            return "abstain"
        self.undecided[probe] = None
        if not self.controls:
            known = (self.last_replier,) if self.last_replier else ()
            for each in dict.fromkeys((next(iter(self.own)), *known)):
                control = Probe(each.host, each.address, each.check, urgent=True)
                self.controls.add(self.probe_changes.start(control))
        return "undecided"

    def remove(self, probe: Probe) -> None:
        self.own.pop(probe, None)
        self.others.pop(probe, None)
        self.undecided.pop(probe, None)
        if self.last_replier == probe:
            self.last_replier = None
        if not self.undecided:
            self._take_undecided()

    def _take_undecided(self) -> list[Probe]:
        while self.controls:
            self.probe_changes.stop(self.controls.pop())
        undecided, self.undecided = list(self.undecided), {}
        return undecided
