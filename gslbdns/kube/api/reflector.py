"""Turns one kind's lists and watch events into changes."""

import asyncio
import random
import time
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing

import aiohttp

from gslbdns.kube.api.client import Api, ApiRequest
from gslbdns.kube.api.codec import key_of, tidy
from gslbdns.kube.api.resources import collection_path
from gslbdns.model.objects import Change, Key, Kind, Object

BATCH = 50
"""Changes delivered before other tasks get a turn."""
WATCH_SECONDS = (5, 7)
"""The server is asked to end each watch this soon. A quiet kind then still shows signs of life."""
SILENCE_SECONDS = 10.0


class Reflector:
    def __init__(self, api: Api, kind: Kind, deliver: Callable[[Sequence[Change]], None]) -> None:
        self.held: dict[Key, str] = {}
        """The resourceVersion of each object that has been delivered."""
        self.position = ""
        """Where the next watch starts. Empty where a list has to come first."""
        self.heard = time.monotonic()
        self._api = api
        self._kind = kind
        self._deliver = deliver
        self._version = ""

    async def relist(self, version: str) -> None:
        """Deliver what differs from the objects held. Only a whole list shows what is gone."""
        kind, gone = self._kind, set(self.held)
        if version != self._version:
            self._version, self.held = version, dict.fromkeys(self.held, "")
        pages = self._api.pages(self.path(), {"labelSelector": kind.label_selector})
        async for page in pages:
            self.heard = time.monotonic()
            listed = [Change(key_of(obj, kind), tidy(obj, kind, version)) for obj in page["items"]]
            gone.difference_update(change.key for change in listed)
            await self._publish([c for c in listed if self.held.get(c.key) != _revision(c.object)])
        await self._publish([Change(key, None) for key in sorted(gone)])
        self.position = _revision(page)

    async def clear(self) -> None:
        await self._publish([Change(key, None) for key in self.held])

    async def watch(self, opened: Callable[[], None]) -> None:
        """Deliver events until the server ends the watch."""
        query = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self.position,
            "labelSelector": self._kind.label_selector,
            "timeoutSeconds": str(random.randint(*WATCH_SECONDS)),
        }
        request = ApiRequest("GET", self.path(), query, patience=SILENCE_SECONDS)
        async with self._api.open(request) as reply, aclosing(_line_batches(reply)) as batches:
            self.heard = time.monotonic()
            opened()
            async for lines in batches:
                self.heard = time.monotonic()
                await self._take([self._api.parse(line) for line in lines])

    async def _take(self, events: Sequence[Object]) -> None:
        changes, position, failure = [], self.position, None
        for event in events:
            obj = event["object"]
            if event["type"] == "ERROR":
                failure = self._api.refusal(obj.get("code", 500), obj)
                break
            position = _revision(obj)
            if event["type"] != "BOOKMARK":
                now = None if event["type"] == "DELETED" else tidy(obj, self._kind, self._version)
                changes.append(Change(key_of(obj, self._kind), now))
        await self._publish(changes)
        self.position = position
        if failure:
            raise failure

    async def _publish(self, changes: Sequence[Change]) -> None:
        for start in range(0, len(changes), BATCH):
            batch = changes[start : start + BATCH]
            self._deliver(batch)
            for key, obj, _ in batch:
                if obj is None:
                    self.held.pop(key, None)
                else:
                    self.held[key] = _revision(obj)
            await asyncio.sleep(0)

    def path(self, fallback_namespace: str = "") -> str:
        namespace = self._kind.namespace or fallback_namespace
        return collection_path(self._kind, self._version, namespace)


def _revision(obj: Object | None) -> str:
    return obj["metadata"]["resourceVersion"] if obj else ""


async def _line_batches(response: aiohttp.ClientResponse) -> AsyncGenerator[list[bytearray], None]:
    """Whole lines of any length, as soon as they arrive."""
    pending = bytearray()
    async for chunk in response.content.iter_any():
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            for start in range(0, len(lines), BATCH):
                yield lines[start : start + BATCH]
