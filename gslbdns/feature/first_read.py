"""Reads an object that a replica needs before its report may count as synced."""

import asyncio
import time
from collections.abc import Awaitable
from http import HTTPStatus

from gslbdns.feature.interface import Context
from gslbdns.kube.store import StoreError, timed_out
from gslbdns.model.objects import Key, Kind, Object

REQUEST_SECONDS = 10.0
RETRY_SECONDS = 0.5
GIVE_UP_SECONDS = 30.0
"""How long to retry while the server serves the other objects, but fails on this one."""


async def with_timeout(key: Key, request: Awaitable[Object | None]) -> Object | None:
    """Await a request. A timeout is raised as StoreError, like any other failure."""
    try:
        async with asyncio.timeout(REQUEST_SECONDS):
            return await request
    except TimeoutError as error:
        raise StoreError(timed_out(key)) from error


async def first_read(context: Context, kind: Kind, key: Key) -> Object | None:
    """Retries throughout an outage. Raises StoreError if a working server withholds the object."""
    give_up = time.monotonic() + GIVE_UP_SECONDS
    while True:
        # An API server returns 403 until it has loaded its RBAC rules. So errors count only
        # once the source has synced.
        synced = context.source.synced
        try:
            return await with_timeout(key, context.store.get(kind, key))
        except StoreError as error:
            if not (synced and error.status):
                give_up = time.monotonic() + GIVE_UP_SECONDS
            elif error.status == HTTPStatus.FORBIDDEN or time.monotonic() >= give_up:
                raise
        await asyncio.sleep(RETRY_SECONDS)
