"""Carries the store's objects through the catalog to the engine."""

import logging
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from gslbdns.claims.catalog import Catalog
from gslbdns.engine.engine import Engine
from gslbdns.health.probes.lookups import Lookups
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Key, SourceState

GSLBS_PER_STEP = 200

log = logging.getLogger(__name__)


class Inputs:
    def __init__(self, catalog: Catalog, engine: Engine, wake: Callable[[], None]) -> None:
        self.lookups = Lookups(engine.config.resolvers, self._resolved)
        self.busy = False
        self.urgent = False
        """The last flush gave the engine something that cannot wait for its next heartbeat."""
        self._catalog = catalog
        self._engine = engine
        self._wake = wake
        self._zones = engine.config.zones
        self._logged: set[Fault] = set()

    def flush(self, source: SourceState) -> frozenset[Key]:
        """Publish what has changed. Returns the Gslbs whose views have."""
        engine, before = self._engine, self._engine.source
        if not source.synced:
            engine.source, self.urgent = source, True
            return frozenset()
        update = self._catalog.flush(GSLBS_PER_STEP)
        self.busy = update.busy
        urgent = engine.publish(update.entries)
        engine.keep_drains(self._catalog.unreadable_drains)
        engine.guard_api(self._catalog.api_addresses)
        self.lookups.want(self._catalog.hostnames)
        # A synced report withdraws whatever it lacks, so it must lack nothing yet to come.
        synced = engine.source.synced or (not update.busy and self.lookups.settled)
        # Nor is it whole or current before the catalog has caught up, as with a new zone.
        lacking = engine.source.partial or engine.config.zones != self._zones
        self._zones = engine.config.zones
        engine.source = replace(
            source,
            synced=synced,
            stale=source.stale or (self.busy and engine.source.stale),
            partial=source.partial or (self.busy and lacking),
        )
        self.urgent = urgent or engine.source != before
        return update.gslbs

    def log_new(self, faults: Sequence[Fault]) -> None:
        for fault in faults:
            if fault not in self._logged:
                log.error("%s", fault)
        self._logged = set(faults)

    def _resolved(self, hostname: str, addresses: tuple[str, ...]) -> None:
        self._catalog.resolved(hostname, addresses)
        self._wake()
