"""What each nameserver should answer, worked out from the documented rules and the steps so far.

It uses nothing of gslbdns, and never looks at what the replicas do.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from soak.ranks import Contact, Rank, Reply, rank
from soak.script import DETECTION, HOSTS, SITES, STALE_AFTER, Host, Name, Step

Answer = frozenset[str] | str
"""Addresses, or the name of an error."""


class Readiness(NamedTuple):
    """A cluster's pods, as they were read from its API at some step."""

    step: int
    unready: frozenset[Host]


class Evidence(NamedTuple):
    """About one host at one site."""

    contact: Contact
    ready: bool | None
    reply: Reply


@dataclass(frozen=True)
class View:
    """What one nameserver can know, by host and site."""

    evidence: dict[tuple[Host, str], Evidence]
    answering: bool = True


Views = dict[str, View]
_DEAD = View({}, answering=False)


class Model:
    def __init__(self) -> None:
        self.unready: dict[str, frozenset[Host]] = dict.fromkeys(SITES, frozenset())
        self.unrouted: dict[str, frozenset[Host]] = dict.fromkeys(SITES, frozenset())
        self.dead: set[str] = set()
        self.frozen: set[str] = set()
        self.dark: set[str] = set()
        """Sites whose whole ingress is silent."""
        self.no_api: set[str] = set()
        self.full: set[str] = set()
        self.cut: set[frozenset[str]] = set()
        self.views: Views = {}
        self._steps = 0
        self._synced: set[str] = set()
        # By nameserver, then by the site that it is about.
        self._live: dict[str, dict[str, Readiness]] = {site: {} for site in SITES}
        self._restored: dict[str, dict[str, Readiness]] = {site: {} for site in SITES}
        self._saved: dict[str, dict[str, Readiness]] = {site: {} for site in SITES}
        self._settle()

    def take(self, step: Step) -> list[Views]:
        """Returns the states that the fleet passes through: before, on the way, and after."""
        states, site = [self.views], step.site
        members = {
            "kill": [self.dead],
            "lose": [self.dead, self.dark],
            "freeze": [self.frozen],
            "stop-api": [self.no_api],
            "fill-disk": [self.full],
        }
        for group in members.get(step.action, ()):
            group.add(site)
        former = {
            "start": self.dead,
            "restore-ingress": self.dark,
            "thaw": self.frozen,
            "start-api": self.no_api,
            "free-disk": self.full,
        }
        former.get(step.action, set()).discard(site)
        match step.action:
            case "flip-pods":
                self.unready[site] ^= step.hosts
            case "flip-routes":
                self.unrouted[site] ^= step.hosts
            case "cut" | "mend":
                self.cut ^= {frozenset((site, step.peer))}
            case "corrupt":
                self._saved[site] = {}
            case "start":
                self._synced.discard(site)
                self._live[site], self._restored[site] = {}, self._saved[site]
                states.append(self._settle(unread=site))
            case "thaw":
                # Until it has caught up with its API, its last known readiness stands.
                states.append(self._settle(unread=site))
        return [*states, self._settle()]

    def detection(self, step: Step) -> float:
        all_hear = self._reach(step.site) == SITES.keys()
        if step.action == "lose" and (self.cut or step.site not in self._synced):
            # Probes may be holding the site up already, and two of them must time out.
            return DETECTION["lose"] + 1
        # Pods take as long as routes where probes have a say in their site's health.
        if step.action == "flip-pods" and (not all_hear or any(h.probed for h in step.hosts)):
            return DETECTION["flip-routes"]
        if step.action == "stop-api" and self._hides_a_dead_route(step.site):
            return STALE_AFTER + DETECTION["flip-routes"]
        return DETECTION[step.action]

    def _hides_a_dead_route(self, site: str) -> bool:
        """Whether a site gives 503 for a ready host that is probed only once it is stale."""
        hidden = self.unrouted[site] - self.unready[site]
        return site in self._synced - self.dead - self.dark and any(
            not host.probed for host in hidden
        )

    def _reply(self, host: Host, site: str) -> Reply:
        if site in self.dark:
            return "timeout"
        return "503" if host in self.unready[site] | self.unrouted[site] else "200"

    def _reach(self, site: str) -> set[str]:
        """The replicas that one hears, itself included. Reports are relayed."""
        running = SITES.keys() - self.dead - self.frozen
        found = {site} & running
        for _ in SITES:
            found |= {b for a in found for b in running if frozenset((a, b)) not in self.cut}
        return found

    def _settle(self, unread: str = "") -> Views:
        self._steps += 1
        running = SITES.keys() - self.dead - self.frozen
        current = running - self.no_api - {unread}
        for site in current:
            self._synced.add(site)
            self._live[site][site] = Readiness(self._steps, self.unready[site])
        for server in running:
            offered = [pair for other in self._reach(server) for pair in self._live[other].items()]
            self._live[server] = dict(sorted(offered, key=lambda pair: pair[1].step))
            if server not in self.full:
                self._saved[server] = self._restored[server] | self._live[server]
        self.views = {server: self._view(server, current) for server in SITES}
        return self.views

    def _view(self, server: str, current: set[str]) -> View:
        if server in self.dead:
            return _DEAD
        if server in self.frozen:
            return View(self.views[server].evidence, answering=False)
        known, reach = self._restored[server] | self._live[server], self._reach(server)
        evidence = {}
        for host, site in product(HOSTS, SITES):
            contact = self._contact(site, current) if site in reach else "lost"
            ready = host not in known[site].unready if site in known else None
            evidence[host, site] = Evidence(contact, ready, self._reply(host, site))
        return View(evidence)

    def _contact(self, site: str, current: set[str]) -> Contact:
        if site in current:
            return "current"
        # A replica that is killed stays dead for long enough to be lost.
        return "stale" if site in self._synced else "restarted"


def right_answers(views: Iterable[View], host: Name) -> set[Answer]:
    """Of a nameserver on its way through these views. Each signal may be as in any of them."""
    views = list(views)
    answers: set[Answer] = set() if all(view.answering for view in views) else {"SERVFAIL"}
    views = [view for view in views if view.evidence]
    if not isinstance(host, Host):
        for view in views:
            knows_a_host = any(each.ready is not None for each in view.evidence.values())
            answers.add(frozenset() if knows_a_host else "SERVFAIL")
    elif views:
        possible = (_ranks(host, [view.evidence[host, s] for view in views]) for s in host.order)
        for ranks in product(*possible):
            best = min(*ranks, Rank.DOWN)
            sites = [site for site, each in zip(host.order, ranks, strict=True) if each == best]
            answers.update(_strategy(host, sites))
    return answers


def _ranks(host: Host, evidence: list[Evidence]) -> set[Rank]:
    contacts, readiness, replies = map(set, zip(*evidence, strict=True))
    if (evidence[0].contact, evidence[-1].contact) == ("current", "lost"):
        contacts.add("stale")  # A cluster is silent before it is lost.
    return {rank(host.probed, *each) for each in product(contacts, readiness, replies)}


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
