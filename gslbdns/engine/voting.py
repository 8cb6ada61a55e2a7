"""Decides what to probe, and turns the outcomes into this replica's votes."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Literal, NamedTuple

from msgspec.structs import replace

from gslbdns.config.schema import ProbesConfig
from gslbdns.engine.ingresses import Ingresses
from gslbdns.fleet.state import Fleet
from gslbdns.fleet.timing import BARE_TCP_HOLDS, LOST, SILENT
from gslbdns.health.guard import refusal
from gslbdns.model.decision import Decision
from gslbdns.model.entries import Claim, Vote, Votes
from gslbdns.model.policy import Check
from gslbdns.model.probe import Outcome, Probe

LIFESIGNS_PER_SECOND = {"TCP": 200, "HTTP": 200, "HTTPS": 40}
"""For each silent cluster, after the first round. A site is tried once a second at most.
A TLS handshake costs some milliseconds of the core that also sends heartbeats."""
FIRST_ROUND_HASTE = 4
MAX_OWN_DELAY = 3.0
WILDCARD_LABEL = "gslbdns-probe"

_Result = Literal["pass", "fail", "refused"]
_Slot = tuple[str, bool]
"""An address, and whether this is its lifesign."""


class _Wanted(NamedTuple):
    check: Check
    cluster: str
    networks: tuple[str, ...] | None


@dataclass(slots=True, eq=False)
class _Tracker:
    host: str
    slot: _Slot
    wanted: _Wanted
    probe: Probe | None = None
    result: _Result | None = None
    detail: str = ""
    tried: bool = False
    """The first outcome decides alone; rise and fall apply from then on."""
    retried: bool = False
    """It has had a result of its own, so another host's does not stand for it."""
    streak: int = 0
    changed_at: float = 0.0


@lru_cache(maxsize=256)
def _lifesign(check: Check, *, configured: bool, interval: float) -> Check:
    """Quick enough that the first outcome is in before the cluster counts as lost."""
    if not configured:
        # Any reply of the application's will do. 502 to 504 are a proxy's, with nothing behind it.
        check = replace(check, statuses=((100, 501), (505, 599)), verify=False)
    timeout = min(check.timeout, LOST - SILENT - 0.5)
    return replace(check, interval=interval, timeout=timeout)


_refusal = lru_cache(maxsize=4096)(refusal)


class Voting:
    def __init__(self, fleet: Fleet, config: ProbesConfig) -> None:
        self.config = config
        self.api_addresses: frozenset[str] = frozenset()
        self._fleet = fleet
        self._hosts: dict[str, dict[_Slot, _Tracker]] = {}
        self._running: dict[Probe, _Tracker] = {}
        self.ingresses: Ingresses[_Tracker] = Ingresses()
        self._alone_since: float | None = None
        self._thawed_at = fleet.thawed_at
        self._serials = count(1)
        self._start: dict[Probe, None] = {}
        self._stop: list[Probe] = []

    def __len__(self) -> int:
        return len(self._running)

    def hosts(self) -> Collection[str]:
        return self._hosts.keys()

    def take_orders(self) -> tuple[list[Probe], list[Probe]]:
        """The probes to start, and those to stop."""
        orders = list(self._start), self._stop
        self._start, self._stop = {}, []
        return orders

    def plan(self, host: str, decision: Decision | None, claims: Mapping[str, Claim]) -> None:
        wanted = dict(self._wanted(decision, claims)) if decision else {}
        before = self._hosts.pop(host, {})
        if not wanted and not before:
            return
        for slot in before.keys() - wanted.keys():
            self._halt(before[slot])
        trackers = {}
        for slot, want in wanted.items():
            tracker = trackers[slot] = before.get(slot) or _Tracker(host, slot, want)
            self._keep_running(tracker, want)
        if trackers:
            self._hosts[host] = trackers
        self._publish(host)

    def record(self, probe: Probe, outcome: Outcome) -> bool:
        """Returns whether a vote has changed."""
        tracker = self._running.get(probe)
        if tracker is None:
            return False
        if outcome.abstains and tracker.result in (None, "refused"):
            self._vote(tracker, "refused", outcome.detail)
            return True
        outcome = self._bounded(tracker, outcome)
        result: _Result = "pass" if outcome.passed else "fail"
        tracker.streak = 0 if result == tracker.result else tracker.streak + 1
        needed = probe.check.rise if outcome.passed else probe.check.fall
        changed = not tracker.tried or tracker.streak >= max(needed, 1)
        if changed:
            tracker.tried, tracker.streak = True, 0
            self._vote(tracker, result, outcome.detail)
        return (probe.urgent and self._infer(probe, tracker, passed=outcome.passed)) or changed

    def _infer(self, probe: Probe, tracker: _Tracker, *, passed: bool) -> bool:
        ingress = probe.address, probe.check.port
        others = self.ingresses.record(ingress, tracker, self._fleet.now, passed=passed)
        for other in others:
            if passed:
                self._vote(other, "pass", "not yet tried; another host answers at this address")
            elif other.result == "pass":
                other.tried = False
                self.ingresses.doubt(ingress, other)
                self._vote(other, "fail", "not tried lately; no host answers at this address")
        return bool(others)

    def review_isolation(self) -> None:
        """Mark the failures that began when every peer went, and try again when one is back."""
        fleet = self._fleet
        if fleet.alone == (self._alone_since is not None):
            return
        if fleet.alone:
            self._alone_since = max(fleet.clusters[peer].heard_at for peer in fleet.peers)
        doubtful = [tracker for tracker in self._running.values() if self._is_doubtful(tracker)]
        if not fleet.alone:
            self._alone_since = None
        for tracker in doubtful:
            if not fleet.alone:
                self._try_afresh(tracker)
            self._publish(tracker.host)

    def review_stall(self) -> None:
        """Votes from before a freeze are withdrawn, ahead of the first heartbeat after it."""
        if self._thawed_at != self._fleet.thawed_at:
            self._thawed_at = self._fleet.thawed_at
            for tracker in list(self._running.values()):
                self._try_afresh(tracker)
                self._publish(tracker.host)

    def _try_afresh(self, tracker: _Tracker) -> None:
        self._halt(tracker)
        tracker.result, tracker.tried, tracker.retried = None, False, True
        self._keep_running(tracker, tracker.wanted)

    def _wanted(
        self, decision: Decision, claims: Mapping[str, Claim]
    ) -> Iterator[tuple[_Slot, _Wanted]]:
        configured = decision.claim.policy.probe
        for verdict in decision.sites:
            state = verdict.state
            cluster = self._fleet.clusters.get(state.cluster)
            silent = cluster.speaker if cluster and cluster.voice != "heard" else None
            if state.cluster == self._fleet.tag and self._fleet.heard_peers():
                silent = None  # Our own vote would not count.
            if configured is None and silent is None:
                continue
            claim = claims.get(state.cluster, decision.claim)
            checks = [(False, configured)] if configured else []
            base = configured or claim.lifesign
            if base and state.site.ready and silent:
                interval = 1 + silent.hosts // LIFESIGNS_PER_SECOND[base.protocol]
                checks.append(
                    (True, _lifesign(base, configured=bool(configured), interval=interval))
                )
            for lifesign, check in checks:
                for address in state.site.addresses:
                    yield (address, lifesign), _Wanted(check, state.cluster, claim.probe_networks)

    def _keep_running(self, tracker: _Tracker, wanted: _Wanted) -> None:
        (address, lifesign), check = tracker.slot, wanted.check
        tracker.wanted = wanted
        refused = _refusal(address, self.config, self.api_addresses, wanted.networks)
        if not refused and tracker.probe is None and len(self._running) >= self.config.limit:
            refused = f"past the limit of {self.config.limit} probes; raise probes.limit"
        if refused:
            self._halt(tracker)
            tracker.result, tracker.detail, tracker.tried = "refused", refused, False
            return
        if tracker.probe is not None and tracker.probe.check == check:
            return
        self._halt(tracker)
        if tracker.result == "refused":
            tracker.result = None
        # Our vote on our own address counts only when alone, so let the others' come first.
        own = wanted.cluster == self._fleet.tag and bool(self._fleet.peers)
        delay = min(check.timeout + 0.5, MAX_OWN_DELAY) if own else 0.0
        if lifesign:
            gap = 1 / (FIRST_ROUND_HASTE * LIFESIGNS_PER_SECOND[check.protocol])
            ingress, untried = (address, check.port), tracker.result is None and not tracker.retried
            delay += self.ingresses.join(ingress, tracker, self._fleet.now, gap, untried=untried)
        host = tracker.host.replace("*", WILDCARD_LABEL)
        probe = tracker.probe = Probe(host, address, check, next(self._serials), lifesign, delay)
        self._running[probe] = tracker
        self._start[probe] = None

    def _halt(self, tracker: _Tracker) -> None:
        probe, tracker.probe = tracker.probe, None
        if probe is None:
            return
        del self._running[probe]
        if probe.urgent:
            self.ingresses.leave((probe.address, probe.check.port), tracker)
        if probe in self._start:
            del self._start[probe]
        else:
            self._stop.append(probe)

    def _bounded(self, tracker: _Tracker, outcome: Outcome) -> Outcome:
        """A load balancer may accept connections long after its cluster has died."""
        cluster = self._fleet.clusters.get(tracker.wanted.cluster)
        bare = tracker.slot[1] and tracker.wanted.check.protocol == "TCP" and outcome.passed
        if bare and cluster and self._fleet.now - cluster.heard_at > BARE_TCP_HOLDS:
            return Outcome(False, f"only TCP has answered for {BARE_TCP_HOLDS:.0f} s of silence")
        return outcome

    def _vote(self, tracker: _Tracker, result: _Result, detail: str) -> None:
        tracker.result, tracker.detail, tracker.changed_at = result, detail, self._fleet.now
        self._publish(tracker.host)

    def _is_doubtful(self, tracker: _Tracker) -> bool:
        since = self._alone_since
        return tracker.result == "fail" and since is not None and tracker.changed_at >= since

    def _publish(self, host: str) -> None:
        votes = tuple(
            Vote(address, tracker.result, tracker.detail, lifesign, self._is_doubtful(tracker))
            for (address, lifesign), tracker in sorted(self._hosts.get(host, {}).items())
            if tracker.result is not None
        )
        self._fleet.publish(f"votes/{host}", Votes(host, votes) if votes else None)
