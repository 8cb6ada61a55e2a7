"""Carries the store's objects through the catalog to the engine."""

import logging
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from gslbdns.claims.catalog import Catalog
from gslbdns.claims.parsers import CATALOG_PARSERS
from gslbdns.engine.engine import Engine
from gslbdns.feature.interface import Feature
from gslbdns.health.probes.lookups import Lookups
from gslbdns.kube.kinds import ENDPOINT_SLICE
from gslbdns.kube.objects.parsing import parse_changes
from gslbdns.model.objects import Change, Key, SourceState
from gslbdns.runtime.supervisor import Supervisor

GSLBS_PER_STEP = 200

log = logging.getLogger(__name__)


class Inputs:
    """The store's observer. It calls `wake` when it needs a `flush`."""

    def __init__(
        self,
        catalog: Catalog,
        engine: Engine,
        features: Mapping[str, Feature],
        supervisor: Supervisor,
        wake: Callable[[], None],
    ) -> None:
        self.source = SourceState()
        self.lookups = Lookups(engine.view.config.resolvers, self._resolved)
        self.busy = False
        self.urgent = False
        """The engine must step before the next heartbeat is due. The caller clears this flag."""
        self._catalog = catalog
        self._engine = engine
        self._features = features
        self._supervisor = supervisor
        self._wake = wake
        self._parsers = dict(CATALOG_PARSERS)
        for feature in features.values():
            self._parsers.update(feature.parsers)
        self._zones = engine.view.config.zones

    def changed(self, changes: Sequence[Change]) -> None:
        parsed = list(parse_changes(changes, self._parsers))
        self._catalog.accept(parsed)
        for name, feature in self._features.items():
            with self._supervisor.contained(name):
                feature.observe(changes)
                feature.accept(parsed)
        # Most EndpointSlices only change a count, and need no step of the engine.
        self.urgent |= any(change.key.kind != ENDPOINT_SLICE.name for change in changes)
        self._wake()

    def source_changed(self, state: SourceState) -> None:
        if state.synced and state.stale and not self.source.stale:
            log.warning("the source cannot be followed; its last known objects stay in use")
        elif self.source.synced and self.source.stale and not state.stale:
            log.info("the source is followed again")
        self.source, self.urgent = state, True
        self._wake()

    def flush(self) -> frozenset[Key]:
        """Publish the catalog's changes to the engine. Returns the Gslbs whose views changed."""
        for name, feature in self._features.items():
            with self._supervisor.contained(name):
                feature.prepare()
        engine, source, before = self._engine, self.source, self._engine.view.source
        if not source.synced or any(feature.loading for feature in self._features.values()):
            engine.set_source(replace(source, synced=False))
            self.urgent = True
            return frozenset()
        update = self._catalog.flush(GSLBS_PER_STEP)
        self.busy = update.busy
        self.urgent |= engine.publish(update.entries)
        engine.set_unreadable_drains(self._catalog.unreadable_drains)
        engine.set_api_addresses(self._catalog.api_addresses)
        self.lookups.want(self._catalog.hostnames)
        # A synced report withdraws every entry that it lacks, so no entry may still be pending.
        synced = before.synced or (not update.busy and self.lookups.settled)
        # While the catalog catches up, a stale or partial report stays so. A change of zones
        # makes the report partial too, until the catalog has reread the Gslbs.
        lacking = before.partial or engine.view.config.zones != self._zones
        self._zones = engine.view.config.zones
        stale = source.stale or (self.busy and before.stale)
        partial = source.partial or (self.busy and lacking)
        engine.set_source(replace(source, synced=synced, stale=stale, partial=partial))
        self.urgent |= engine.view.source != before
        return update.gslbs

    def _resolved(self, hostname: str, addresses: tuple[str, ...]) -> None:
        self._catalog.resolved(hostname, addresses)
        self.urgent = True
        self._wake()
