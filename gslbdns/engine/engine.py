"""The engine's inputs, and the step that recomputes only the hosts that they affect."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Final, Protocol

from msgspec import Raw

from gslbdns.config.schema import Config
from gslbdns.engine.decisions import Decisions
from gslbdns.engine.distances import distances
from gslbdns.engine.drains import Drains
from gslbdns.engine.effects import Effects
from gslbdns.engine.holds import Holds
from gslbdns.engine.honoured import own_capabilities, unhonoured
from gslbdns.engine.last_known import LastKnown
from gslbdns.engine.ledger import FleetLedger
from gslbdns.engine.persisted import PersistedState
from gslbdns.engine.ramps import Ramps
from gslbdns.engine.snapshot import PersistedEntry, Snapshot
from gslbdns.engine.startup import Startup
from gslbdns.engine.view import EngineView
from gslbdns.engine.work_queue import WorkQueue
from gslbdns.engine.zones import Zones
from gslbdns.exclusive.elections import Elections
from gslbdns.exclusive.voter import Round
from gslbdns.fleet.cluster import VOTE_KEYS
from gslbdns.fleet.duplicates import Duplicates
from gslbdns.fleet.mesh import Mesh
from gslbdns.fleet.state import Fleet, FleetChanges
from gslbdns.health.voter import ProbeVoter
from gslbdns.model.answer import UNKNOWN_NODE, Node, TableState, TableUpdate
from gslbdns.model.entries import Drain, Glue, Hold, Incumbent, Lift
from gslbdns.model.exclusive import VoterRecord
from gslbdns.model.keys import (
    CAPABILITIES,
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
from gslbdns.policy.capabilities import PARTIAL_DRAINS

WORK_PER_STEP = 2000
"""Limits a step to tens of milliseconds, because heartbeats wait for it. A host costs 1 if its
steering is cached, and HEAVY_WORK if not, or if its entries are read or its holds reviewed."""
HEAVY_WORK = 10
TICK = 0.1
"""The longest time between steps while the replica is starting or liveness probes are running."""
_PRUNE_EVERY = 3600


class LinkEnd(Protocol):
    """This replica's end of a fleet link. The caller sends and receives its frames."""

    @property
    def has_frame(self) -> bool: ...

    @property
    def relays(self) -> bool: ...

    def next_frame(self) -> bytes | None: ...

    def receive(self, frame: bytes, now: float) -> bool:
        """Returns whether to step at once. Raises ProtocolError."""


class Engine:
    """Each public method is an input. `step` returns effects, and all else is read from `view`.

    Call `step` after an input, and otherwise at `Effects.due`. An input that returns False can
    wait until then. `now` is any monotonic clock in seconds, and `wall` is Unix time.
    """

    def __init__(self, config: Config, boot: str, now: float) -> None:
        self._fleet = fleet = Fleet(config, boot, now)
        self._mesh = mesh = Mesh(fleet)
        self._ledger = ledger = FleetLedger(fleet)
        self._voter = voter = ProbeVoter(fleet)
        self._duplicates = duplicates = Duplicates(fleet)
        self._zones = zones = Zones(fleet)
        self._drains = Drains(fleet, ledger)
        self._holds = Holds(fleet, ledger)
        self._ramps = Ramps(fleet, ledger)
        self._elections = elections = Elections(fleet, lambda: ledger.clock.now)
        self._decisions = decisions = Decisions(fleet, voter, self._drains, self._holds, elections)
        self._persisted = PersistedState(fleet)
        self._startup = Startup(fleet, mesh, self._persisted)
        self._last_known = LastKnown(fleet, ledger.clock, self._persisted)
        self._pruned_at = now
        self._heartbeats = -1
        self._ledger_revision = 0
        self._queue = WorkQueue()
        self._source_glue: Entry | None = None
        self.view: Final = EngineView(
            fleet, mesh, ledger, self._drains, voter, duplicates, decisions, zones, elections
        )
        self.configure(config)

    def configure(self, config: Config) -> None:
        self._fleet.configure(config)
        self._voter.configure(config.probes)
        self._zones.configure()
        self._decisions.cache.invalidate()
        self._glue_changed = True
        self._publish_glue()
        self._publish_capabilities()
        self._queue.add_to_reread(self._zones.table)
        for cluster in self._fleet.clusters.values():
            self._queue.add_to_reread(_affected_names(cluster.entries))

    def set_source(self, source: SourceState) -> None:
        """`source.synced` may be true only once all of the source's entries are published."""
        self._fleet.source = source

    def identify(self, installation: str) -> None:
        """Set the identity that distinguishes this cluster from a clone with the same tag."""
        self._fleet.installation = installation

    def leave(self) -> None:
        self._fleet.leaving = True

    def publish(self, entries: Mapping[EntryKey, Entry | None]) -> bool:
        """Change this cluster's entries; None deletes one. Returns whether to step at once."""
        can_wait = 0
        for key, entry in entries.items():
            if isinstance(key, DrainKey | LiftKey):
                self._drains.observe(key, entry if isinstance(entry, Drain | Lift) else None)
            elif key == GLUE:
                self._source_glue = entry
                self._publish_glue()
            elif not self._last_known.intercept(key, entry):
                urgent = not self._decisions.is_unaffected(self._fleet.own_entry(key), entry)
                self._fleet.publish(key, entry, urgent=urgent)
                can_wait += not urgent
        return can_wait < len(entries)

    def set_unreadable_drains(self, unreadable: Collection[DrainKey]) -> None:
        """Set the Drain objects that have no entry because they are invalid, not deleted."""
        self._drains.unreadable = unreadable

    def set_api_addresses(self, addresses: Collection[str]) -> None:
        """Set the addresses of this cluster's API server, which must never be probed."""
        self._voter.set_api_addresses(frozenset(addresses))

    def open_link(self, cluster: str) -> LinkEnd:
        return self._mesh.open(cluster)

    def close_link(self, link: LinkEnd) -> None:
        self._mesh.close(link)

    def polled(self, cluster: str, entries: Mapping[EntryKey, Entry | None], now: float) -> bool:
        """Record a reply from a cluster that runs k8gb."""
        self._fleet.advance_time(now)
        return self._fleet.apply_polled(cluster, entries)

    def probed(self, probe: Probe, outcome: Outcome, now: float) -> bool:
        self._fleet.advance_time(now)
        return self._voter.record(probe, outcome)

    def enable_voting(self) -> None:
        """Say that the caller has a store for this cluster's vote, and will run its rounds."""
        self._elections.has_store = True
        self._publish_capabilities()

    def open_vote(self) -> Round:
        """Begin a round. Then read the store, write `Round.vote` if that differs, and `cast_vote`.

        A round whose read or write fails is dropped.
        """
        return self._elections.voter.open()

    def cast_vote(self, opened: Round, stored: VoterRecord) -> None:
        self._elections.voter.cast(opened, stored)

    def restore(self, saved: Snapshot[Raw], wall: float) -> None:
        """Load the state file. A cluster's entries are used only if no live report arrives."""
        self._fleet.wall = wall
        self._persisted.file = dict(saved.clusters)
        self.restore_ledger(saved.ledger, saved.drain_objects, saved.incumbents)

    def restore_ledger(
        self,
        entries: Iterable[Drain | Hold] = (),
        drain_objects: Iterable[str] = (),
        incumbents: Iterable[Incumbent] = (),
    ) -> None:
        """A persisted ledger takes effect at once, because it merges safely with peers' ledgers."""
        self._ledger.merge(entries)
        keys = map(parse_key, drain_objects)
        self._ledger.track_objects(added={key for key in keys if isinstance(key, DrainKey)})
        self._fleet.merge_incumbents(incumbents)
        self._drains.resync_soon()

    def restore_hosts(self, loaders: Mapping[str, Callable[[], Iterable[PersistedEntry]]]) -> None:
        """Add the ConfigMap's clusters. One is loaded only if it has no live or saved report."""
        self._persisted.config_map.update(loaders)

    def step(self, now: float, wall: float) -> Effects:
        fleet, zones, elections, effects = self._fleet, self._zones, self._elections, Effects()
        fleet.advance_time(now)
        fleet.wall = wall
        knew_all_claims = self._knows_all_claims
        self._persisted.step(self._startup.arriving())
        synced = self._fill_gaps()
        self._voter.publish()
        elections.before_heads()
        self._enqueue(fleet.refresh(synced=synced), effects)
        has_new_heartbeat = bool(effects.contacts) or fleet.heartbeats != self._heartbeats
        self._heartbeats = fleet.heartbeats
        if has_new_heartbeat:
            self._follow_replicas()
        self._reconcile_ledger(synced, has_new_heartbeat)
        self._queue.add(sorted(elections.follow()))

        # Deciding waits for arriving reports, because each would have every host decided again.
        waiting = bool(self._startup.arriving())
        nodes = {} if waiting else self._work_on_queue(effects)
        if self._glue_changed:
            self._glue_changed = False
            nodes.update(zones.nameserver_nodes())
        effects.table = self._update_table(nodes, waiting)
        fleet.answers = bytes(self._decisions.digest) if zones.state.ready else b""
        if self._knows_all_claims and not knew_all_claims:
            self._queue.add_bulk(sorted(self._ledger.holds_by_host))

        effects.lease_ends = elections.take_lease()
        elections.lead(is_ready=zones.state.ready)
        if zones.state.ready and not (self._queue or self._drains.is_behind_ledger):
            self._ramps.step()
        # The votes and holds that this step has produced are sent without waiting for the next.
        self._voter.publish()
        if fleet.has_urgent_changes:
            self._enqueue(fleet.refresh(synced=synced), effects)
        self._mesh.route()
        self._voter.step()
        effects.start, effects.stop = self._voter.probe_changes.take()
        effects.ledger_changed = self._ledger_revision != self._ledger.revision
        effects.should_persist |= bool(effects.decisions) or effects.ledger_changed
        self._ledger_revision = self._ledger.revision
        effects.busy = not waiting and (
            bool(self._queue or self._holds.unreviewed) or self._drains.is_behind_ledger
        )
        effects.vote_is_due = (
            elections.has_store and elections.is_running and elections.voter.is_due
        )
        effects.due = min(fleet.next_refresh(), elections.next_due())
        if self._voter.has_liveness_probes or not (zones.state.ready and synced):
            effects.due = min(effects.due, now + TICK)
        return effects

    @property
    def _knows_all_claims(self) -> bool:
        return self._zones.state.complete and self._zones.state.ready

    def _fill_gaps(self) -> bool:
        """Returns whether this replica's report is synced. A synced report replaces the previous
        replica's, so a report with gaps stays unsynced until it can fill them from that one."""
        if not self._fleet.source.synced or (
            self._startup.expects_predecessor() and self._last_known.needs_history()
        ):
            return False
        self._last_known.step()
        return True

    def _publish_glue(self) -> None:
        addresses = self._fleet.config.nameserver.addresses
        self._fleet.publish(GLUE, Glue(addresses) if addresses else self._source_glue)

    def _publish_capabilities(self) -> None:
        has_store = self._elections.has_store
        self._fleet.publish(CAPABILITIES, own_capabilities(self._fleet, has_store=has_store))

    def _follow_replicas(self) -> None:
        """Read the entries that describe each replica, which no change of a host announces."""
        cache, decisions = self._decisions.cache, self._decisions.by_host
        if (found := unhonoured(self._fleet)) != cache.unhonoured:
            cache.unhonoured = found
            cache.invalidate()
            self._drains.resync_soon()
            self._enqueue_all_hosts()
        self._drains.allows_partial = PARTIAL_DRAINS not in found
        if (measured := distances(self._fleet)) != cache.distances:
            cache.distances = measured
            self._queue.add_bulk(
                h for h, d in decisions.items() if d.claim.policy.strategy == "latency"
            )

    def _reconcile_ledger(self, synced: bool, has_new_heartbeat: bool) -> None:
        fleet = self._fleet
        if has_new_heartbeat:
            self._ledger.clock.synchronise()
            self._duplicates.step()
            if self._zones.state.ready and fleet.majority_since is not None and not fleet.is_clone:
                peers = {tag: fleet.clusters[tag] for tag in fleet.peers}
                fleet.merge_incumbents(fleet.incumbents.new_records(peers, fleet.now))
        if fleet.now - self._pruned_at >= _PRUNE_EVERY:
            self._pruned_at = fleet.now
            self._ledger.prune()
        for drain in self._drains.step(synced=synced):
            if drain.host:
                self._queue.add([drain.host])
            else:
                self._enqueue_all_hosts()
        self._ramps.follow_ledger()
        self._queue.add(self._ledger.take_hosts_with_changed_holds())
        self._queue.add_bulk(self._holds.take_due())

    def _enqueue(self, changes: FleetChanges, effects: Effects) -> None:
        queue = self._queue
        effects.entries |= changes.entries
        effects.tokens += changes.tokens
        effects.contacts |= changes.contacts
        effects.staleness |= changes.staleness
        keys = {key for _, key in changes.entries}
        self._glue_changed |= GLUE in keys
        self._elections.observe(changes.entries)
        effects.should_persist |= any(not isinstance(key, (ClaimKey, *VOTE_KEYS)) for key in keys)
        queue.add_to_reread(sorted(_affected_names(keys)))
        queue.add(sorted(key.host for key in keys if isinstance(key, ClaimKey)))
        liveness_votes = [key for key in keys if isinstance(key, LivenessKey)]
        if liveness_votes:
            queue.add_to_reread(self._decisions.cache.address_ballots.update(liveness_votes))
        if changes.contacts or changes.staleness or liveness_votes:
            self._decisions.cache.invalidate()
            self._enqueue_all_hosts()
            queue.add_bulk(self._zones.static_names)
        if changes.isolation:
            # This cluster's doubtful votes count only while it is isolated. The votes that replace
            # them must be published before their hosts are decided again.
            self._voter.publish()
            queue.add_to_reread(k.host for k in self._fleet.own.entries if isinstance(k, VotesKey))
        if changes.contacts:
            queue.add_bulk(sorted(self._ledger.holds_by_host))
            self._drains.resync_soon()
        self._ledger.merge(changes.ledger)
        queue.add(self._ledger.take_hosts_with_changed_holds())

    def _enqueue_all_hosts(self) -> None:
        # A starting replica may become ready with bulk work left, but must not skip these hosts.
        add = self._queue.add if self._startup.is_starting else self._queue.add_bulk
        add(self._decisions.by_host)

    def _work_on_queue(self, effects: Effects) -> dict[str, Node | None]:
        """A host's holds are reviewed when the queue is empty, or before it is decided again."""
        nodes: dict[str, Node | None] = {}
        queue, cache, holds, work = self._queue, self._decisions.cache, self._holds, 0
        while (queue or holds.unreviewed) and work < WORK_PER_STEP:
            name, reread = queue.pop() if queue else (next(iter(holds.unreviewed)), None)
            misses, reviews = cache.misses, name in holds.unreviewed
            try:
                if reviews:
                    complete = self._zones.serves(name) and self._knows_all_claims
                    holds.review(name, self._decisions.by_host.get(name), complete=complete)
                if reread is not None:
                    nodes.update(self._decide(name, reread, effects))
            except Exception as error:
                # Every replica holds the same reports, so a crash here would stop them all.
                effects.failures[name] = error
                is_exclusive, last = self._elections.note_failure(name), self._zones.table.get(name)
                nodes[name] = UNKNOWN_NODE if is_exclusive or last is None else last
            work += HEAVY_WORK if reread or reviews or cache.misses != misses else 1
        return nodes

    def _decide(
        self, name: str, reread: bool, effects: Effects
    ) -> Iterable[tuple[str, Node | None]]:
        if reread:
            self._decisions.read(name, served=self._zones.serves(name), effects=effects)
            self._zones.read_static(name)
        before, decision = self._decisions.by_host.get(name), self._decisions.decide(name, effects)
        self._holds.note_decision(name, decision)
        if self._elections.is_running or (decision and decision.claim.policy.exclusive):
            self._elections.note_decision(name, before, decision, is_ready=self._zones.state.ready)
        if self._ramps.running:
            self._ramps.note_decision(name, decision)
        if not self._zones.state.ready:
            self._startup.note_decision(name, decision)
        return self._zones.nodes(name, decision, self._decisions.cache.absent)

    def _update_table(self, nodes: dict[str, Node | None], waiting: bool) -> TableUpdate | None:
        zones, table, last = self._zones, self._zones.table, self._zones.state
        hosts = self._decisions.by_host
        decided, nodes = nodes, {name: n for name, n in nodes.items() if table.get(name) != n}
        for name, node in nodes.items():
            if self._fleet.config.k8gb and name.startswith("*.") and not (node and name in table):
                # A wildcard that comes or goes changes which `localtargets-` names need a node.
                self._queue.add_bulk(hosts)
            if node is None:
                del table[name]
            else:
                table[name] = node
        zones.cuts.follow(decided)
        # While names are queued, the table neither becomes complete nor stays so with a new zone.
        witnesses = self._fleet.config.witnesses
        known = all(c.is_complete or tag in witnesses for tag, c in self._fleet.clusters.items())
        complete = known and (not self._queue or (last.complete and zones.zones == last.zones))
        ready = last.ready or (
            not waiting
            and self._startup.may_answer(
                self._queue, hosts, awaits_lease=self._elections.awaits_lease
            )
        )
        zones.state = TableState(zones.zones, ready, complete, zones.cuts.in_force)
        if zones.state == last:
            return TableUpdate(nodes) if nodes else None
        return TableUpdate(nodes, zones.state)


def _affected_names(keys: Iterable[EntryKey]) -> Iterator[str]:
    for key in keys:
        if isinstance(key, (ClaimKey, VotesKey)):
            yield key.host
        elif isinstance(key, RecordsKey):
            yield key.name
