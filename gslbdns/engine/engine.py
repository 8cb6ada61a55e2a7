"""Ties the parts together, and recomputes only the hosts that a change touches."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from msgspec import Raw
from msgspec.structs import replace

from gslbdns.config.schema import Config
from gslbdns.engine.agenda import Agenda
from gslbdns.engine.agreement import agree
from gslbdns.engine.decisions import Decisions
from gslbdns.engine.drains import Drains
from gslbdns.engine.effects import Effects
from gslbdns.engine.holds import Holds
from gslbdns.engine.hosts import differ_only_in_counts
from gslbdns.engine.last_known import LastKnown
from gslbdns.engine.ledger import Ledger
from gslbdns.engine.snapshot import Kept, SavedCluster, Snapshot
from gslbdns.engine.startup import Startup
from gslbdns.engine.stored import Stored
from gslbdns.engine.zones import Zones
from gslbdns.fleet.cluster import VOTE_KEYS
from gslbdns.fleet.duplicates import Duplicates
from gslbdns.fleet.mesh import Mesh
from gslbdns.fleet.protocol import Link
from gslbdns.fleet.report import Origin
from gslbdns.fleet.state import Fleet, News
from gslbdns.health.voter import Voter
from gslbdns.model.answer import UNKNOWN_NODE, Node, TableState, TableUpdate
from gslbdns.model.entries import Claim, Drain, Glue, Hold, Incumbent, Lift
from gslbdns.model.evidence import Evidence
from gslbdns.model.keys import (
    GLUE,
    ClaimKey,
    DrainKey,
    EntryKey,
    LiftKey,
    LivenessKey,
    RecordsKey,
    VotesKey,
    parse_key,
)
from gslbdns.model.objects import SourceState
from gslbdns.model.probe import Outcome, Probe
from gslbdns.model.report import Entry

WORK_PER_STEP = 2000
"""Keeps a step to tens of milliseconds, as heartbeats wait for it. The unit is a host that takes
over the decision of one like it."""
HEAVY_WORK = 10
"""Of reading a host's entries, deciding one that is like no other, or reviewing its holds."""
TICK = 0.1
"""The longest time between steps while the replica starts, or liveness probes run."""
_TIDY_EVERY = 3600


class Engine:
    """`now` is any monotonic clock in seconds, and `wall` is Unix time.

    Call `step` after any input, and otherwise when the last step's effects say.
    """

    def __init__(self, config: Config, boot: str, now: float) -> None:
        self.fleet = fleet = Fleet(config, boot, now)
        self.mesh = Mesh(fleet)
        self.ledger = Ledger(fleet)
        self.voter = Voter(fleet, config.probes)
        self.duplicates = Duplicates(fleet)
        self.source = SourceState()
        """Set `synced` only once every entry of the source has been published."""
        self.nodes: dict[str, Node] = {}
        self.ready = False
        self.complete = False
        """Every cluster's names are known, so any other does not exist."""
        self._drains = Drains(fleet, self.ledger)
        self._holds = Holds(fleet, self.ledger)
        self._decisions = Decisions(fleet, self.voter, self._drains, self._holds)
        self.decisions = self._decisions.by_host
        self._stored = Stored(fleet)
        self._startup = Startup(fleet, self.mesh, self._stored, self.decisions)
        self._last_known = LastKnown(fleet, self.ledger.clock, self._stored)
        self._tidied = now
        self._heartbeats = -1
        self._ledger_revision = 0
        self._dirty = Agenda()
        self._state = TableState()
        self._source_glue: Entry | None = None
        self.configure(config)

    # Inputs.

    def configure(self, config: Config) -> None:
        self.config = config
        polled = config.k8gb.peers.keys() if config.k8gb else frozenset[str]()
        self._decisions.polled = self._startup.polled = polled
        self.fleet.configure(config)
        self.voter.configure(config.probes)
        self.zones = Zones(config, self.fleet)
        self._decisions.judge.forget()
        self._glue_changed = True
        self._publish_glue()
        self._dirty.reread(self.nodes)
        for cluster in self.fleet.clusters.values():
            self._dirty.reread(_names(cluster.entries))

    def publish(self, entries: Mapping[EntryKey, Entry | None]) -> bool:
        """This cluster's entries have changed. Returns whether to step at once."""
        can_wait = 0
        for key, entry in entries.items():
            if isinstance(key, DrainKey | LiftKey):
                self._drains.observe(key, entry if isinstance(entry, Drain | Lift) else None)
            elif key == GLUE:
                self._source_glue = entry
                self._publish_glue()
            elif not self._last_known.takes(key, entry):
                urgent = self._bears_on_answers(key, entry)
                self.fleet.publish(key, entry, urgent=urgent)
                can_wait += not urgent
        return can_wait < len(entries)

    def keep_drains(self, unreadable: Collection[DrainKey]) -> None:
        """Name the keys of the Drain objects that cannot be read, and so have no entry."""
        self._drains.unreadable = unreadable

    def guard_api(self, addresses: Collection[str]) -> None:
        """Name the addresses of this cluster's own API, which are not to be probed."""
        self.voter.guard_api(frozenset(addresses))

    def receive(self, link: Link, frame: bytes, now: float) -> bool:
        """Returns whether to step at once. Raises ProtocolError."""
        self.fleet.tell_time(now)
        return link.receive(frame)

    def probed(self, probe: Probe, outcome: Outcome, now: float) -> bool:
        """Returns whether to step at once."""
        self.fleet.tell_time(now)
        return self.voter.record(probe, outcome)

    def restore(self, saved: Snapshot[Raw], wall: float) -> None:
        """Take in saved state. Its reports wait to see whether live ones turn up."""
        self.fleet.wall = wall
        self._stored.saved = dict(saved.clusters)
        self._merge(saved.ledger, saved.drain_objects, saved.incumbents)

    def recall(
        self,
        ledger: Iterable[Drain | Hold],
        drain_objects: Iterable[str],
        incumbents: Iterable[Incumbent],
        clusters: Mapping[str, Callable[[], Iterable[Kept]]],
    ) -> None:
        """Take in the cluster's memory. A cluster's entries are loaded only where neither a live
        report nor saved state turns up."""
        self._stored.remembered = {**self._stored.remembered, **clusters}
        self._merge(ledger, drain_objects, incumbents)

    # Outputs.

    def glue(self, cluster: str) -> tuple[str, ...]:
        return self.zones.glue(cluster)

    def endpoints(self, host: str) -> Mapping[str, int]:
        """The ready endpoints of each of the host's sites."""
        return self._decisions.endpoints(host)

    def evidence(self, host: str) -> Mapping[str, Evidence]:
        """On each of the host's sites. It is built when asked for."""
        return self._decisions.evidence(host)

    def agreement(self, host: str | None = None) -> dict[Origin, bool | None]:
        """Whether each other replica gave our answer, for a host or for all, at its last
        heartbeat. None for one that is not heard or not ready."""
        fleet = self.fleet
        return {
            report.origin: agree(fleet.answers, report.head.answers, host)
            if report.contact(fleet.now) == "heard"
            else None
            for report in fleet.reports()
            if report.source == "live" and report is not fleet.own
        }

    def snapshot(self) -> Snapshot[Kept]:
        clusters = {
            tag: SavedCluster(
                self.fleet.wall - (self.fleet.now - cluster.active_report.fresh_at),
                tuple([entry for entry in cluster.entries.values() if isinstance(entry, Kept)]),
            )
            for tag, cluster in self.fleet.clusters.items()
            if cluster.active_report is not None
        }
        return replace(self.ledger_snapshot(), clusters=clusters)

    def ledger_snapshot(self) -> Snapshot[Kept]:
        """A snapshot without the clusters' entries."""
        return Snapshot(
            self.fleet.tag,
            ledger=tuple(self.ledger.entries()),
            drain_objects=tuple(sorted(map(str, self.ledger.drain_objects))),
            incumbents=tuple(entry for _, entry in sorted(self.fleet.incumbents.by_tag.items())),
        )

    def step(self, now: float, wall: float) -> Effects:
        fleet, effects = self.fleet, Effects()
        fleet.tell_time(now)
        fleet.wall = wall
        informed = self._informed
        self._startup.tend_stored()
        source = self._fill_gaps()
        self.voter.publish()
        self._absorb(fleet.refresh(source), effects)
        self._tend_ledger(source, effects)

        # Each report that is on its way would have every host decided once more.
        waiting = bool(self._startup.arriving())
        nodes = {} if waiting else self._decide_some(effects)
        if self._glue_changed:
            self._glue_changed = False
            nodes.update(self.zones.nameserver_nodes())
        effects.table = self._update_table(nodes, waiting)
        fleet.answers = bytes(self._decisions.digest) if self.ready else b""
        if self._informed and not informed:
            self._dirty.sweep(sorted(self.ledger.holds))

        # The votes and holds that this step has made go out with it.
        self.voter.publish()
        if fleet.has_unpublished:
            self._absorb(fleet.refresh(source), effects)
        self.mesh.route()
        self.voter.step()
        effects.start, effects.stop = self.voter.orders.take()
        effects.lasting |= bool(effects.decisions) or self._ledger_revision != self.ledger.revision
        self._ledger_revision = self.ledger.revision
        effects.busy = not waiting and (
            bool(self._dirty or self._holds.unreviewed) or self._drains.is_behind
        )
        effects.due = fleet.next_refresh()
        if self.voter.is_surveying or not (self.ready and source.synced):
            effects.due = min(effects.due, now + TICK)
        return effects

    @property
    def _informed(self) -> bool:
        return self.complete and self.ready

    # This cluster's report, and the ledger.

    def _bears_on_answers(self, key: EntryKey, entry: Entry | None) -> bool:
        last = self.fleet.own_entry(key)
        return not (
            isinstance(entry, Claim)
            and isinstance(last, Claim)
            and self._decisions.ignores_counts(entry.host)
            and differ_only_in_counts(last, entry)
        )

    def _fill_gaps(self) -> SourceState:
        """Returns the source's state as the fleet is to be told it. A report that turns synced
        replaces its predecessor, so one with gaps first waits for what that can fill in."""
        source = self.source
        if not source.synced:
            return source
        if self._startup.expects_predecessor(self.config) and self._last_known.needs_history(
            partial=source.partial
        ):
            return replace(source, synced=False)
        self._last_known.step(partial=source.partial)
        return source

    def _publish_glue(self) -> None:
        addresses = self.config.nameserver.addresses
        self.fleet.publish(GLUE, Glue(addresses) if addresses else self._source_glue)

    def _merge(
        self, ledger: Iterable[Drain | Hold], objects: Iterable[str], notes: Iterable[Incumbent]
    ) -> None:
        """These count at once, as they merge safely with whatever peers know."""
        self.ledger.merge(ledger)
        self.ledger.note_objects(k for k in map(parse_key, objects) if isinstance(k, DrainKey))
        self.fleet.note_incumbents(notes)
        self._drains.recheck()

    def _tend_ledger(self, source: SourceState, effects: Effects) -> None:
        fleet = self.fleet
        if effects.contacts or fleet.heartbeats != self._heartbeats:
            self._heartbeats = fleet.heartbeats
            self.ledger.clock.synchronise()
            self.duplicates.step()
            if self.ready and fleet.majority_since is not None and not fleet.is_clone:
                peers = {tag: fleet.clusters[tag] for tag in fleet.peers}
                fleet.note_incumbents(fleet.incumbents.nominate(peers, fleet.now))
        if fleet.now - self._tidied >= _TIDY_EVERY:
            self._tidied = fleet.now
            self.ledger.forget_old()
        trusted = source.synced and not (source.stale or fleet.catching_up or fleet.is_clone)
        for drain in self._drains.step(trusted=trusted, whole=not source.partial):
            if drain.host:
                self._dirty.add([drain.host])
            else:
                self._touch_all()
        self._dirty.add(self.ledger.take_changed_holds())
        self._dirty.sweep(self._holds.take_due())

    # What a change touches.

    def _absorb(self, news: News, effects: Effects) -> None:
        effects.entries |= news.entries
        effects.contacts |= news.contacts
        effects.staleness |= news.staleness
        keys = {key for _, key in news.entries}
        self._glue_changed |= GLUE in keys
        effects.lasting |= any(not isinstance(key, (ClaimKey, *VOTE_KEYS)) for key in keys)
        self._dirty.reread(sorted(_names(keys)))
        self._dirty.add(sorted(key.host for key in keys if isinstance(key, ClaimKey)))
        addresses = [key for key in keys if isinstance(key, LivenessKey)]
        for key in addresses:
            self._decisions.judge.address_ballots.update(key)
        if news.contacts or news.staleness or addresses:
            self._decisions.judge.forget()
            self._touch_all()
            self._dirty.sweep(self.zones.static_names)
        if news.isolation:  # Our own doubtful votes count only while we are alone.
            self.voter.publish()  # What stands in for them must be there when hosts are decided.
            self._dirty.reread(k.host for k in self.fleet.own.entries if isinstance(k, VotesKey))
        if news.contacts:
            self._dirty.sweep(sorted(self.ledger.holds))
            self._drains.recheck()
        self.ledger.merge(news.shared)
        self._dirty.add(self.ledger.take_changed_holds())

    def _touch_all(self) -> None:
        # A new replica must have been through these too before it answers.
        (self._dirty.add if self._startup.is_starting else self._dirty.sweep)(self.decisions)

    def _decide_some(self, effects: Effects) -> dict[str, Node | None]:
        """Holds are reviewed once no answer is waiting."""
        nodes: dict[str, Node | None] = {}
        judge, holds, work = self._decisions.judge, self._holds, 0
        while (self._dirty or holds.unreviewed) and work < WORK_PER_STEP:
            name, unread = (
                self._dirty.take() if self._dirty else (next(iter(holds.unreviewed)), None)
            )
            computed, reviews = judge.computed, name in holds.unreviewed
            try:
                if reviews:
                    complete = self.zones.serves(name) and self._informed
                    holds.review(name, self.decisions.get(name), complete=complete)
                if unread is not None:
                    nodes.update(self._decide(name, unread, effects))
            except Exception as error:
                # Every replica holds the same reports, so a crash here would end them all.
                effects.failures[name] = error
                nodes[name] = self.nodes.get(name, UNKNOWN_NODE)
            work += HEAVY_WORK if unread or reviews or judge.computed != computed else 1
        return nodes

    def _decide(
        self, name: str, unread: bool, effects: Effects
    ) -> Iterable[tuple[str, Node | None]]:
        if unread:
            self._decisions.read(name, served=self.zones.serves(name), effects=effects)
            self.zones.read_static(name)
        decision = self._decisions.decide(name, effects)
        self._holds.note(name, decision)
        if not self.ready:
            self._startup.note(name, decision)
        return self.zones.nodes(name, decision, self._decisions.judge.absent)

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
        self.ready = self.ready or (not waiting and self._startup.may_answer(self._dirty))
        state = TableState(self.zones.zones, self.ready, self.complete)
        if state == self._state:
            return TableUpdate(nodes) if nodes else None
        self._state = state
        return TableUpdate(nodes, state)


def _names(keys: Iterable[EntryKey]) -> Iterator[str]:
    """The names that these entries bear on."""
    for key in keys:
        if isinstance(key, (ClaimKey, VotesKey)):
            yield key.host
        elif isinstance(key, RecordsKey):
            yield key.name
