"""The rules for exclusive hosts that span replies: one site at a time, kept while it is healthy,
and answered whenever a majority has had the time to choose it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from soak.answers import MAJORITY, Answer, Views, possible_ranks
from soak.ranks import Rank
from soak.script import (
    EXCLUSIVE,
    EXCLUSIVE_TTL,
    PROMOTION,
    REPLICAS,
    SITES,
    Host,
    Step,
    replicas_of,
)

UNPROVEN_WAIT = 30
"""Seconds for which a majority keeps a site that nothing shows to be up or down."""
_SITE_OF: dict[Answer, str] = {frozenset([address]): site for site, address in SITES.items()}


class Due(NamedTuple):
    """From this time on, a nameserver must answer with one of these sites."""

    time: float
    sites: set[str]


@dataclass
class History:
    """Of one host, across all nameservers."""

    active: str = ""
    latest: dict[str, tuple[float, float]] = field(default_factory=dict)
    """By site: when the last query that got it was sent, and when the reply came."""
    unhealthy_until: dict[str, float] = field(default_factory=dict)
    """By site: the end of the last step in which some nameserver could think it unhealthy."""
    chosen_after: float = -math.inf
    """The active site was chosen no earlier than this."""


class ExclusiveHosts:
    """The first election must be over by `now`."""

    def __init__(self, views: Views, now: float) -> None:
        self.due_answers = self.changes = 0
        self._histories = {host: History() for host in EXCLUSIVE}
        self._due: dict[tuple[str, Host], Due] = {}
        self.expect(views, now - PROMOTION)

    def begin(self, step: Step, states: list[Views], now: float) -> None:
        """Withdraws what was due, where the step can start an election or end a lease."""
        for host, history in self._histories.items():
            for site, possible in _ranks(states, REPLICAS, host).items():
                if possible != {Rank.HEALTHY}:
                    history.unhealthy_until[site] = math.inf
                elif history.unhealthy_until.get(site) == math.inf:
                    history.unhealthy_until[site] = now
        for (server, host), due in list(self._due.items()):
            views, active = [state[server] for state in states], self._histories[host].active
            ranks = _ranks(states, replicas_of(*views[0].heard), host)
            majorities = {(view.heard, view.voters, view.answering) for view in views}
            if len(majorities) > 1 or server == step.replica:
                del self._due[server, host]
            elif due.time <= now and ranks.get(active) == {Rank.HEALTHY}:
                self._due[server, host] = Due(due.time, {active})
            elif any(len(each) > 1 for each in ranks.values()):
                del self._due[server, host]

    def expect(self, views: Views, settled: float) -> None:
        """Makes an answer due wherever a majority agrees, from `settled`, on a healthy site."""
        for (server, view), host in product(views.items(), EXCLUSIVE):
            if (server, host) in self._due or not view.answering or len(view.voters) < MAJORITY:
                continue
            ranks = _ranks([views], replicas_of(*view.heard), host)
            if any(len(each) > 1 for each in ranks.values()):
                continue
            if {Rank.HEALTHY} in ranks.values():
                wait = PROMOTION + UNPROVEN_WAIT * ({Rank.UNPROVEN} in ranks.values())
                # A lost cluster's site stays active while it passes the liveness probe.
                alive = (site for site in SITES if min(ranks[site]) <= Rank.LAST_RESORT)
                sites = {site for site in alive if view.drained[site] == {"no"}}
                self._due[server, host] = Due(settled + wait, sites)

    def broken_rule(self, server: str, host: Host, answer: Answer, sent: float, now: float) -> str:
        site, due = _SITE_OF.get(answer), self._due.get((server, host))
        if site and (rule := self._follow(self._histories[host], site, sent, now)):
            return rule
        if due and sent >= due.time:
            if site not in due.sites:
                return f"though a majority has had the time for {' or '.join(sorted(due.sites))}"
            self.due_answers += 1
        return ""

    def _follow(self, history: History, site: str, sent: float, now: float) -> str:
        rule, old = "", history.active
        newest = all(sent >= other_sent for other_sent, _ in history.latest.values())
        if newest and site != old:
            if old:
                self.changes += 1
                if history.unhealthy_until.get(old, -math.inf) <= history.chosen_after:
                    rule = f"though {old} was active and stayed healthy"
                history.chosen_after = history.latest[old][0] - PROMOTION
            history.active = site
        for other, (other_sent, other_came) in history.latest.items():
            # Each answer was made at some time between its query and its reply.
            if other != site and max(now - other_sent, other_came - sent) < EXCLUSIVE_TTL:
                rule = f"within a TTL of an answer with {other}"
        history.latest[site] = max((sent, now), history.latest.get(site, (sent, now)))
        return rule


def _ranks(states: list[Views], servers: Iterable[str], host: Host) -> dict[str, set[Rank]]:
    """By site: every rank that one of the servers can give it on the way through the states."""
    ranks: dict[str, set[Rank]] = {site: set() for site in SITES}
    for server, site in product(servers, SITES):
        if views := [state[server] for state in states if state[server].evidence]:
            ranks[site] |= possible_ranks(views, host, site)
    return ranks
