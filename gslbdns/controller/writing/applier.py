"""Sends the backlog's writes to the API, at a limited rate.

New writes go first, then Events, then retries, so an object that keeps failing delays no other.
"""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from gslbdns.controller.events import event_object
from gslbdns.controller.kinds import EVENT
from gslbdns.controller.plan import Event
from gslbdns.controller.writing.backlog import Backlog, Slot, Write
from gslbdns.controller.writing.comparison import has_extra_entries, section
from gslbdns.controller.writing.retries import Retries
from gslbdns.controller.writing.write_errors import WriteErrors, fault_of, status_of
from gslbdns.feature.interface import Context
from gslbdns.kube.kinds import key_for
from gslbdns.kube.store import StoreError
from gslbdns.model.explanation import timestamp
from gslbdns.model.objects import Object

if TYPE_CHECKING:
    from gslbdns.kube.api.store import KubernetesStore

CONCURRENCY = 8
BURST_SECONDS = 0.1
MAX_EVENTS = 10_000
REFUSALS = (400, 403, 404, 413, 422)


class Applier:
    def __init__(
        self,
        context: Context,
        store: "KubernetesStore",
        backlog: Backlog,
        errors: WriteErrors,
        term_left: Callable[[], float],
    ) -> None:
        """`term_left` returns the seconds for which this replica may keep writing."""
        self._context = context
        self._store = store
        self._backlog = backlog
        self._errors = errors
        self._term_left = term_left
        self._retries = Retries()
        self._events: deque[Event] = deque(maxlen=MAX_EVENTS)
        self._in_flight: set[Slot] = set()
        self._awake = asyncio.Event()

    def emit(self, event: Event) -> None:
        self._events.append(event)

    def wake(self) -> None:
        self._awake.set()

    async def run(self) -> None:
        capacity, next_send = asyncio.Semaphore(CONCURRENCY), 0.0
        while self._in_flight:  # These writes were cancelled with the last run, before starting.
            self._backlog.requeue(self._in_flight.pop())
        async with asyncio.TaskGroup() as tasks:
            while True:
                await asyncio.sleep(next_send - time.monotonic())
                await capacity.acquire()
                while (work := self._next_work()) is None:
                    self._awake.clear()
                    await self._awake.wait()
                sending = self._record_event(work) if isinstance(work, Event) else self._send(work)
                tasks.create_task(sending).add_done_callback(lambda _: capacity.release())
                interval = 1 / self._context.config.controller.writes_per_second
                next_send = max(next_send, time.monotonic() - BURST_SECONDS) + interval

    def _next_work(self) -> Write | Event | None:
        now, due = time.monotonic(), self._backlog.due
        self._retries.expire(now)
        if not self._term_left():
            self._step_down()
            return None
        while due:
            slot = next(iter(due))
            del due[slot]
            if write := self._admit(slot, now):
                return write
        if self._events:
            return self._events.popleft()
        while retry := self._retries.pop_due(now):
            if not self._backlog.differs(retry):
                self._errors.clear(retry)
            elif write := self._admit(retry, now):
                return write
        return None

    def _step_down(self) -> None:
        self._events.clear()
        self._errors.clear(EVENT)
        while slot := self._retries.pop_due(math.inf):
            self._errors.clear(slot)
            self._backlog.requeue(slot)

    def _admit(self, slot: Slot, now: float) -> Write | None:
        if slot in self._in_flight:
            return None
        write = self._backlog.write_for(slot, timestamp(time.time()))
        if not self._retries.admit(slot, write.digest, now):
            return None
        self._in_flight.add(slot)
        return write

    async def _send(self, write: Write) -> None:
        slot = write.slot
        try:
            async with asyncio.timeout(self._term_left()):
                result = await self._request(write)
        except (StoreError, TimeoutError) as error:
            self._failed(write, error)
        else:
            self._backlog.written(write, result, time.monotonic())
            self._errors.clear(slot)
        finally:
            self._in_flight.discard(slot)
            self._backlog.requeue(slot)
            self.wake()

    async def _request(self, write: Write) -> Object | None:
        kind, obj = write.kind, write.object
        if write.verb == "delete":
            await self._store.delete(kind, write.slot.key, uid=obj["metadata"]["uid"])
            return None
        if write.verb == "create":
            # Fields set by a POST would survive later applies that drop them. An apply with an
            # unused resourceVersion creates the object if the name is free, and else gets 409.
            obj = {**obj, "metadata": {**obj["metadata"], "resourceVersion": "1"}}
        if write.slot.status:
            return await self._set_status(write)
        return await self._store.apply(kind, obj)

    async def _set_status(self, write: Write) -> Object:
        """Falls back on a patch, since an apply cannot empty a map or drop k8gb's entries."""
        try:
            result = await self._store.apply(write.kind, write.object, status=True)
            if not has_extra_entries(section(result, "status"), write.object["status"]):
                return result
        except StoreError as error:
            # An apply that empties a map is refused as invalid, with causes. A webhook gives none.
            if error.status != 422 or not error.details.get("causes"):
                raise
        return await self._store.overwrite_status(write.kind, write.object)

    def _failed(self, write: Write, error: Exception) -> None:
        self._retries.postpone(write.slot)
        status = status_of(error)
        gone = status == 404 and write.verb == "status"
        if status == 409 or gone or _is_namespace_terminating(error):
            return  # Not a fault: the watch will deliver the object's new state.
        fault = fault_of(write.slot.key, error)
        self._errors.add(write.slot, fault, (write.kind, write.slot.status, status))
        if status in REFUSALS:
            self._backlog.refused(write, fault.message)

    async def _record_event(self, event: Event) -> None:
        obj = event_object(event, timestamp(time.time()), time.time_ns())
        key = key_for(EVENT, event.key.namespace, obj["metadata"]["name"])
        try:
            async with asyncio.timeout(self._term_left()):
                if not (event.is_ongoing and await self._store.get(EVENT, key)):
                    await self._store.create(EVENT, obj)
            self._errors.clear(EVENT)
        except (StoreError, TimeoutError) as error:
            if status_of(error) not in (404, 409) and not _is_namespace_terminating(error):
                self._errors.add_failure(EVENT, key, error)


def _is_namespace_terminating(error: Exception) -> bool:
    return isinstance(error, StoreError) and error.fault.code == "NamespaceTerminating"
