"""Wins a term, and then proposes each next state once the last is committed."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from gslbdns.exclusive.membership import awaited_founders, next_voters, one_for_each_cluster
from gslbdns.exclusive.quorum import Poll, is_quorum
from gslbdns.fleet.state import Fleet
from gslbdns.model.exclusive import Assignments, Proposal, Term
from gslbdns.model.keys import PROPOSAL

CAMPAIGN_SECONDS = 1.0
"""The least time between two campaigns of one replica."""

Revise = Callable[[Assignments], Assignments]
"""Takes the committed state under its next version, and returns it with any changes of hosts."""


class Leader:
    def __init__(self, fleet: Fleet) -> None:
        self.quorum_since: float | None = None
        """Since when this replica has heard enough stores to commit, or to found the voters."""
        self._fleet = fleet
        self._proposal: Proposal | None = None
        self._forced = False
        self._last_term = Term()
        self._campaigned_at = -math.inf

    def fitness(self, poll: Poll, zones: int, *, is_ready: bool) -> tuple[int, ...]:
        """A replica can choose a site only for the hosts that it serves and has decided.

        `zones` is the number of its zones that have an exclusive host.
        """
        fleet, latest = self._fleet, poll.latest()
        if not (is_quorum(latest, poll.heard) if latest else not awaited_founders(fleet, poll)):
            self.quorum_since = None
        elif (
            self.quorum_since is None
            or self.quorum_since < fleet.resumed_at
            or fleet.is_reconnecting
        ):
            self.quorum_since = fleet.now
        if self.quorum_since is None or fleet.is_clone:
            return ()
        return int(is_ready), zones, int(not fleet.leaving)

    def step(self, poll: Poll, revise: Revise, *, force: bool) -> None:
        """`force`: the operator confirms that the clusters which are not heard are stopped."""
        fleet, proposal = self._fleet, self._proposal
        force &= self.quorum_since is None and bool(poll.heard) and not fleet.is_clone
        if proposal and poll.highest_term > proposal.term:
            proposal = None
        if force and not (proposal and self._forced):
            proposal = self._campaign(poll, forced=True) or proposal
        elif proposal is None:
            proposal = self._campaign(poll, forced=False) if self._should_lead(poll) else None
        elif proposal.assignments is None:
            proposal = replace(proposal, assignments=self._first_state(poll, proposal.term, force))
        elif is_quorum(proposal.assignments, poll.holding(proposal.assignments)):
            self._forced = False
            proposal = replace(proposal, assignments=_next(proposal.assignments, poll, revise))
        if proposal is not self._proposal and proposal != self._proposal:
            self._proposal = proposal
            fleet.publish(PROPOSAL, proposal)

    def _should_lead(self, poll: Poll) -> bool:
        """The leader stays while none is fitter. Otherwise the fittest, least boot id campaigns."""
        heard = {each.boot: each.voting.fitness for each in poll.participants if each.is_heard}
        best, own = max(heard.values(), default=()), self._fleet.own.origin.boot
        leader = poll.highest_term.leader
        if not best or (leader != own and heard.get(leader) == best):
            return False
        return min(boot for boot in heard if heard[boot] == best) == own or leader == own

    def _campaign(self, poll: Poll, *, forced: bool) -> Proposal | None:
        fleet, last = self._fleet, max(poll.highest_term, self._last_term)
        if fleet.now - self._campaigned_at < CAMPAIGN_SECONDS:
            return None
        self._campaigned_at, self._forced = fleet.now, forced
        if forced or not last.generation:
            generation = max(last.generation + 1, int(fleet.wall) * forced)
            last = Term(generation, -round(fleet.wall, 3))
        self._last_term = replace(last, number=last.number + 1, leader=fleet.own.origin.boot)
        return Proposal(self._last_term)

    def _first_state(self, poll: Poll, term: Term, force: bool) -> Assignments | None:
        """The latest accepted state under the new term, once enough stores have promised."""
        promised, latest = poll.promised(term), poll.latest(term)
        if latest and is_quorum(latest, promised):
            self._forced = False
            return replace(latest, term=term, version=latest.version + 1)
        is_first = poll.latest() is None and not awaited_founders(self._fleet, poll)
        if not (is_first or (force and self._forced)) or not promised.issuperset(poll.heard):
            return None
        state = latest or Assignments(term, 0, ())
        version = state.version + 1
        # The stopped clusters may have committed promotions that are unknown here.
        hosts = tuple(
            replace(
                each,
                version=version,
                cached_ttl=max(each.ttl, each.cached_ttl),
                pending=True,
                in_doubt=True,
            )
            for each in state.hosts
        )
        voters = one_for_each_cluster(poll.heard)
        return Assignments(term, version, voters, (), hosts, state.retired_epoch)


def _next(committed: Assignments, poll: Poll, revise: Revise) -> Assignments:
    same = replace(committed, version=committed.version + 1)
    if committed.former_voters:
        return replace(same, former_voters=())
    if (revised := revise(same)) is not same:
        return revised
    if (voters := next_voters(committed, poll)) != committed.voters:
        return replace(same, voters=voters, former_voters=committed.voters)
    return committed
