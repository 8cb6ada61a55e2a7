"""What each nameserver can know, worked out from the documented rules and the steps so far.

It uses nothing of gslbdns, and never looks at what the replicas do.
"""

from dataclasses import replace
from itertools import product
from typing import NamedTuple, cast

from soak.answers import Evidence, View, Views
from soak.drains import Drains
from soak.ranks import Contact, Reply
from soak.script import (
    DETECTION,
    HOSTS,
    LOSSES,
    REPLICAS,
    SITES,
    STALE_AFTER,
    Host,
    Step,
    replicas_of,
)

NEW_LEADER = 12
"""Seconds until a cluster surely has a leader again: the Lease's length, and one renewal."""


class Readiness(NamedTuple):
    """A cluster's pods, as they were read from its API at some step."""

    step: int
    unready: frozenset[Host]


class Model:
    def __init__(self) -> None:
        self.unready: dict[str, frozenset[Host]] = dict.fromkeys(SITES, frozenset())
        self.unrouted: dict[str, frozenset[Host]] = dict.fromkeys(SITES, frozenset())
        self.dead: set[str] = set()
        """Replicas. The other sets hold sites."""
        self.frozen: set[str] = set()
        self.dark: dict[str, Reply] = {}
        """Sites whose whole ingress is gone, and what a request to them gets."""
        self.no_api: set[str] = set()
        self.full: set[str] = set()
        self.cut: set[frozenset[str]] = set()
        self.drains = Drains()
        self.views: Views = {}
        self._steps = 0
        self._seconds = 0.0
        """The least time that the steps so far can have taken."""
        self._leader_from = dict.fromkeys(SITES, 0.0)
        self._synced: set[str] = set()
        """Clusters that have read their API since they last had no replica."""
        self._have_read: set[str] = set()
        """Replicas that have read it since they started."""
        # By cluster, since siblings always hear each other, then by the site that it is about.
        self._live: dict[str, dict[str, Readiness]] = {site: {} for site in SITES}
        # These two are by replica.
        self._restored: dict[str, dict[str, Readiness]] = {name: {} for name in REPLICAS}
        self._saved: dict[str, dict[str, Readiness]] = {name: {} for name in REPLICAS}
        self._settle()

    @property
    def running(self) -> set[str]:
        """Replicas."""
        return REPLICAS.keys() - self.dead - replicas_of(*self.frozen)

    @property
    def running_sites(self) -> set[str]:
        return {REPLICAS[replica] for replica in self.running}

    def take(self, step: Step) -> list[Views]:
        """Returns the states that the fleet passes through: before, on the way, and after."""
        states = [self.views]
        self._change_surroundings(step)
        self._change_replicas(step)
        if step.action in ("start", "thaw"):
            # Until it has caught up with its API, its last known readiness stands.
            states.append(self._settle(unread=step.site))
        if step.action in ("start", "kill-replica", "replace", "thaw", "start-api"):
            self._leader_from[step.site] = self._seconds + NEW_LEADER
        self._seconds += DETECTION[step.action]
        return [*states, self._settle()]

    def detection(self, step: Step) -> float:
        all_hear = self._reach(step.site) == SITES.keys()
        if step.action in LOSSES and (self.cut or step.site not in self._synced):
            # Probes may be holding the site up already, and two of them must time out.
            return DETECTION[step.action] + 1
        # Pods take as long as routes where probes have a say in their site's health.
        if step.action == "flip-pods" and (not all_hear or any(h.probed for h in step.hosts)):
            return DETECTION["flip-routes"]
        if step.action == "stop-api" and self._hides_a_dead_route(step.site):
            return STALE_AFTER + DETECTION["flip-routes"]
        return DETECTION[step.action]

    def _change_surroundings(self, step: Step) -> None:
        site = step.site
        match step.action:
            case "flip-pods":
                self.unready[site] ^= step.hosts
            case "flip-routes":
                self.unrouted[site] ^= step.hosts
            case "cut" | "mend":
                self.cut ^= {frozenset((site, step.peer))}
            case "stop-api" | "start-api":
                self.no_api ^= {site}
            case "fill-disk" | "free-disk":
                self.full ^= {site}
            case "lose" | "lose-behind-balancer":
                self.dark[site] = cast("Reply", step.status or "timeout")
            case "restore-ingress":
                del self.dark[site]
            case "drain" if step.drain:
                self.drains.make(step.drain)
            case "undrain" if step.drain:
                self.drains.lift(step.drain, site)

    def _change_replicas(self, step: Step) -> None:
        match step.action:
            case "kill" | "kill-replica" | "lose" | "lose-behind-balancer":
                self.dead |= step.replicas
            case "corrupt":
                self._lose_saved(step.replicas)
            case "start":
                self._synced.discard(step.site)
                self._live[step.site] = {}
                self._start(step.replicas)
            case "start-replica":
                self._start(step.replicas)
            case "replace":
                # The new pod hears the old one, and so lacks only its state directory.
                self._lose_saved(step.replicas)
                self._restored[step.replica] = {}
            case "freeze" | "thaw":
                self.frozen ^= {step.site}

    def _lose_saved(self, replicas: set[str]) -> None:
        for replica in replicas:
            self._saved[replica] = {}
            self.drains.lose_saved(replica)

    def _start(self, replicas: set[str]) -> None:
        self.dead -= replicas
        self._have_read -= replicas
        for replica in replicas:
            self._restored[replica] = self._saved[replica]
            self.drains.start(replica)

    def _hides_a_dead_route(self, site: str) -> bool:
        """Whether a site gives 503 for a ready host that is probed only once it is stale."""
        ready = (host for host in HOSTS if not host.probed and host not in self.unready[site])
        has_replica = site in self._synced and not replicas_of(site) <= self.dead
        return has_replica and any(self._reply(host, site) == "503" for host in ready)

    def _reply(self, host: Host, site: str) -> Reply:
        if site in self.dark:
            return self.dark[site]
        return "503" if host in self.unready[site] | self.unrouted[site] else "200"

    def _reach(self, site: str) -> set[str]:
        """The clusters that one hears, itself included. Reports are relayed."""
        running = self.running_sites
        found = {site} & running
        for _ in SITES:
            found |= {b for a in found for b in running if frozenset((a, b)) not in self.cut}
        return found

    def _settle(self, unread: str = "") -> Views:
        self._steps += 1
        running = self.running
        current = self.running_sites - self.no_api - {unread}
        for site in current:
            self._synced.add(site)
            self._live[site][site] = Readiness(self._steps, self.unready[site])
        for replica in running & replicas_of(*current):
            self._have_read.add(replica)
            self.drains.read_api(replica)
        for replica in running:
            site = REPLICAS[replica]
            reach = self._reach(site)
            offered = [pair for other in reach for pair in self._live[other].items()]
            self._live[site] = dict(sorted(offered, key=lambda pair: pair[1].step))
            self.drains.hear(replica, running & replicas_of(*reach))
            if site not in self.full:
                self._saved[replica] = self._restored[replica] | self._live[site]
                self.drains.save(replica)
            if site in current:
                has_leader = self._seconds >= self._leader_from[site]
                self.drains.write_ledger(replica, has_leader=has_leader)
        self.views = {replica: self._view(replica, current) for replica in REPLICAS}
        return self.views

    def _view(self, replica: str, current: set[str]) -> View:
        cluster = REPLICAS[replica]
        if replica in self.dead:
            return View(answering=False)
        if cluster in self.frozen:
            return replace(self.views[replica], answering=False)
        live, reach = self._live[cluster], self._reach(cluster)
        known, has_read = self._restored[replica] | live, replica in self._have_read
        # The hosts ConfigMap lists every site, and leaves its health to the liveness probe.
        stored = True if has_read else None
        evidence = {}
        for host, site in product(HOSTS, SITES):
            contact = self._contact(site, current) if site in reach else "lost"
            ready = host not in known[site].unready if site in known else stored
            evidence[host, site] = Evidence(contact, ready, self._reply(host, site))
        return View(
            evidence,
            drained={site: self.drains.drained(replica, site) for site in SITES},
            heard=frozenset(reach),
            voters=frozenset(reach & current),
            complete=has_read and live.keys() == SITES.keys(),
        )

    def _contact(self, site: str, current: set[str]) -> Contact:
        if site in current:
            return "current"
        # A cluster whose replicas are all killed stays so for long enough to be lost.
        return "stale" if site in self._synced else "restarted"
