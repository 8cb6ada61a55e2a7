"""Keeps one ConfigMap. Every replica reads it at its start, and the leader writes it.

A write names the version that was last read, so it never replaces what it has not merged. The
object is not watched: a forbidden watch would make the whole source partial.
"""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Hashable
from contextlib import suppress
from http import HTTPStatus

from gslbdns.aio.backoff import Backoff
from gslbdns.aio.waiting import wait_until_set
from gslbdns.controller.kinds import CONFIG_MAP
from gslbdns.controller.writing.write_errors import WriteErrors, fault_of
from gslbdns.controller.writing.writer import Writer
from gslbdns.feature.first_read import first_read, in_time
from gslbdns.feature.interface import Context
from gslbdns.kube.api.resources import is_rbac_refusal
from gslbdns.kube.kinds import key_for
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Object
from gslbdns.persistence.format.document import (
    DAMAGE,
    NewerFormatError,
    T,
    Work,
    from_config_map,
    to_config_map,
)

FIRST_DELAY = 0.25
TURN_SECONDS = 0.005
FLUSH_SECONDS = 3.0
ABSENT = "1"
"""A version that no object has. An apply with it creates the object, or fails with 409."""


class Keeper(ABC):
    def __init__(
        self, context: Context, writer: Writer, write_errors: WriteErrors, part: str
    ) -> None:
        config = context.config
        self.key = key_for(CONFIG_MAP, config.namespace, _name(part, config.controller.resolver))
        self.loading = True
        """The first read has neither succeeded nor been refused."""
        self._context = context
        self._writer = writer
        self._complaints = write_errors
        self._version = ""
        """Of the object as it was last read or written. Empty until then."""
        self._digest: Hashable = None
        """Of its content. None where there is none that can be used."""
        self._newer = False
        self._changed = False
        self._read_due = 0.0
        self._cpu_seconds = 0.0
        self._woken = asyncio.Event()

    @abstractmethod
    async def _recall(self, data: bytes | None) -> Hashable:
        """Give the engine what is stored, and return its digest. Raises one of DAMAGE."""

    @abstractmethod
    async def _save(self) -> None:
        """Call `_write`, unless nothing differs."""

    @abstractmethod
    def _pause(self, cpu_seconds: float) -> float:
        """How long to wait after a save that cost so much."""

    def note_change(self) -> None:
        self._changed = True
        if self._writer.leading:
            self._woken.set()

    def note_leading(self) -> None:
        """The last leader may have written since this replica read."""
        self._read_due = 0.0
        self.note_change()

    async def run(self) -> None:
        """Once cancelled, it writes what is still unwritten."""
        try:
            await self._load()
            await self._keep()
        except asyncio.CancelledError:
            await self._flush()
            raise

    async def _load(self) -> None:
        try:
            await self._take(await first_read(self._context, CONFIG_MAP, self.key))
        except StoreError as error:
            self._complain("read", error)
        finally:
            self.loading = False
            self._context.wake()

    async def _keep(self) -> None:
        backoff = Backoff(FIRST_DELAY, self._context.config.controller.heartbeat_seconds)
        while True:
            self._woken.clear()
            interval = backoff.longest = self._context.config.controller.heartbeat_seconds
            self._cpu_seconds = 0.0
            try:
                saved = await self._reconcile()
            except StoreError:
                await asyncio.sleep(max(backoff.next_delay(), self._pause(self._cpu_seconds)))
                continue
            backoff.reset()
            if saved:
                await asyncio.sleep(self._pause(self._cpu_seconds))
            await wait_until_set(self._woken, interval)

    async def _flush(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(FLUSH_SECONDS):
                # A write that was cancelled may have landed, and then the first try conflicts.
                for _ in range(2):
                    if self._changed and self._writer.leading:
                        with suppress(StoreError):
                            await self._reconcile()

    async def _reconcile(self) -> bool:
        """Returns whether it has saved. Raises StoreError."""
        step = "read"
        try:
            # The leader notices a deletion, and a replica with a fault that it is mended.
            curious = self._writer.leading or self._complaints.has((self, "content"))
            if not self._version or (curious and time.monotonic() >= self._read_due):
                request = self._context.store.get(CONFIG_MAP, self.key)
                await self._take(await in_time(self.key, request))
            step = "write"
            if saving := self._changed and self._writer.leading and not self._newer:
                await self._save_changes()
        except StoreError as error:
            self._read_due = 0.0
            self._complain(step, error)
            raise
        self._complaints.clear((self, "read"))
        self._complaints.clear((self, "write"))
        if not self._writer.leading:
            self._complaints.clear((self, "size"))
        return saving

    async def _save_changes(self) -> None:
        self._changed = False
        try:
            await self._save()
        except BaseException:
            self._changed = True
            raise

    async def _take(self, obj: Object | None) -> None:
        version = obj["metadata"]["resourceVersion"] if obj else ABSENT
        if version != self._version:
            self._changed, self._newer, self._digest = True, False, None
            try:
                self._digest = await self._recall(from_config_map(obj) if obj else None)
                self._complaints.clear((self, "content"))
            except NewerFormatError as error:
                self._newer = True
                remedy = "run the later release again, or delete it to have it replaced"
                fault = Fault(str(self.key), f"it is neither used nor written: {error}", remedy)
                self._complaints.add((self, "content"), fault)
            except DAMAGE as error:
                self._note_damage(error)
            self._version = version
            self._context.wake()
        interval = self._context.config.controller.heartbeat_seconds
        self._read_due = time.monotonic() + interval
        self._complaints.clear((self, "read"))

    async def _write(self, data: bytes, digest: Hashable) -> None:
        metadata: Object = {
            "name": self.key.name,
            "namespace": self.key.namespace,
            "resourceVersion": self._version,
            "labels": {"gslbdns.io/memory": self._context.config.controller.resolver},
        }
        if self._context.config.controller.declared:
            metadata["ownerReferences"] = await self._owners()
        if not self._writer.leading:
            fault = Fault(str(self.key), "the Lease was lost", "the new leader writes it")
            raise StoreError(fault, HTTPStatus.CONFLICT)
        request = self._context.store.apply(
            CONFIG_MAP, {"metadata": metadata, **to_config_map(data)}
        )
        written = await in_time(self.key, request)
        assert written is not None
        self._version, self._digest = written["metadata"]["resourceVersion"], digest
        self._complaints.clear((self, "content"))

    async def _compute(self, work: Work[T]) -> T:
        """Heartbeats share this event loop, so they get a turn between the pieces of the work."""
        while True:
            began = time.thread_time()
            try:
                while time.thread_time() - began < TURN_SECONDS:
                    next(work)
            except StopIteration as done:
                result: T = done.value
                return result
            finally:
                self._cpu_seconds += time.thread_time() - began
            await asyncio.sleep(0)

    async def _owners(self) -> list[Object]:
        """Those of a declared resolver's config, so that its memory goes with its GslbResolver."""
        key = self.key._replace(name=_name("resolver", self._context.config.controller.resolver))
        config = await in_time(key, self._context.store.get(CONFIG_MAP, key))
        return list(config["metadata"].get("ownerReferences", ())) if config else []

    def _note_damage(self, error: Exception) -> None:
        self._digest, self._changed = None, True
        remedy = "the leader replaces it with what it knows; check that no drain is missing"
        fault = Fault(str(self.key), f"it cannot be used: {error}", remedy)
        self._complaints.add((self, "content"), fault)

    def _note_size(self, left_out: str, remedy: str) -> None:
        if left_out:
            fault = Fault(str(self.key), f"it is full, and leaves out {left_out}", remedy)
            self._complaints.add((self, "size"), fault)
        else:
            self._complaints.clear((self, "size"))

    def _complain(self, step: str, error: StoreError) -> None:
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
            self._complaints.add((self, step), fault)
        else:
            self._complaints.add((self, step), fault_of(self.key, error), (step, error.status))


def _name(part: str, resolver: str) -> str:
    return f"gslbdns-{part}-{resolver}"
