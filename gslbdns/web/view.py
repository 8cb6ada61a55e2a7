"""What the HTTP listener needs of a replica."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from prometheus_client.registry import CollectorRegistry

from gslbdns.claims.catalog import Catalog
from gslbdns.config.schema import Config
from gslbdns.engine.engine import Engine
from gslbdns.model.decision import Transition
from gslbdns.model.imports import ImportView
from gslbdns.model.info import Info
from gslbdns.nameserver.pool import Nameserver


class History(Protocol):
    @property
    def failovers(self) -> Mapping[str, int]: ...

    @property
    def recent(self) -> Sequence[Transition]: ...

    @property
    def revision(self) -> int: ...

    def history(self, host: str) -> Sequence[Transition]: ...


class View(Protocol):
    name: str
    config: Config
    catalog: Catalog
    engine: Engine
    nameserver: Nameserver
    registry: CollectorRegistry

    @property
    def journal(self) -> History: ...

    @property
    def nameservers(self) -> Sequence[Nameserver]: ...

    @property
    def ready(self) -> bool: ...

    def info(self) -> Info: ...

    def imports(self) -> Sequence[ImportView]: ...

    async def support_bundle(self) -> bytes: ...
