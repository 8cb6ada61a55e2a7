"""Runs a replica's voter, leader and lease, and tells the engine which hosts they affect."""

import math
from collections.abc import Callable, Iterable

from gslbdns.exclusive.assigner import MAX_HOSTS, Assigner
from gslbdns.exclusive.leader import Leader
from gslbdns.exclusive.lease import AnswerLease
from gslbdns.exclusive.membership import awaited_founders
from gslbdns.exclusive.quorum import Poll
from gslbdns.exclusive.voter import Voter
from gslbdns.fleet.state import Fleet
from gslbdns.fleet.timing import SETTLE
from gslbdns.model.decision import Decision
from gslbdns.model.exclusive import Assignment, Assignments, ElectionStatus, Promotion, Voting
from gslbdns.model.keys import VOTING, EntryKey, PromotionKey
from gslbdns.model.names import name_and_ancestors

REVISE_SECONDS = 0.2
"""The least time between two passes of the leader over every exclusive host."""


class Elections:
    """It does nothing unless some replica has an exclusive host, or has one in its store."""

    def __init__(self, fleet: Fleet, unix_time: Callable[[], float]) -> None:
        self.voter = Voter(fleet)
        self.has_store = False
        self.is_running = False
        self.has_lease = False
        self.assigned: dict[str, Assignment] = {}
        """From the latest committed state. Until one is seen, from the latest accepted one."""
        self._fleet = fleet
        self._unix_time = unix_time
        self._lease = AnswerLease(fleet)
        self._leader = Leader(fleet)
        self._assigner = Assigner(fleet)
        self._state: Assignments | None = None
        self._is_committed = False
        self._undecided: set[str] = set()
        """The hosts whose answers do not yet follow `assigned`."""
        self._lease_given = -math.inf
        self._revise_at = -math.inf
        self._heartbeats = -1
        self._zones: int | None = None
        """How many zones have an exclusive host. None after those hosts have changed."""

    @property
    def awaits_lease(self) -> bool:
        return bool(self._assigner.decisions) and not self.has_lease

    @property
    def _has_hosts(self) -> bool:
        stored = None if self._state else self.voter.record and self.voter.record.accepted
        return bool(self._assigner.decisions or self.assigned or (stored and stored.hosts))

    def before_heads(self) -> None:
        if self.is_running:
            self._lease.note_next_head()

    def observe(self, changed: Iterable[tuple[str, EntryKey]]) -> None:
        for tag, key in changed:
            if isinstance(key, PromotionKey):
                entry, at = self._fleet.entries_of(tag).get(key), (tag, key.namespace, key.name)
                self._assigner.promotions.pop(at, None)
                if isinstance(entry, Promotion):
                    self._assigner.promotions[at] = entry

    def follow(self) -> set[str]:
        """Take in the votes and grants. Returns the hosts that must be decided again."""
        fleet = self._fleet
        if fleet.heartbeats != self._heartbeats:
            self._heartbeats = fleet.heartbeats
            self.is_running = self._has_hosts or any(
                each.voting.has_hosts for each in Poll(fleet).participants if each.is_heard
            )
        if not self.is_running:
            self.has_lease = False
            return set()
        poll = Poll(fleet)
        changed = self._adopt(poll)
        if self._state and self._is_committed:
            self._lease.renew(self._state)
        self._undecided |= changed
        had_lease, self.has_lease = self.has_lease, self._lease.ends > fleet.now
        return changed | self._assigner.decisions.keys() if had_lease != self.has_lease else changed

    def note_decision(
        self, host: str, before: Decision | None, decision: Decision | None, *, is_ready: bool
    ) -> None:
        assigner = self._assigner
        self._undecided.discard(host)
        if decision is not None and decision.claim.policy.exclusive:
            if host not in assigner.decisions:
                self._zones = None
            assigner.decisions[host], self.is_running = decision, True
            if is_ready and before is not None and before.serving:
                assigner.last_answered[host] = before.serving, before.answer.ttl
        elif assigner.decisions.pop(host, None):
            self._zones = None
            assigner.last_answered.pop(host, None)

    def note_failure(self, host: str) -> bool:
        """Returns whether the host is exclusive, and so must not keep its last answer."""
        self._undecided.discard(host)
        return host in self.assigned or host in self._assigner.decisions

    def lead(self, *, is_ready: bool) -> None:
        if not self.is_running:
            return
        fleet, leader, poll = self._fleet, self._leader, Poll(self._fleet)
        record, committed = self.voter.record, self._state if self._is_committed else None
        if committed and record and record.accepted and record.accepted.stamp >= committed.stamp:
            committed = None
        fitness = leader.fitness(poll, self._count_zones(), is_ready=is_ready)
        voting = Voting(
            record, fleet.peers, fitness, self._has_hosts, committed, self.voter.is_stale
        )
        if voting != fleet.own_entry(VOTING):
            fleet.publish(VOTING, voting)
        promotions = self._assigner.applicable(self.assigned, self._unix_time())
        force = any(tag == fleet.tag and each.force and each.operator for tag, each in promotions)
        leader.step(
            poll, self._revise if is_ready else lambda state: state, force=force and is_ready
        )

    def take_lease(self) -> float | None:
        """A longer lease for the workers, once their answers follow the state that it rests on."""
        if self._undecided or self._lease.ends == self._lease_given:
            return None
        self._lease_given = self._lease.ends
        return self._lease_given

    def next_due(self) -> float:
        is_waiting = any(each.pending and not each.in_doubt for each in self.assigned.values())
        due = self._fleet.now + REVISE_SECONDS if is_waiting else math.inf
        return min(due, self._lease.ends) if self.has_lease else due

    def status(self) -> ElectionStatus:
        fleet, poll, state = self._fleet, Poll(self._fleet), self._state
        stores = sorted({*state.voters, *state.former_voters}) if state else []
        return ElectionStatus(
            voters=tuple(dict.fromkeys(tag for tag, _ in stores)),
            unheard=tuple(tag for tag, store_id in stores if (tag, store_id) not in poll.heard)
            if state
            else tuple(awaited_founders(fleet, poll)),
            lease_ends=None
            if self._lease.ends == -math.inf
            else fleet.wall + self._lease.ends - fleet.now,
            has_lease=self.has_lease,
            is_full=len(self.assigned) >= MAX_HOSTS,
            hosts=tuple(self._assigner.decisions),
        )

    def _count_zones(self) -> int:
        if self._zones is None:
            names = {name for host in self._assigner.decisions for name in name_and_ancestors(host)}
            self._zones = sum(zone.name in names for zone in self._fleet.config.zones)
        return self._zones

    def _adopt(self, poll: Poll) -> set[str]:
        committed, known = poll.committed(), self._state
        if self._is_committed and known and not (committed and committed.stamp > known.stamp):
            return set()
        state = committed or poll.latest() or known
        if state is None or (committed is None and known and state.stamp <= known.stamp):
            return set()
        before = self.assigned
        self.assigned = after = {each.host: each for each in state.hosts}
        if committed:
            times, now = self._assigner.committed_at, self._fleet.now
            self._assigner.committed_at = {
                host: times.get(host, now) if before.get(host) == after[host] else now
                for host in after
            }
        self._state, self._is_committed = state, committed is not None
        return {
            host for host in before.keys() | after.keys() if before.get(host) != after.get(host)
        }

    def _revise(self, state: Assignments) -> Assignments:
        fleet, since, known = self._fleet, self._leader.quorum_since, self._state
        is_followed = known is not None and known.stamp == (state.term, state.version - 1)
        if not is_followed or self._undecided or fleet.now < self._revise_at:
            return state
        self._revise_at = fleet.now + REVISE_SECONDS - 0.01
        is_settled = since is not None and fleet.now - since >= SETTLE
        return self._assigner.revise(state, self._unix_time(), is_settled=is_settled)
