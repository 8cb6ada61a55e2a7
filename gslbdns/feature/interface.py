"""How an optional part plugs into a replica."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from prometheus_client.registry import CollectorRegistry

from gslbdns.claims.catalog import Catalog
from gslbdns.config.schema import Config, ZoneConfig
from gslbdns.engine.effects import Effects
from gslbdns.engine.engine import Engine
from gslbdns.kube.objects.parsing import ParsedChange, Parser
from gslbdns.kube.store import Store
from gslbdns.model.fault import Fault
from gslbdns.model.imports import ImportView
from gslbdns.model.info import Info
from gslbdns.model.objects import Change, GroupKind, Key, Kind, SourceState
from gslbdns.nameserver.pool import Nameserver


class Context(Protocol):
    """The replica, as a feature sees it. `config` is replaced when the file is reloaded."""

    config: Config
    store: Store
    catalog: Catalog
    engine: Engine
    registry: CollectorRegistry

    @property
    def source(self) -> SourceState: ...

    def info(self) -> Info: ...

    def faults(self) -> Sequence[Fault]: ...

    def add_zones(self, zones: Sequence[ZoneConfig]) -> None:
        """Serve these beside the config file's, in place of any added before."""

    def wake(self) -> None:
        """Ask for a step soon, as after giving the engine an input."""


class Feature:
    """Each method but `run` is called on the event loop, and must not block it."""

    kinds: Sequence[Kind] = ()
    """What to watch. Every feature is shown every object that any part watches."""
    parsers: Mapping[GroupKind, Parser] = {}
    """Beyond the catalog's. A kind has one parser, so parts that share it name the same one."""
    nameserver: Nameserver | None = None
    """A listener of its own, which the replica binds, runs and measures."""
    loading = False
    """While true, the source's objects are held back and the replica's report is unsynced."""

    def accept(self, changes: Sequence[ParsedChange]) -> None:
        """Take note of objects."""

    def observe(self, changes: Sequence[Change]) -> None:
        """The same changes unparsed, for the writer, which compares what the API holds."""

    def prepare(self) -> None:
        """Runs before each step: publish what `accept` has changed."""

    def react(self, effects: Effects, gslbs: frozenset[Key]) -> None:
        """Runs after each input, twice a second at least. `gslbs`: the views that changed."""

    def faults(self) -> Sequence[Fault]:
        """What is wrong now, for the replica's info."""
        return ()

    def imports(self) -> Sequence[ImportView]:
        return ()

    async def run(self) -> None:
        """Background work, until cancelled. If it raises, it is logged and started again."""
