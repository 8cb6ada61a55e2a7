"""The interface between a replica and its optional features."""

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
from gslbdns.model.imports import ImportExplanation, ImportView
from gslbdns.model.info import Info
from gslbdns.model.objects import Change, GroupKind, Key, Kind, SourceState
from gslbdns.nameserver.pool import Nameserver


class Context(Protocol):
    """The replica, as a feature sees it. `config` is replaced when the file is reloaded."""

    config: Config
    store: Store
    catalog: Catalog
    engine: Engine
    nameserver: Nameserver
    registry: CollectorRegistry

    @property
    def source(self) -> SourceState: ...

    def info(self) -> Info: ...

    def faults(self) -> Sequence[Fault]: ...

    def add_zones(self, zones: Sequence[ZoneConfig]) -> None:
        """Serve these zones as well as the config file's. Replaces the zones added earlier."""

    def wake(self) -> None:
        """Request a step of the engine, for example after giving it an input."""


class Feature:
    """Every method is called on the event loop, and must not block it."""

    kinds: Sequence[Kind] = ()
    """The kinds to watch. Every feature receives the objects of all watched kinds."""
    parsers: Mapping[GroupKind, Parser] = {}
    """Parsers besides the catalog's. Features that share a kind must name the same parser."""
    nameserver: Nameserver | None = None
    """The feature's own DNS listener. The replica binds it, runs it and exports its metrics."""
    loading = False
    """While true, the source's objects are held back and the replica's report is unsynced."""
    may_serve = True
    """While false, `/readyz` fails."""

    def accept(self, changes: Sequence[ParsedChange]) -> None:
        """Receives changed objects, parsed."""

    def observe(self, changes: Sequence[Change]) -> None:
        """Receives the same changes unparsed. The writer compares them with what it plans."""

    def prepare(self) -> None:
        """Runs before each step, to publish the results of `accept` to the engine."""

    def react(self, effects: Effects, gslbs: frozenset[Key]) -> None:
        """Runs after each input, and at least twice a second. `gslbs` are those that changed."""

    def faults(self) -> Sequence[Fault]:
        return ()

    def imports(self) -> Sequence[ImportView]:
        return ()

    def explain_import(self, name: str, qtype: str = "A") -> ImportExplanation | None:
        """None unless the feature's listener has the name's zone. `qtype` is a type's mnemonic.

        Raises ValueError if either is malformed.
        """
        return None

    async def run(self) -> None:
        """Background work, until cancelled. If it raises, it is logged and started again."""
