"""The engine's inputs, and the step that recomputes only the hosts that they touch."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Final, Protocol

from msgspec import Raw

from gslbdns.config.schema import Config
from gslbdns.engine.agenda import Agenda
from gslbdns.engine.decisions import Decisions
from gslbdns.engine.drains import Drains
from gslbdns.engine.effects import Effects
from gslbdns.engine.holds import Holds
from gslbdns.engine.hosts import differ_only_in_counts
from gslbdns.engine.last_known import LastKnown
from gslbdns.engine.ledger import Ledger
from gslbdns.engine.snapshot import Kept, Snapshot
from gslbdns.engine.startup import Startup
from gslbdns.engine.stored import Stored
from gslbdns.engine.view import EngineView
from gslbdns.engine.zones import Zones
from gslbdns.fleet.cluster import VOTE_KEYS
from gslbdns.fleet.duplicates import Duplicates
from gslbdns.fleet.mesh import Mesh
from gslbdns.fleet.state import Fleet, News
from gslbdns.health.voter import Voter
from gslbdns.model.answer import UNKNOWN_NODE, Node, TableState, TableUpdate
from gslbdns.model.entries import Claim, Drain, Glue, Hold, Incumbent, Lift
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


class LinkEnd(Protocol):
    """This replica's end of a link, whose frames the caller carries."""

    @property
    def has_frame(self) -> bool: ...

    @property
    def relays(self) -> bool: ...

    def next_frame(self) -> bytes | None: ...

    def receive(self, frame: bytes, now: float) -> bool:
        """Returns whether to step at once. Raises ProtocolError."""


class Engine:
    """Each public method is an input. `step` returns effects, and all else is read from `view`.

    Call `step` after any input, and otherwise when the last step's effects say. `now` is any
    monotonic clock in seconds, and `wall` is Unix time.
    """

    def __init__(self, config: Config, boot: str, now: float) -> None:
        self._fleet = fleet = Fleet(config, boot, now)
        self._mesh = Mesh(fleet)
        self._ledger = Ledger(fleet)
        self._voter = Voter(fleet)
        self._duplicates = Duplicates(fleet)
        self._zones = Zones(fleet)
        self._drains = Drains(fleet, self._ledger)
        self._holds = Holds(fleet, self._ledger)
        self._decisions = Decisions(fleet, self._voter, self._drains, self._holds)
        self._stored = Stored(fleet)
        self._startup = Startup(fleet, self._mesh, self._stored, self._decisions.by_host)
        self._last_known = LastKnown(fleet, self._ledger.clock, self._stored)
        self._tidied = now
        self._heartbeats = -1
        self._ledger_revision = 0
        self._dirty = Agenda()
        self._source_glue: Entry | None = None
        self.view: Final = EngineView(
            fleet,
            self._mesh,
            self._ledger,
            self._voter,
            self._duplicates,
            self._decisions,
            self._zones,
        )
        self.configure(config)

    def configure(self, config: Config) -> None:
        self._fleet.configure(config)
        self._voter.configure(config.probes)
        self._zones.configure(config)
        self._decisions.judge.forget()
        self._glue_changed = True
        self._publish_glue()
        self._dirty.reread(self._zones.table)
        for cluster in self._fleet.clusters.values():
            self._dirty.reread(_names(cluster.entries))

    def set_source(self, source: SourceState) -> None:
        """It may be `synced` only once every entry of the source has been published."""
        self._fleet.source = source

    def identify(self, installation: str) -> None:
        """Give what tells this cluster from a clone that has its tag."""
        self._fleet.installation = installation

    def leave(self) -> None:
        """Tell the fleet that this replica is shutting down."""
        self._fleet.leaving = True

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
                self._fleet.publish(key, entry, urgent=urgent)
                can_wait += not urgent
        return can_wait < len(entries)

    def keep_drains(self, unreadable: Collection[DrainKey]) -> None:
        """Name the keys of the Drain objects that cannot be read, and so have no entry."""
        self._drains.unreadable = unreadable

    def guard_api(self, addresses: Collection[str]) -> None:
        """Name the addresses of this cluster's own API, which are not to be probed."""
        self._voter.guard_api(frozenset(addresses))

    def open_link(self, cluster: str) -> LinkEnd:
        return self._mesh.open(cluster)

    def close_link(self, link: LinkEnd) -> None:
        self._mesh.close(link)

    def polled(self, cluster: str, entries: Mapping[EntryKey, Entry | None], now: float) -> bool:
        """A cluster that runs k8gb has answered. Returns whether to step at once."""
        self._fleet.tell_time(now)
        return self._fleet.take_polled(cluster, entries)

    def probed(self, probe: Probe, outcome: Outcome, now: float) -> bool:
        """Returns whether to step at once."""
        self._fleet.tell_time(now)
        return self._voter.record(probe, outcome)

    def restore(self, saved: Snapshot[Raw], wall: float) -> None:
        """Take in saved state. Its reports wait to see whether live ones turn up."""
        self._fleet.wall = wall
        self._stored.saved = dict(saved.clusters)
        self.recall_ledger(saved.ledger, saved.drain_objects, saved.incumbents)

    def recall_ledger(
        self,
        entries: Iterable[Drain | Hold] = (),
        drain_objects: Iterable[str] = (),
        incumbents: Iterable[Incumbent] = (),
    ) -> None:
        """Stored ones count at once, as they merge safely with whatever peers know."""
        self._ledger.merge(entries)
        keys = map(parse_key, drain_objects)
        self._ledger.note_objects(key for key in keys if isinstance(key, DrainKey))
        self._fleet.note_incumbents(incumbents)
        self._drains.recheck()

    def recall_hosts(self, clusters: Mapping[str, Callable[[], Iterable[Kept]]]) -> None:
        """A cluster's entries are loaded only where no live report or saved state turns up."""
        self._stored.remembered = {**self._stored.remembered, **clusters}

    def step(self, now: float, wall: float) -> Effects:
        fleet, zones, effects = self._fleet, self._zones, Effects()
        fleet.tell_time(now)
        fleet.wall = wall
        informed = self._informed
        self._startup.tend_stored()
        synced = self._fill_gaps()
        self._voter.publish()
        self._absorb(fleet.refresh(synced=synced), effects)
        self._tend_ledger(synced, effects)

        # Each report that is on its way would have every host decided once more.
        waiting = bool(self._startup.arriving())
        nodes = {} if waiting else self._decide_some(effects)
        if self._glue_changed:
            self._glue_changed = False
            nodes.update(zones.nameserver_nodes())
        effects.table = self._update_table(nodes, waiting)
        fleet.answers = bytes(self._decisions.digest) if zones.state.ready else b""
        if self._informed and not informed:
            self._dirty.sweep(sorted(self._ledger.holds))

        # The votes and holds that this step has made go out with it.
        self._voter.publish()
        if fleet.has_unpublished:
            self._absorb(fleet.refresh(synced=synced), effects)
        self._mesh.route()
        self._voter.step()
        effects.start, effects.stop = self._voter.orders.take()
        effects.ledger_changed = self._ledger_revision != self._ledger.revision
        effects.lasting |= bool(effects.decisions) or effects.ledger_changed
        self._ledger_revision = self._ledger.revision
        effects.busy = not waiting and (
            bool(self._dirty or self._holds.unreviewed) or self._drains.is_behind
        )
        effects.due = fleet.next_refresh()
        if self._voter.is_surveying or not (zones.state.ready and synced):
            effects.due = min(effects.due, now + TICK)
        return effects

    @property
    def _informed(self) -> bool:
        return self._zones.state.complete and self._zones.state.ready

    # This cluster's report, and the ledger.

    def _bears_on_answers(self, key: EntryKey, entry: Entry | None) -> bool:
        last = self._fleet.own_entry(key)
        return not (
            isinstance(entry, Claim)
            and isinstance(last, Claim)
            and self._decisions.ignores_counts(entry.host)
            and differ_only_in_counts(last, entry)
        )

    def _fill_gaps(self) -> bool:
        """Returns whether this replica's report is synced. A report that turns synced replaces
        its predecessor, so one with gaps first waits for what that can fill in."""
        synced, partial = self._fleet.source.synced, self._fleet.source.partial
        if not synced or (
            self._startup.expects_predecessor() and self._last_known.needs_history(partial=partial)
        ):
            return False
        self._last_known.step(partial=partial)
        return True

    def _publish_glue(self) -> None:
        addresses = self._fleet.config.nameserver.addresses
        self._fleet.publish(GLUE, Glue(addresses) if addresses else self._source_glue)

    def _tend_ledger(self, synced: bool, effects: Effects) -> None:
        fleet, source = self._fleet, self._fleet.source
        if effects.contacts or fleet.heartbeats != self._heartbeats:
            self._heartbeats = fleet.heartbeats
            self._ledger.clock.synchronise()
            self._duplicates.step()
            if self._zones.state.ready and fleet.majority_since is not None and not fleet.is_clone:
                peers = {tag: fleet.clusters[tag] for tag in fleet.peers}
                fleet.note_incumbents(fleet.incumbents.nominate(peers, fleet.now))
        if fleet.now - self._tidied >= _TIDY_EVERY:
            self._tidied = fleet.now
            self._ledger.forget_old()
        trusted = synced and not (source.stale or fleet.catching_up or fleet.is_clone)
        for drain in self._drains.step(trusted=trusted, whole=not source.partial):
            if drain.host:
                self._dirty.add([drain.host])
            else:
                self._touch_all()
        self._dirty.add(self._ledger.take_changed_holds())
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
            self._dirty.sweep(self._zones.static_names)
        if news.isolation:  # Our own doubtful votes count only while we are alone.
            self._voter.publish()  # What stands in for them must be there when hosts are decided.
            self._dirty.reread(k.host for k in self._fleet.own.entries if isinstance(k, VotesKey))
        if news.contacts:
            self._dirty.sweep(sorted(self._ledger.holds))
            self._drains.recheck()
        self._ledger.merge(news.shared)
        self._dirty.add(self._ledger.take_changed_holds())

    def _touch_all(self) -> None:
        # A new replica must have been through these too before it answers.
        (self._dirty.add if self._startup.is_starting else self._dirty.sweep)(
            self._decisions.by_host
        )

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
                    complete = self._zones.serves(name) and self._informed
                    holds.review(name, self._decisions.by_host.get(name), complete=complete)
                if unread is not None:
                    nodes.update(self._decide(name, unread, effects))
            except Exception as error:
                # Every replica holds the same reports, so a crash here would end them all.
                effects.failures[name] = error
                nodes[name] = self._zones.table.get(name, UNKNOWN_NODE)
            work += HEAVY_WORK if unread or reviews or judge.computed != computed else 1
        return nodes

    def _decide(
        self, name: str, unread: bool, effects: Effects
    ) -> Iterable[tuple[str, Node | None]]:
        if unread:
            self._decisions.read(name, served=self._zones.serves(name), effects=effects)
            self._zones.read_static(name)
        decision = self._decisions.decide(name, effects)
        self._holds.note(name, decision)
        if not self._zones.state.ready:
            self._startup.note(name, decision)
        return self._zones.nodes(name, decision, self._decisions.judge.absent)

    # The table.

    def _update_table(self, nodes: dict[str, Node | None], waiting: bool) -> TableUpdate | None:
        zones, table, last = self._zones, self._zones.table, self._zones.state
        nodes = {name: node for name, node in nodes.items() if table.get(name) != node}
        for name, node in nodes.items():
            if self._fleet.config.k8gb and name.startswith("*.") and not (node and name in table):
                # The wildcard covers the hosts' `localtargets-` names, or did.
                self._dirty.sweep(self._decisions.by_host)
            if node is None:
                del table[name]
            else:
                table[name] = node
        # Neither flag is raised, nor a zone added, while names are still on their way in.
        known = all(cluster.known for cluster in self._fleet.clusters.values())
        complete = known and (not self._dirty or (last.complete and zones.zones == last.zones))
        ready = last.ready or (not waiting and self._startup.may_answer(self._dirty))
        zones.state = TableState(zones.zones, ready, complete)
        if zones.state == last:
            return TableUpdate(nodes) if nodes else None
        return TableUpdate(nodes, zones.state)


def _names(keys: Iterable[EntryKey]) -> Iterator[str]:
    """The names that these entries bear on."""
    for key in keys:
        if isinstance(key, (ClaimKey, VotesKey)):
            yield key.host
        elif isinstance(key, RecordsKey):
            yield key.name
