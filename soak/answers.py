"""The answers that the documented rules allow, given what a nameserver can know."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from soak.ranks import Contact, Drained, Rank, Reply, after_drain, rank
from soak.script import SITES, EmptyNonTerminal, Host, Name, UnknownName

Answer = frozenset[str] | str
"""Addresses, or the name of an error."""
TRUNCATED = "a truncated reply"
MAJORITY = len(SITES) // 2 + 1


class Evidence(NamedTuple):
    """About one host at one site."""

    contact: Contact
    ready: bool | None
    reply: Reply


@dataclass(frozen=True)
class View:
    """What one nameserver can know."""

    evidence: dict[tuple[Host, str], Evidence] = field(default_factory=dict)
    """By host and site."""
    drained: dict[str, set[Drained]] = field(default_factory=dict)
    """By site. Several values where the steps do not settle what the nameserver has read."""
    heard: frozenset[str] = frozenset()
    """Clusters, its own included."""
    voters: frozenset[str] = frozenset()
    """Those of `heard` that can store a vote."""
    complete: bool = False
    """It has read its own API, and has each cluster's report from the fleet and not from a copy."""
    answering: bool = True


Views = dict[str, View]
"""By replica."""


def right_answers(views: Iterable[View], host: Name) -> set[Answer]:
    """Of a nameserver on its way through these views. Each signal may be as in any of them."""
    views = list(views)
    answers: set[Answer] = set() if all(view.answering for view in views) else {"SERVFAIL"}
    if answers and isinstance(host, UnknownName):
        answers.add(TRUNCATED)  # The queries that waited in a frozen socket exceed the budget.
    if not (views := [view for view in views if view.evidence]):
        return answers
    if isinstance(host, EmptyNonTerminal | UnknownName):
        return answers.union(*(_denials(view, host) for view in views))
    possible = [possible_ranks(views, host, site) for site in host.order]
    if host.strategy == "exclusive":
        # Which site is active, and when SERVFAIL must end, is for `soak.exclusive` to judge.
        leased = any(len(view.heard) >= MAJORITY for view in views)
        usable = (s for s, r in zip(host.order, possible, strict=True) if min(r) <= Rank.UNPROVEN)
        return {"SERVFAIL", *(frozenset([SITES[site]]) for site in usable if leased)}
    for ranks in product(*possible):
        best = min(*ranks, Rank.DOWN)
        sites = [site for site, each in zip(host.order, ranks, strict=True) if each == best]
        answers.update(_strategy(host, sites))
    return answers


def possible_ranks(views: Sequence[View], host: Host, site: str) -> set[Rank]:
    evidence = [view.evidence[host, site] for view in views]
    contacts, readiness, replies = map(set, zip(*evidence, strict=True))
    if (evidence[0].contact, evidence[-1].contact) == ("current", "lost"):
        contacts.add("stale")  # A cluster is silent before it is lost.
    health = {rank(host.probed, *each) for each in product(contacts, readiness, replies)}
    drains = {drained for view in views for drained in view.drained[site]}
    return {after_drain(*each) for each in product(health, drains)}


def _denials(view: View, name: Name) -> set[Answer]:
    known = [each.ready is not None for each in view.evidence.values()]
    if isinstance(name, EmptyNonTerminal):
        if not any(known):
            return {"SERVFAIL"}
        # A report that is missing may give the name records, which its NSEC must not deny.
        return {frozenset()} if view.complete else {frozenset(), "an NSEC that lists types"}
    if view.complete:
        return {"NXDOMAIN"}
    return {"NXDOMAIN", "SERVFAIL"} if all(known) else {"SERVFAIL"}


def _strategy(host: Host, sites: list[str]) -> Iterator[Answer]:
    if not sites:
        yield "SERVFAIL"
    elif host.strategy == "all":
        yield frozenset(SITES[site] for site in sites)
    elif host.strategy == "failover":
        yield frozenset([SITES[sites[0]]])
    else:
        weighty = [site for site in sites if site != host.order[-1]]
        yield from (frozenset([SITES[site]]) for site in weighty or sites)
