"""Writes this replica's ResolverInfo, even while the replica is not leader, synced or ready."""

import asyncio
import contextlib
import math
import time
from collections.abc import Container

from gslbdns.aio.waiting import next_tick
from gslbdns.controller.kinds import RESOLVER_INFO
from gslbdns.controller.planners.replicas import info_body, info_digest, info_name
from gslbdns.controller.writing.writer import Writer
from gslbdns.feature.first_read import with_timeout
from gslbdns.feature.interface import Context
from gslbdns.kube.kinds import key_for
from gslbdns.kube.store import StoreError
from gslbdns.model.explanation import timestamp
from gslbdns.model.objects import Key, Kind, Object

CHECK_SECONDS = 1.0
GAP_SECONDS = 3.0
"""The least time between two writes, unless a heartbeat is due."""
DELETE_SECONDS = 2.0


async def publish_resolver_info(context: Context, writer: Writer, crds: Container[Kind]) -> None:
    """Writes once `crds` has the kind, and deletes the object when cancelled."""
    key = key_for(RESOLVER_INFO, context.config.namespace, info_name(context.info()))
    written, tried = "", -math.inf
    try:
        while True:
            await next_tick(CHECK_SECONDS)
            config, elapsed = context.config.controller, time.monotonic() - tried
            due = elapsed >= config.heartbeat_seconds
            if RESOLVER_INFO in crds and (due or elapsed >= GAP_SECONDS):
                body = info_body(context.info(), config, writer.leading)
                if due or info_digest(body) != written:
                    tried = time.monotonic()
                    written = info_digest(body) if await _write(context, writer, key, body) else ""
    finally:
        if RESOLVER_INFO in crds:
            with contextlib.suppress(StoreError, TimeoutError):
                async with asyncio.timeout(DELETE_SECONDS):
                    await context.store.delete(RESOLVER_INFO, key)


async def _write(context: Context, writer: Writer, key: Key, body: Object) -> bool:
    metadata = {"name": key.name, "namespace": key.namespace}
    obj = {"metadata": metadata, "heartbeat": timestamp(time.time()), **body}
    try:
        await with_timeout(key, context.store.apply(RESOLVER_INFO, obj))
    except StoreError as error:
        writer.write_errors.add_failure(key, key, error)
        return False
    writer.write_errors.clear(key)
    return True
