"""Keeps this replica's ResolverInfo, whether or not it leads, is synced or is ready."""

import asyncio
import contextlib
import math
import time

from gslbdns.aio.waiting import next_tick
from gslbdns.controller.crd_discovery import CrdDiscovery
from gslbdns.controller.kinds import RESOLVER_INFO
from gslbdns.controller.planners.replicas import info_body, info_digest, info_name
from gslbdns.controller.writing.writer import Writer
from gslbdns.feature.first_read import in_time
from gslbdns.feature.interface import Context
from gslbdns.kube.kinds import key_for
from gslbdns.kube.store import StoreError
from gslbdns.model.explanation import timestamp
from gslbdns.model.objects import Key, Object

LOOK_SECONDS = 1.0
GAP_SECONDS = 3.0
"""The least time between two writes, but for the heartbeat."""
FAREWELL_SECONDS = 2.0


class ResolverInfoWriter:
    def __init__(self, context: Context, writer: Writer, crd_discovery: CrdDiscovery) -> None:
        self._context = context
        self._writer = writer
        self._crd_discovery = crd_discovery

    async def run(self) -> None:
        key = key_for(
            RESOLVER_INFO, self._context.config.namespace, info_name(self._context.info())
        )
        try:
            await self._beat(key)
        finally:
            if RESOLVER_INFO in self._crd_discovery.found:
                with contextlib.suppress(StoreError, TimeoutError):
                    async with asyncio.timeout(FAREWELL_SECONDS):
                        await self._context.store.delete(RESOLVER_INFO, key)

    async def _beat(self, key: Key) -> None:
        written, tried = "", -math.inf
        while True:
            await next_tick(LOOK_SECONDS)
            config, elapsed = self._context.config.controller, time.monotonic() - tried
            due = elapsed >= config.heartbeat_seconds
            if RESOLVER_INFO in self._crd_discovery.found and (due or elapsed >= GAP_SECONDS):
                body = info_body(self._context.info(), config, self._writer.leading)
                if due or info_digest(body) != written:
                    tried = time.monotonic()
                    written = info_digest(body) if await self._write(key, body) else ""

    async def _write(self, key: Key, body: Object) -> bool:
        metadata = {"name": key.name, "namespace": key.namespace}
        obj = {"metadata": metadata, "heartbeat": timestamp(time.time()), **body}
        try:
            await in_time(key, self._context.store.apply(RESOLVER_INFO, obj))
        except StoreError as error:
            self._writer.write_errors.add_failure(self, key, error)
            return False
        self._writer.write_errors.clear(self)
        return True
