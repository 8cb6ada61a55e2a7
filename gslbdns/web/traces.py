"""Answers each Trace once, and deletes it after its `ttlSeconds`."""

import asyncio
import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus

import msgspec

from gslbdns.aio.waiting import wait_until_set
from gslbdns.controller.writing.write_errors import WriteErrors, status_of
from gslbdns.feature.interface import Feature
from gslbdns.kube.objects.parsing import parse_change
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Change, Key, Object, SourceState
from gslbdns.model.trace import TRACE
from gslbdns.web.context import WebContext
from gslbdns.web.trace_replies import TraceRequest, parse_trace, reply_to

GAP_SECONDS = 0.02
BUSY_SHARE = 0.25
"""The largest share of the event loop's time that answering Traces may take."""
RETRY_SECONDS = 2.0
WRITE_SECONDS = 10.0

log = logging.getLogger(__name__)


@dataclass
class _PendingTrace:
    request: TraceRequest
    expires: float
    """On this replica's monotonic clock, so that clock skew cannot expire a Trace early."""
    answered: bool
    retry_at: float = 0.0

    @property
    def due(self) -> float:
        return max(self.retry_at, self.expires if self.answered else 0.0)


class Traces(Feature):
    """Runs its own watch. In the replica's watch, a missing RBAC rule for Traces would mark the
    whole source as partial, which changes answers."""

    def __init__(self, replica: WebContext) -> None:
        self._replica = replica
        self._store = replica.store
        self._boot = replica.engine.view.boot
        self._pending: dict[Key, _PendingTrace] = {}
        self._last_served: dict[str, float] = {}
        self._arrived = asyncio.Event()
        self._write_errors = WriteErrors()
        self._forbidden = False

    def faults(self) -> Sequence[Fault]:
        return self._write_errors.faults()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._store.watch([TRACE], self))
            while True:
                await self._reply_or_delete(*await self._next())

    def changed(self, changes: Sequence[Change]) -> None:
        for change in changes:
            key, request = change.key, parse_change(change, parse_trace).value
            if not isinstance(request, TraceRequest):
                self._pending.pop(key, None)
            elif key not in self._pending or self._pending[key].request.uid != request.uid:
                expires = time.monotonic() + request.spec.ttl_seconds
                for_another = request.spec.boot not in ("", self._boot)
                self._pending[key] = _PendingTrace(request, expires, answered=for_another)
                self._arrived.set()

    def source_changed(self, state: SourceState) -> None:
        if state.partial and state.faults and not self._forbidden:
            log.info("Traces are not answered: %s", state.faults[0])
        self._forbidden = state.partial

    async def _next(self) -> tuple[Key, _PendingTrace]:
        """Namespaces are served round-robin, so that one tenant's flood delays no other."""
        while True:
            self._arrived.clear()
            now = time.monotonic()
            if due := [key for key, trace in self._pending.items() if trace.due <= now]:
                key = min(due, key=lambda key: self._last_served.get(key.namespace, 0.0))
                self._last_served[key.namespace] = now
                return key, self._pending[key]
            self._last_served.clear()
            pause = min((trace.due - now for trace in self._pending.values()), default=math.inf)
            await wait_until_set(self._arrived, pause)

    async def _reply_or_delete(self, key: Key, trace: _PendingTrace) -> None:
        began = time.monotonic()
        # `answered` is set first, so that a Trace that triggers a bug is not retried forever.
        expired, trace.answered = began >= trace.expires, True
        reply = None if expired else await reply_to(self._replica, trace.request, key.namespace)
        verb = "delete" if expired else "patch"
        rest = max((time.monotonic() - began) * (1 / BUSY_SHARE - 1), GAP_SECONDS)
        try:
            async with asyncio.timeout(WRITE_SECONDS):
                if reply is None:
                    trace.retry_at = began + WRITE_SECONDS
                    await self._store.delete(TRACE, key, uid=trace.request.uid)
                else:
                    await self._write(key, trace.request.uid, msgspec.to_builtins(reply))
            self._write_errors.clear(verb)
        except (StoreError, TimeoutError) as error:
            status = status_of(error)
            if status == HTTPStatus.FORBIDDEN:
                self._write_errors.add_failure(verb, key, error)
            if status in (0, HTTPStatus.FORBIDDEN) or status >= HTTPStatus.TOO_MANY_REQUESTS:
                trace.answered, trace.retry_at = False, time.monotonic() + RETRY_SECONDS
        await asyncio.sleep(rest)

    async def _write(self, key: Key, uid: str, reply: Object) -> None:
        """Each replica is a separate field manager, so it owns one entry of `status.replies`."""
        metadata = {"name": key.name, "namespace": key.namespace, "uid": uid}
        obj = {"metadata": metadata, "status": {"replies": [reply]}}
        await self._store.apply(TRACE, obj, status=True, manager=f"gslbdns-{self._boot}")
