"""Persists state in one ConfigMap. Every replica reads it at startup, and the leader writes it.

Each write carries the resourceVersion that was last read, so it never overwrites unmerged state.
The ConfigMap is not watched, because a forbidden watch would make the whole source partial.
"""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Hashable
from contextlib import suppress
from http import HTTPStatus

from msgspec.structs import replace

from gslbdns.aio.backoff import Backoff
from gslbdns.aio.waiting import wait_until_set
from gslbdns.controller.delay import AwaitableDelay
from gslbdns.controller.kinds import CONFIG_MAP
from gslbdns.controller.writing.write_errors import WriteErrors, fault_of
from gslbdns.controller.writing.writer import Writer
from gslbdns.feature.first_read import first_read, with_timeout
from gslbdns.feature.interface import Context
from gslbdns.kube.api.resources import is_rbac_refusal
from gslbdns.kube.kinds import key_for
from gslbdns.kube.store import ABSENT, StoreError
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Object
from gslbdns.persistence.format.document import (
    DECODE_ERRORS,
    NewerFormatError,
    T,
    Work,
    from_config_map,
    to_config_map,
)

FIRST_DELAY = 0.25
SLICE_SECONDS = 0.005
FLUSH_SECONDS = 3.0


class PersistedConfigMap(ABC):
    pause_range: tuple[float, float]
    cpu_share: float
    """The pause after a save, within `pause_range`, limits saves to this share of a core."""
    is_urgent: bool
    """Otherwise a save waits while answers are changing, so that it does not slow a failover."""

    def __init__(
        self, context: Context, writer: Writer, write_errors: WriteErrors, part: str
    ) -> None:
        config = context.config
        self.key = key_for(CONFIG_MAP, config.namespace, _name(part, config.controller.resolver))
        self.loading = True
        """True until the first read has succeeded or been refused."""
        self._context = context
        self._writer = writer
        self._errors = write_errors
        self._version = ""
        """The resourceVersion that was last read or written. Empty before the first read."""
        self._digest: Hashable = None
        """The digest of the stored content. None if there is no usable content."""
        self._has_newer_format = False
        self._changed = False
        self._read_due = 0.0
        self._cpu_seconds = 0.0
        self._woken = asyncio.Event()
        self._delay = AwaitableDelay()

    @abstractmethod
    async def _restore(self, data: bytes | None) -> Hashable:
        """Give the stored state to the engine, and return its digest. Raises DECODE_ERRORS."""

    @abstractmethod
    async def _save(self) -> None:
        """Pack the current state, and call `_write` if it differs from what is stored."""

    def note_change(self) -> None:
        self._changed = True
        self._delay.note_change(time.monotonic())
        if self._writer.leading:
            self._woken.set()

    def note_leading(self) -> None:
        """A new leader reads again, because the previous one may have written since."""
        self._read_due = 0.0
        self.note_change()

    async def run(self) -> None:
        """When cancelled, it first writes any unsaved change."""
        try:
            await self._load()
            await self._reconcile_forever()
        except asyncio.CancelledError:
            await self._flush()
            raise

    async def _load(self) -> None:
        try:
            await self._on_read(await first_read(self._context, CONFIG_MAP, self.key))
        except StoreError as error:
            self._on_store_error("read", error)
        finally:
            self.loading = False
            self._context.wake()

    async def _reconcile_forever(self) -> None:
        backoff = Backoff(FIRST_DELAY, self._context.config.controller.heartbeat_seconds)
        while True:
            self._woken.clear()
            interval = backoff.longest = self._context.config.controller.heartbeat_seconds
            self._cpu_seconds = 0.0
            try:
                saved = await self._reconcile()
            except StoreError:
                await asyncio.sleep(max(backoff.next_delay(), self._pause()))
                continue
            backoff.reset()
            if saved:
                await asyncio.sleep(self._pause())
            await wait_until_set(self._woken, interval)
            if not self.is_urgent:
                await self._delay.wait()

    def _pause(self) -> float:
        shortest, longest = self.pause_range
        return min(max(shortest, self._cpu_seconds / self.cpu_share), longest)

    async def _flush(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(FLUSH_SECONDS):
                # A cancelled write may have been applied, and then the first attempt conflicts.
                for _ in range(2):
                    if self._changed and self._writer.leading:
                        with suppress(StoreError):
                            await self._reconcile()

    async def _reconcile(self) -> bool:
        """Returns whether it has saved. Raises StoreError."""
        step = "read"
        try:
            # The leader polls to notice a deletion, and others to notice that a fault is fixed.
            polls = self._writer.leading or self._errors.has((self, "content"))
            if not self._version or (polls and time.monotonic() >= self._read_due):
                request = self._context.store.get(CONFIG_MAP, self.key)
                await self._on_read(await with_timeout(self.key, request))
            step = "write"
            if saving := self._changed and self._writer.leading and not self._has_newer_format:
                await self._save_changes()
        except StoreError as error:
            self._read_due = 0.0
            self._on_store_error(step, error)
            raise
        self._errors.clear((self, "read"))
        self._errors.clear((self, "write"))
        if not self._writer.leading:
            self._errors.clear((self, "size"))
        return saving

    async def _save_changes(self) -> None:
        self._changed = False
        try:
            await self._save()
        except BaseException:
            self._changed = True
            raise

    async def _on_read(self, obj: Object | None) -> None:
        version = obj["metadata"]["resourceVersion"] if obj else ABSENT
        if version != self._version:
            self._changed, self._has_newer_format, self._digest = True, False, None
            try:
                self._digest = await self._restore(from_config_map(obj) if obj else None)
                self._errors.clear((self, "content"))
            except NewerFormatError as error:
                self._has_newer_format = True
                remedy = "run the later release again, or delete it to have it replaced"
                self._add_fault("content", f"it is neither used nor written: {error}", remedy)
            except DECODE_ERRORS as error:
                self._note_damage(error)
            self._version = version
            self._context.wake()
        self._read_due = time.monotonic() + self._context.config.controller.heartbeat_seconds
        self._errors.clear((self, "read"))

    async def _write(self, data: bytes, digest: Hashable) -> None:
        metadata: Object = {
            "name": self.key.name,
            "namespace": self.key.namespace,
            "resourceVersion": self._version,
            "labels": {"gslbdns.io/memory": self._context.config.controller.resolver},
        }
        if self._context.config.controller.declared:
            metadata["ownerReferences"] = await self._owner_references()
        if not self._writer.leading:
            fault = Fault(str(self.key), "the Lease was lost", "the new leader writes it")
            raise StoreError(fault, HTTPStatus.CONFLICT)
        obj = {"metadata": metadata, **to_config_map(data)}
        written = await with_timeout(self.key, self._context.store.apply(CONFIG_MAP, obj))
        assert written is not None
        self._version, self._digest = written["metadata"]["resourceVersion"], digest
        self._errors.clear((self, "content"))

    async def _compute(self, work: Work[T]) -> T:
        """Runs the work in slices, so that it does not delay heartbeats on the same event loop."""
        while True:
            began = time.thread_time()
            try:
                while time.thread_time() - began < SLICE_SECONDS:
                    next(work)
            except StopIteration as done:
                result: T = done.value
                return result
            finally:
                self._cpu_seconds += time.thread_time() - began
            await asyncio.sleep(0)

    async def _owner_references(self) -> list[Object]:
        """Those of the resolver's config ConfigMap, so that both go with their GslbResolver."""
        key = replace(self.key, name=_name("resolver", self._context.config.controller.resolver))
        config = await with_timeout(key, self._context.store.get(CONFIG_MAP, key))
        return list(config["metadata"].get("ownerReferences", ())) if config else []

    def _note_damage(self, error: Exception) -> None:
        self._digest, self._changed = None, True
        remedy = "the leader replaces it with what it knows; check that no drain is missing"
        self._add_fault("content", f"it cannot be used: {error}", remedy)

    def _add_fault(self, topic: str, problem: str, remedy: str) -> None:
        self._errors.add((self, topic), Fault(str(self.key), problem, remedy))

    def _note_size(self, left_out: str, remedy: str) -> None:
        if left_out:
            self._add_fault("size", f"it is full, and leaves out {left_out}", remedy)
        else:
            self._errors.clear((self, "size"))

    def _on_store_error(self, step: str, error: StoreError) -> None:
        config = self._context.config
        in_outage = self._context.source.stale and error.status != HTTPStatus.FORBIDDEN
        if in_outage or error.status == HTTPStatus.CONFLICT:
            return
        if is_rbac_refusal(error):
            names = ", ".join(_name(p, config.controller.resolver) for p in ("ledger", "hosts"))
            fault = Fault(
                f"ConfigMaps {names}",
                "this account may not keep them, so a replaced pod forgets drains and peers' hosts",
                f'add the rule {{apiGroups: [""], resources: [configmaps], resourceNames: [{names}]'
                f", verbs: [get, create, patch]}} to this account's Role in {config.namespace}",
            )
            self._errors.add((self, step), fault)
        else:
            self._errors.add((self, step), fault_of(self.key, error), (step, error.status))


def _name(part: str, resolver: str) -> str:
    return f"gslbdns-{part}-{resolver}"
