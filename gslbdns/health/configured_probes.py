"""The probes that hosts configure, one for each address, and this replica's vote from each."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from gslbdns.health.probe_changes import MAX_OWN_DELAY, ProbeChanges
from gslbdns.health.reachability import Reachability, had_reply
from gslbdns.model.entries import Vote
from gslbdns.model.evidence import State
from gslbdns.model.policy import Check
from gslbdns.model.probe import Outcome, Probe

_UNTRIED = "not tried yet, and taken to be as it was"


class AddressCheck(NamedTuple):
    address: str
    check: Check
    in_own_cluster: bool
    networks: tuple[str, ...] | None


@dataclass(slots=True, eq=False)
class _Tracker:
    host: str
    wanted: AddressCheck
    probe: Probe | None = None
    vote: Vote | None = None
    latest: Outcome | None = None
    tried_at: float | None = None
    streak: int = 0
    """Consecutive outcomes that contradict the vote."""
    voted_at: float = 0.0


class ConfiguredProbes:
    def __init__(
        self, probe_changes: ProbeChanges, refusal: Callable[[AddressCheck, int], str]
    ) -> None:
        """`refusal` takes the number of other running probes, and says why this one may not run."""
        self.changed: set[str] = set()
        """The hosts whose votes have changed. The caller clears it."""
        self.has_peers = False
        self._probe_changes = probe_changes
        self._refusal = refusal
        self._hosts: dict[str, dict[str, _Tracker]] = {}
        self._running: dict[Probe, _Tracker] = {}
        self._ports: dict[int, Reachability] = {}
        self._isolated_since: float | None = None

    def votes(self, host: str) -> list[Vote]:
        return [
            replace(tracker.vote, doubtful=True) if self._is_doubtful(tracker) else tracker.vote
            for tracker in self._hosts.get(host, {}).values()
            if tracker.vote is not None
        ]

    def tried_at(self, host: str, address: str) -> float | None:
        tracker = self._hosts.get(host, {}).get(address)
        return tracker.tried_at if tracker else None

    def plan(self, host: str, wanted: Iterable[AddressCheck], known: Mapping[str, State]) -> None:
        """`known` is the last state of each address that is not new. Its vote starts as that state,
        so adding a probe moves no traffic until the probe has a result."""
        before, trackers = self._hosts.pop(host, {}), {}
        for want in wanted:
            if want.address in trackers:
                continue
            tracker = before.pop(want.address, None)
            if tracker is None:
                tracker = _Tracker(host, want, vote=_assumed(want.address, known.get(want.address)))
            trackers[want.address] = tracker
            self._reconcile(tracker, want)
        for tracker in before.values():
            self._stop(tracker)
        if trackers:
            self._hosts[host] = trackers
        self.changed.add(host)

    def recheck_refusals(self) -> None:
        for host, trackers in self._hosts.items():
            for tracker in trackers.values():
                vote = tracker.vote
                self._reconcile(tracker, tracker.wanted)
                if tracker.vote != vote:
                    self.changed.add(host)

    def set_isolated_since(self, isolated_since: float | None) -> None:
        """Failures that begin with every peer lost are doubtful, and retried when one returns."""
        if isolated_since is not None and self._isolated_since is None:
            self._isolated_since = isolated_since
            self.changed.update(tracker.host for tracker in self._doubtful())
        elif isolated_since is None and self._isolated_since is not None:
            self.restart(self._doubtful())
            self._isolated_since = None

    def restart(self, trackers: Iterable[_Tracker] | None = None) -> None:
        """Restart these probes, or all. Their votes are only assumed until the next outcome."""
        for tracker in list(self._running.values()) if trackers is None else trackers:
            self._stop(tracker)
            tracker.vote = tracker.vote and replace(tracker.vote, assumed=True)
            self._reconcile(tracker, tracker.wanted)
            self.changed.add(tracker.host)

    def record(self, probe: Probe, outcome: Outcome, now: float) -> None:
        reachability, tracker = self._ports.get(probe.check.port), self._running.get(probe)
        if reachability is None or not (tracker or probe in reachability.controls):
            return
        if had_reply(outcome):
            reachability.undecided.pop(probe, None)
            for confirmed in reachability.note_reply(probe, now):
                self._vote(self._running[confirmed], now)
        elif tracker is None:
            for unconfirmed in reachability.note_control_failure(probe):
                self._abstain(self._running[unconfirmed], now)
        elif now - probe.check.timeout < reachability.recovered_at:
            return
        if tracker is not None:
            self._count(probe, reachability, outcome, now)

    def _count(
        self, probe: Probe, reachability: Reachability, outcome: Outcome, now: float
    ) -> None:
        tracker = self._running[probe]
        vote, check, last = tracker.vote, probe.check, tracker.latest
        failing_since = tracker.tried_at if last and not had_reply(last) else None
        tracker.latest, tracker.tried_at = outcome, now
        if vote is None or vote.assumed or vote.result == "refused":
            settled = True  # The first outcome decides alone; rise and fall apply from then on.
        else:
            agrees = outcome.passed == (vote.result == "pass")
            tracker.streak = 0 if agrees else tracker.streak + 1
            settled = agrees or tracker.streak >= (check.rise if outcome.passed else check.fall)
        verdict = "counts"
        if settled and not had_reply(outcome) and not outcome.abstains:
            verdict = reachability.judge(probe, now if failing_since is None else failing_since)
        if verdict == "abstain":
            self._abstain(tracker, now)
        elif settled and verdict == "counts":
            self._vote(tracker, now)
        elif vote is not None and not settled:
            self._set(tracker, replace(vote, latest=outcome.detail), now)

    def _vote(self, tracker: _Tracker, now: float) -> None:
        assert tracker.latest is not None
        tracker.streak = 0
        self._set(tracker, vote_of(tracker.wanted.address, tracker.latest), now)

    def _abstain(self, tracker: _Tracker, now: float) -> None:
        wanted, latest = tracker.wanted, tracker.latest
        if wanted.in_own_cluster and latest and latest.cause == "Refused":
            # If no other cluster votes, every ingress refuses connections, so this must count.
            self._vote(tracker, now)
            return
        detail = f"out of reach, as is every address on port {wanted.check.port}, its own included"
        self._set(tracker, Vote(wanted.address, "refused", detail), now)

    def _set(self, tracker: _Tracker, vote: Vote, now: float) -> None:
        before, tracker.vote = tracker.vote, vote
        if before is None or before.assumed or before.result != vote.result:
            tracker.voted_at = now
        if vote != before:
            self.changed.add(tracker.host)

    def _doubtful(self) -> list[_Tracker]:
        return [tracker for tracker in self._running.values() if self._is_doubtful(tracker)]

    def _is_doubtful(self, tracker: _Tracker) -> bool:
        since, vote = self._isolated_since, tracker.vote
        failed = vote is not None and vote.result == "fail"
        return failed and since is not None and tracker.voted_at >= since

    def _reconcile(self, tracker: _Tracker, wanted: AddressCheck) -> None:
        unchanged = tracker.probe is not None and tracker.wanted == wanted
        was_refused = tracker.probe is None and tracker.vote and tracker.vote.result == "refused"
        refused = self._refusal(wanted, len(self._running) - (tracker.probe is not None))
        if unchanged and not refused:
            return
        self._stop(tracker)
        tracker.wanted = wanted
        if refused:
            tracker.vote = Vote(wanted.address, "refused", refused)
            return
        if was_refused:
            tracker.vote = _assumed(wanted.address, "unknown")
        # A vote on our own address counts only if no other cluster votes, so let theirs come first.
        waits = wanted.in_own_cluster and self.has_peers
        delay = min(wanted.check.timeout + 0.5, MAX_OWN_DELAY) if waits else 0.0
        probe = Probe(tracker.host, wanted.address, wanted.check, delay=delay)
        probe = self._probe_changes.start(probe)
        tracker.probe, self._running[probe] = probe, tracker
        reachability = self._ports.setdefault(wanted.check.port, Reachability(self._probe_changes))
        (reachability.own if wanted.in_own_cluster else reachability.others)[probe] = None

    def _stop(self, tracker: _Tracker) -> None:
        probe, tracker.probe, tracker.latest, tracker.streak = tracker.probe, None, None, 0
        if probe is None:
            return
        del self._running[probe]
        self._probe_changes.stop(probe)
        reachability = self._ports[probe.check.port]
        reachability.remove(probe)
        if not (reachability.own or reachability.others):
            del self._ports[probe.check.port]


def vote_of(address: str, outcome: Outcome) -> Vote:
    if outcome.abstains:
        return Vote(address, "refused", outcome.detail)
    return Vote(address, "pass" if outcome.passed else "fail", outcome.detail, cause=outcome.cause)


def _assumed(address: str, state: State | None) -> Vote | None:
    if state is None:
        return None
    if state == "unknown":
        return Vote(address, "refused", _UNTRIED, assumed=True)
    return Vote(address, "pass" if state == "up" else "fail", _UNTRIED, assumed=True)
