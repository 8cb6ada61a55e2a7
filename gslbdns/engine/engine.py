"""Ties the parts together, and recomputes only the hosts that a change touches."""

from collections.abc import Collection, Iterable, Mapping

from msgspec import Raw

from gslbdns.config.schema import Config
from gslbdns.engine.agenda import Agenda
from gslbdns.engine.agreement import Digest, agree
from gslbdns.engine.drains import Drains
from gslbdns.engine.effects import Effects
from gslbdns.engine.holds import Holds
from gslbdns.engine.judge import judge, judge_again
from gslbdns.engine.ledger import Ledger
from gslbdns.engine.snapshot import Kept, SavedCluster, Snapshot, entries_of
from gslbdns.engine.voting import Voting
from gslbdns.engine.zones import Zones
from gslbdns.fleet.mesh import Mesh
from gslbdns.fleet.protocol import Link
from gslbdns.fleet.report import Origin
from gslbdns.fleet.state import Fleet, News
from gslbdns.fleet.timing import ARRIVAL, LOST, SILENT, START
from gslbdns.model.answer import Answer, Node, TableState, TableUpdate
from gslbdns.model.decision import Decision
from gslbdns.model.entries import Drain, Glue, Lift
from gslbdns.model.objects import SourceState
from gslbdns.model.probe import Outcome, Probe
from gslbdns.model.report import Entry
from gslbdns.policy.claims import winner

HOSTS_PER_STEP = 200
"""Keeps a step to tens of milliseconds, as heartbeats wait for it."""
SAVED_STATE_LASTS = 86400
UNKNOWN = Node(Answer(0, servfail=True))
_TIDY_EVERY = 3600


class Engine:
    """`now` is any monotonic clock in seconds, and `wall` is Unix time.

    Call `step` after any input, and ten times a second regardless.
    """

    def __init__(self, config: Config, boot: str, now: float) -> None:
        self.fleet = Fleet(config, boot, now)
        self.mesh = Mesh(self.fleet)
        self.ledger = Ledger(self.fleet)
        self.voting = Voting(self.fleet, config.probes)
        self.source = SourceState()
        """Set `synced` only once every entry of the source has been published."""
        self.decisions: dict[str, Decision] = {}
        self.nodes: dict[str, Node] = {}
        self.ready = False
        self.complete = False
        """Every cluster's names are known, so any other does not exist."""
        self._drains = Drains(self.fleet, self.ledger)
        self._holds = Holds(self.fleet, self.ledger)
        self._started = self._tidied = now
        self._saved: dict[str, SavedCluster[Raw]] = {}
        self._dirty = Agenda()
        self._unprobed: set[str] = set()
        self._state = TableState()
        self._digest = Digest()
        self._source_glue: Entry | None = None
        self.configure(config)

    # Inputs.

    def configure(self, config: Config) -> None:
        self.config = config
        self._polled = config.k8gb.peers.keys() if config.k8gb else frozenset[str]()
        self.fleet.configure(config)
        self.voting.config = config.probes
        self.zones = Zones(config, self.fleet)
        self._glue_changed = True
        self._publish_glue()
        self._dirty.sweep(self.nodes)
        for cluster in self.fleet.clusters.values():
            self._dirty.sweep(_names(cluster.word))

    def publish(self, entries: Mapping[str, Entry | None]) -> None:
        """This cluster's entries have changed."""
        for key, entry in entries.items():
            if key.startswith(("drain/", "lift/")):
                self._drains.observe(key, entry if isinstance(entry, Drain | Lift) else None)
            elif key == "glue/":
                self._source_glue = entry
                self._publish_glue()
            else:
                self.fleet.publish(key, entry)

    def guard_api(self, addresses: Collection[str]) -> None:
        """Name the addresses of this cluster's own API, which are not to be probed."""
        if frozenset(addresses) != self.voting.api_addresses:
            self.voting.api_addresses = frozenset(addresses)
            self._dirty.sweep(self.voting.hosts())

    def receive(self, link: Link, frame: bytes, now: float) -> bool:
        """Returns whether to step at once. Raises ProtocolError."""
        self.fleet.tell_time(now)
        return link.receive(frame)

    def probed(self, probe: Probe, outcome: Outcome, now: float) -> bool:
        """Returns whether to step at once."""
        self.fleet.tell_time(now)
        return self.voting.record(probe, outcome)

    def restore(self, saved: Snapshot[Raw], wall: float) -> None:
        """Drains and holds count at once, as they merge safely with whatever peers know. The
        reports wait to see whether live ones turn up, and are never passed on."""
        self._saved = dict(saved.clusters)
        self.ledger.wall = wall
        self.ledger.merge(saved.ledger)
        self._drains.seen.update(saved.drain_objects)

    # Outputs.

    def glue(self, cluster: str) -> tuple[str, ...]:
        return self.zones.glue(cluster)

    def agreement(self, host: str | None = None) -> dict[Origin, bool | None]:
        """Whether each other replica gave our answer, for a host or for all, at its last
        heartbeat. None for one that is not heard or not ready."""
        fleet = self.fleet
        return {
            report.origin: agree(fleet.answers, report.head.answers, host)
            if report.silence(fleet.now) < SILENT
            else None
            for report in fleet.reports()
            if report.source == "live" and report is not fleet.own
        }

    def snapshot(self) -> Snapshot[Kept]:
        clusters = {
            tag: SavedCluster(
                self.ledger.wall - (self.fleet.now - cluster.speaker.fresh_at),
                tuple(entry for entry in cluster.word.values() if isinstance(entry, Kept)),
            )
            for tag, cluster in self.fleet.clusters.items()
            if cluster.speaker is not None
        }
        ledger, seen = tuple(self.ledger.entries()), tuple(sorted(self._drains.seen))
        return Snapshot(self.fleet.tag, clusters, ledger, seen)

    def step(self, now: float, wall: float) -> Effects:
        self.fleet.tell_time(now)
        self.ledger.wall = wall
        effects = Effects()
        nodes: dict[str, Node | None] = {}
        self._tend_saved_state()
        self.voting.review_stall()
        self.fleet.answering = self.voting.ingresses.answering()
        source = self.source
        trusted = source.synced and not source.stale and not self.fleet.catching_up
        informed = self._informed
        self._drains.step(trusted=trusted, whole=not source.partial, informed=informed)
        self._absorb(self.fleet.refresh(source), effects)
        self._dirty.sweep(self._holds.take_due())

        drains = [
            drain for _, drain in sorted(self.ledger.drains.items()) if drain.state == "active"
        ]
        # Each report that is on its way would have every host decided once more.
        waiting = bool(self._arriving())
        for name, in_full in () if waiting else self._dirty.take(HOSTS_PER_STEP).items():
            try:
                if in_full:
                    self._evaluate(name, drains, effects)
                else:
                    self._withdraw(name, effects)
                nodes.update(self.zones.nodes(name, self.decisions.get(name)))
            except Exception as error:
                # Every replica holds the same reports, so a crash here would end them all.
                effects.failures[name] = error
                nodes[name] = self.nodes.get(name, UNKNOWN)
        if self._glue_changed:
            self._glue_changed = False
            nodes.update(self.zones.nameserver_nodes())
        effects.table = self._update_table(nodes, waiting)
        self.fleet.answers = bytes(self._digest) if self.ready else b""
        if self._informed and not informed:
            self._dirty.sweep(sorted(self.ledger.holds))

        # The votes and holds that this step has made go out with it.
        if self.fleet.has_unpublished:
            self._absorb(self.fleet.refresh(source), effects)
        self.mesh.route()
        effects.start, effects.stop = self.voting.take_orders()
        effects.busy = bool(self._dirty) and not waiting
        return effects

    @property
    def _starting(self) -> bool:
        return not self.ready and self.fleet.now - self._started < ARRIVAL

    @property
    def _informed(self) -> bool:
        return self.complete and self.ready

    # What a change touches.

    def _absorb(self, news: News, effects: Effects) -> None:
        effects.entries |= news.entries
        effects.contacts |= news.contacts
        keys = sorted({key for _, key in news.entries})
        self._glue_changed |= "glue/" in keys
        self._dirty.sweep(_names(keys))
        self._dirty.add(_names(keys, "host/"))
        # A new replica must have been through these too before it answers.
        touch = self._dirty.add if self._starting else self._dirty.sweep
        for tag in sorted(news.contacts | news.staleness):
            lost = self.ready and self.fleet.contact(tag) == "lost"
            (self._dirty.hurry if lost else touch)(_names(self.fleet.word(tag), "host/"))
        if news.contacts:
            self.voting.review_isolation()
            self._dirty.sweep(sorted(self._holds.watched()))
            self._drains.recheck()
        self.ledger.merge(news.shared)
        for entry in self.ledger.take_changed():
            if entry.host:
                self._dirty.add([entry.host])
            else:
                touch(self.decisions)

    def _evaluate(self, host: str, drains: list[Drain], effects: Effects) -> None:
        before = self.decisions.get(host)
        served = self.zones.serves(host)
        claims = self.fleet.claims(host) if served else {}
        decision = None
        # k8gb peers are asked only about our hosts, so their replies alone keep none alive.
        if ours := {tag: claim for tag, claim in claims.items() if tag not in self._polled}:
            won = winner(ours)
            holds = self._holds.in_force(host, claims[won].policy)
            decision = judge(self.fleet, claims, won, drains, holds, before)
        self.voting.plan(host, decision, claims)
        if not self.ready:
            self._unprobed.discard(host)
            if decision and any(v.state.health == "ProbePending" for v in decision.sites):
                self._unprobed.add(host)
        self._holds.review(host, decision, complete=served and self._informed)
        self._keep(host, before, decision, effects)

    def _withdraw(self, host: str, effects: Effects) -> None:
        """A short cut to a lost cluster's new answers. The host is still evaluated in its turn."""
        if before := self.decisions.get(host):
            decision = judge_again(self.fleet, before)
            self._holds.review(host, decision, complete=False)
            self._keep(host, before, decision, effects)

    def _keep(
        self, host: str, before: Decision | None, decision: Decision | None, effects: Effects
    ) -> None:
        if decision == before:
            return
        effects.decisions.append((before, decision))
        if not (before and decision and before.answer == decision.answer):
            for each in filter(None, (before, decision)):
                self._digest.toggle(host, each.answer)
        if decision is None:
            del self.decisions[host]
        else:
            self.decisions[host] = decision

    # The table.

    def _update_table(self, nodes: dict[str, Node | None], waiting: bool) -> TableUpdate | None:
        nodes = {name: node for name, node in nodes.items() if self.nodes.get(name) != node}
        for name, node in nodes.items():
            if self.config.k8gb and name.startswith("*.") and not (node and name in self.nodes):
                self._dirty.sweep(self.decisions)  # It covers their `localtargets-` names, or did.
            if node is None:
                del self.nodes[name]
            else:
                self.nodes[name] = node
        # Neither flag is raised, nor a zone added, while names are still on their way in.
        known = all(cluster.known for cluster in self.fleet.clusters.values())
        same_zones = self.zones.zones == self._state.zones
        self.complete = known and (not self._dirty or (self.complete and same_zones))
        self.ready = self.ready or (not waiting and self._may_answer())
        state = TableState(self.zones.zones, self.ready, self.complete)
        if state == self._state:
            return TableUpdate(nodes) if nodes else None
        self._state = state
        return TableUpdate(nodes, state)

    def _may_answer(self) -> bool:
        clusters = self.fleet.clusters.values()
        if any(map(self._is_being_asked, self._polled)):
            return False
        if self.fleet.now - self._started >= START:
            # Votes may never leave the agenda empty, but every claim must have been read.
            return (
                self._dirty.only_sweeping
                and not self._saved
                and any(c.speaker and c.speaker.source != "polled" for c in clusters)
            )
        return (
            self.source.synced
            and not self._dirty
            and not self._unprobed
            and all(c.speaker and c.speaker.source != "saved" for c in clusters)
            and all(cluster.contact == "heard" for cluster in clusters)
            and (not self._saved or all(c.known or c.understudy for c in clusters))
        )

    def _is_being_asked(self, tag: str) -> bool:
        """A k8gb peer is answering, and has yet to speak of some host."""
        word = self.fleet.word(tag)
        heard = self.fleet.contact(tag) == "heard"
        return heard and any(f"host/{host}" not in word for host in self.decisions)

    def _publish_glue(self) -> None:
        addresses = self.config.nameserver.addresses
        self.fleet.publish("glue/", Glue(addresses) if addresses else self._source_glue)

    def _arriving(self) -> set[str]:
        """The clusters that a new replica still waits for."""
        return self.mesh.expected() if self._starting else set()

    def _restore_some(self) -> None:
        for tag in sorted(self._saved.keys() - self._arriving()):
            saved, cluster = self._saved.pop(tag), self.fleet.clusters.get(tag)
            age = max(self.ledger.wall - saved.confirmed, 0.0)
            if cluster and not cluster.known and age < SAVED_STATE_LASTS:
                self.fleet.restore(tag, entries_of(saved), age)
                if len(saved.entries) > HOSTS_PER_STEP:
                    return

    def _tend_saved_state(self) -> None:
        now = self.fleet.now
        # Early enough that a saved site is probed by the time that it may be answered.
        if self._saved and now - self._started >= START - (LOST - SILENT):
            self._restore_some()
        self.fleet.expire_saved(SAVED_STATE_LASTS)
        if now - self._tidied >= _TIDY_EVERY:
            self._tidied = now
            self.ledger.forget_old()


def _names(keys: Iterable[str], *kinds: str) -> list[str]:
    """The names that these entries bear on."""
    kinds = kinds or ("host/", "votes/", "records/")
    return [key.partition("/")[2] for key in keys if key.startswith(kinds)]
