"""The one interface of both back ends."""

from collections.abc import Sequence
from typing import Protocol

from gslbdns.model.fault import Fault
from gslbdns.model.objects import Change, Key, Kind, Object, SourceState


class StoreError(Exception):
    """A read or write failed."""

    def __init__(self, fault: Fault, status: int = 0) -> None:
        super().__init__(str(fault))
        self.fault = fault
        self.status = status
        """The HTTP status, which the directory store imitates. 0 where nothing answered."""


def timed_out(key: Key) -> Fault:
    return Fault(str(key), "the API did not answer in time", "it will be tried again")


class Observer(Protocol):
    def changed(self, changes: Sequence[Change]) -> None:
        """Objects have changed. The store keeps no copy of them."""

    def source_changed(self, state: SourceState) -> None:
        """Comes after the changes that it vouches for."""


class Store(Protocol):
    async def watch(self, kinds: Sequence[Kind], observer: Observer) -> None:
        """Deliver every object, then every change, until cancelled. Outages are retried."""

    async def list(self, kind: Kind, namespace: str = "") -> Sequence[Object]:
        """The objects as they are now, each with its `apiVersion` and `kind`."""

    async def get(self, kind: Kind, key: Key) -> Object | None: ...

    async def create(self, kind: Kind, obj: Object) -> Object:
        """Fails with 409 where the name is taken."""

    async def apply(
        self, kind: Kind, obj: Object, *, status: bool = False, manager: str = "gslbdns"
    ) -> Object:
        """Server-side apply, forced. A `resourceVersion` or `uid` in `obj` is a precondition.

        The store fills in `apiVersion` and `kind`, here and in `create`.
        """

    async def delete(self, kind: Kind, key: Key, *, uid: str = "") -> None:
        """Succeeds where the object is already gone. A `uid` is a precondition."""

    async def close(self) -> None: ...
