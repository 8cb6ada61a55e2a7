"""Wires a replica's components together, and runs the loop that steps the engine."""

import asyncio
import logging
import os
import secrets
import socket
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace
from prometheus_client.registry import CollectorRegistry

from gslbdns import __version__
from gslbdns.claims.catalog import Catalog
from gslbdns.config.schema import Config, ZoneConfig
from gslbdns.engine.effects import Effects
from gslbdns.engine.engine import Engine
from gslbdns.fleet.transport.network import FleetTransport
from gslbdns.health.probes.prober import Prober
from gslbdns.kube.kinds import KINDS
from gslbdns.kube.store import Store
from gslbdns.model.explanation import timestamp
from gslbdns.model.fault import Fault
from gslbdns.model.imports import ImportExplanation, ImportView
from gslbdns.model.info import Info
from gslbdns.model.objects import SourceState
from gslbdns.model.probe import Outcome, Probe
from gslbdns.nameserver.pool import Nameserver
from gslbdns.persistence.state_file import SavedState
from gslbdns.runtime import logs
from gslbdns.runtime.features import features_for
from gslbdns.runtime.inputs import Inputs
from gslbdns.runtime.reload import Reloader
from gslbdns.runtime.sessions import EngineSessions
from gslbdns.runtime.supervisor import Supervisor
from gslbdns.web.context import WebContext
from gslbdns.web.decision_log import DecisionLog

MAX_FAULTS_SHOWN = 100

log = logging.getLogger(__name__)


class Replica(WebContext):
    def __init__(self, path: Path, config: Config, store: Store) -> None:
        self.config = self._file_config = config
        self.name = os.environ.get("POD_NAME") or socket.gethostname()
        self.store = store
        self.registry = CollectorRegistry()
        self.supervisor = Supervisor()
        self.decision_log = DecisionLog()
        self.log_lines = logs.recent
        self.catalog = Catalog(config)
        self.engine = Engine(config, secrets.token_hex(8), time.monotonic())
        self.sessions = EngineSessions(self.engine, self.wake)
        self.fleet = FleetTransport(config, self.sessions.open) if config.fleet else None
        self.prober = Prober(self._probed, config.probes.concurrency)
        self.prober.secrets.directory = config.probes.secrets_directory
        self.nameserver = Nameserver(config.listen.dns, config.dns, config.geoip)
        self.nameserver.log_queries(config.query_log, config.cluster)
        self.saved = SavedState(Path(config.state_directory)) if config.state_directory else None
        self.reloader = Reloader(path, config, self._configure)
        self.answering = False
        """The worker processes have the ready table, and the replica is not shutting down."""
        self._started = timestamp(time.time())
        self._woken = asyncio.Event()
        self._extra_zones: Sequence[ZoneConfig] = ()
        self._logged_faults: set[Fault] = set()
        self._faults_logged_at = 0.0
        self._due = 0.0
        self.features = features = features_for(self)
        self.inputs = Inputs(self.catalog, self.engine, features, self.supervisor, self._woken.set)
        self.kinds = list(dict.fromkeys([*KINDS, *(k for f in features.values() for k in f.kinds)]))
        self.nameservers = [
            self.nameserver,
            *(f.nameserver for f in features.values() if f.nameserver),
        ]

    # The `WebContext` interface, for features and the HTTP listener.

    @property
    def source(self) -> SourceState:
        return self.inputs.source

    def wake(self) -> None:
        self._due = 0.0
        self._woken.set()

    def add_zones(self, zones: Sequence[ZoneConfig]) -> None:
        if list(zones) != list(self._extra_zones):
            self._extra_zones = tuple(zones)
            self._configure(self._file_config)

    @property
    def ready(self) -> bool:
        # A feature's listener opens only once the source is synced. A replica that answers from
        # saved state must be ready without it.
        needed = self.nameservers if self.source.synced else [self.nameserver]
        may_serve = all(feature.may_serve for feature in self.features.values())
        return self.answering and may_serve and all(nameserver.serving for nameserver in needed)

    def faults(self) -> list[Fault]:
        features = self.features.values()
        parts = (self.nameserver, self.fleet, self.prober, self.saved, *features, self.catalog)
        found = (fault for part in parts if part is not None for fault in part.faults())
        return [*self.reloader.faults, *self._fleet_faults(), *self.source.faults, *found]

    def _fleet_faults(self) -> list[Fault]:
        view = self.engine.view
        refused = view.refused_drains.values() if view.state.ready else ()
        return [*(duplicate.fault for duplicate in view.status().duplicates), *refused]

    def imports(self) -> Sequence[ImportView]:
        return [each for feature in self.features.values() for each in feature.imports()]

    def explain_import(self, name: str, qtype: str = "A") -> ImportExplanation | None:
        found = (feature.explain_import(name, qtype) for feature in self.features.values())
        return next(filter(None, found), None)

    def info(self) -> Info:
        view, status = self.engine.view, self.engine.view.status()
        return Info(
            cluster=self.config.cluster,
            replica=self.name,
            boot=view.boot,
            version=__version__,
            started=self._started,
            ready=self.ready,
            synced=status.synced,
            stale=self.source.stale,
            saved_state=status.saved_state,
            hosts=len(view.decisions),
            zones=tuple(zone.name for zone in self.config.zones),
            addresses=status.glue,
            peers=tuple(view.peers(self.fleet.errors if self.fleet else {})),
            faults=tuple(replace(fault, code="") for fault in self.faults()[:MAX_FAULTS_SHOWN]),
        )

    # The main loop.

    async def drive(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            self._woken.clear()
            if self._step():
                await asyncio.sleep(0)
            else:
                # uvloop rounds timers to milliseconds. The margin keeps this one from firing early.
                timer = loop.call_later(self._due - time.monotonic() + 0.002, self.wake)
                await self._woken.wait()
                timer.cancel()

    def _step(self) -> bool:
        """Returns whether work is left."""
        gslbs = self.inputs.flush()
        effects, was_ready = Effects(), self.engine.view.state.ready
        if self.inputs.urgent or time.monotonic() >= self._due:
            self.inputs.urgent = False
            effects = self.engine.step(time.monotonic(), time.time())
            self._due = 0.0 if effects.busy else effects.due
            self._apply_effects(effects, was_ready)
        for name, feature in self.features.items():
            with self.supervisor.contained(name):
                feature.react(effects, gslbs)
        if time.monotonic() - self._faults_logged_at > 1:
            self._faults_logged_at = time.monotonic()
            faults = [*self._fleet_faults(), *self.source.faults, *self.catalog.faults()]
            for fault in faults:
                if fault not in self._logged_faults:
                    log.error("%s", fault)
            self._logged_faults = set(faults)
        deciding = effects.busy or self.inputs.busy
        return self.decision_log.write(busy=deciding) or deciding

    def _apply_effects(self, effects: Effects, was_ready: bool) -> None:
        if effects.table is not None:
            self.nameserver.update(effects.table)
        if effects.lease_ends is not None:
            self.nameserver.renew_lease(effects.lease_ends)
        self.sessions.wake_senders()
        for name, error in effects.failures.items():
            with self.supervisor.contained("deciding"):
                raise RuntimeError(f"{name} could not be decided") from error
        for probe in effects.stop:
            self.prober.stop(probe)
        for probe in effects.start:
            self.prober.start(probe)
        for tag in sorted(effects.contacts & {*self.config.clusters} - {self.config.cluster}):
            contact = self.engine.view.cluster(tag).contact
            level = logging.INFO if contact == "heard" else logging.WARNING
            log.log(level, "the cluster %s is %s", tag, contact, extra={"fields": {"peer": tag}})
        self.decision_log.record(effects, ready=was_ready)
        # Until the replica is ready, saving could overwrite a more complete state file.
        if (
            self.saved
            and self.engine.view.state.ready
            and (effects.should_persist or effects.table)
        ):
            self.saved.note_change()

    def _probed(self, probe: Probe, outcome: Outcome) -> None:
        if self.engine.probed(probe, outcome, time.monotonic()):
            self.wake()

    def _configure(self, config: Config) -> None:
        self._file_config = config
        named = {zone.name for zone in config.zones}
        extra = (zone for zone in self._extra_zones if zone.name not in named)
        self.config = config = replace(config, zones=(*config.zones, *extra))
        logs.configure_logs(config.log)
        if self.fleet is not None:
            self.fleet.configure(config)
        self.catalog.configure(config)
        self.inputs.lookups.configure(config.resolvers)
        self.prober.configure(config.probes.concurrency)
        self.prober.secrets.directory = config.probes.secrets_directory
        self.nameserver.configure(config.dns, config.geoip)
        self.nameserver.log_queries(config.query_log, config.cluster)
        self.engine.configure(config)
        self.wake()
