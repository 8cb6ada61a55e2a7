"""Where one command asks its questions and writes its objects."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar
from urllib.parse import quote

from msgspec.structs import replace

from gslbdns.cli.client import ReplicaClient
from gslbdns.model.fault import FaultError
from gslbdns.model.trace import TraceSpec

if TYPE_CHECKING:
    from gslbdns.cli.blocking_store import BlockingStore
    from gslbdns.cli.tracer import Tracer

T = TypeVar("T")

EVERY = ""
"""In place of a namespace: all of them, as the operator's sees them."""


class Where(NamedTuple):
    server: str | None
    kubeconfig: str | None
    context: str | None
    namespace: str | None
    all_namespaces: bool
    request_timeout: float
    directory: Path | None


class Session:
    """The Kubernetes API is touched only where it is needed, so `--server` works without it."""

    def __init__(self, where: Where) -> None:
        self.where = where
        self.ready = True
        """False once a list has come from a replica that is not."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "store" in vars(self):
            self.store.close()

    @cached_property
    def store(self) -> "BlockingStore":
        from gslbdns.cli.blocking_store import BlockingStore

        where = self.where
        try:
            return BlockingStore(where.directory, where.kubeconfig, where.context)
        except FaultError as error:
            if where.kubeconfig or where.context:
                raise
            other = "write with --directory" if where.server else "ask a replica with --server URL"
            faults = (replace(f, remedy=f"{f.remedy}; or {other}") for f in error.faults)
            raise FaultError(faults) from None

    @cached_property
    def tracer(self) -> "Tracer":
        from gslbdns.cli.tracer import Tracer

        home = self.where.namespace or self.store.namespace
        return Tracer(self.store, home, self.where.request_timeout)

    def namespace(self, *, writing: bool = False) -> str:
        """The one given; else the context's where a kubeconfig is in use; else EVERY."""
        where = self.where
        if where.all_namespaces:
            return EVERY
        uses_kubeconfig = not where.server or (writing and not where.directory)
        return where.namespace or (self.store.namespace if uses_kubeconfig else EVERY)

    def ask(self, spec: TraceSpec, shape: type[T], namespace: str = EVERY) -> T:
        """One replica's answer."""
        if not self.where.server:
            found, self.ready = self.tracer.ask(spec, shape, namespace)
            return found
        replica = ReplicaClient(self.where.server, self.where.request_timeout)
        if spec.ask == "Explain":
            path = f"hosts/{quote(spec.host, safe='')}"
            return replica.get(path, shape, client=spec.client, namespace=namespace)
        query = {"site": spec.site, "host": spec.host, "lastResort": "true" * spec.last_resort}
        found = replica.get(spec.ask.lower(), shape, namespace=namespace, **query)
        self.ready = getattr(found, "ready", True)
        return found
