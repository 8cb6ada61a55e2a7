"""Checks that a quiet watch is still a true one.

A watch is served from the API server's cache. It stays open, and says nothing, where that server
has lost etcd, or where etcd was restored to a time before the watch's position. A list with no
resourceVersion has to ask etcd, so it shows both.
"""

import asyncio
import logging
import random
from http import HTTPStatus

from gslbdns.kube.api.client import Api, ApiError, ApiRequest
from gslbdns.kube.api.reflector import SILENCE_SECONDS, Reflector
from gslbdns.model.fault import Fault

log = logging.getLogger(__name__)

ASK_SECONDS = (10.0, 20.0)
RETRY_SECONDS = 2.0
_NOTHING = {"fieldSelector": "metadata.name=gslbdns-no-such-object"}
"""Within one namespace, this is the read of a single key."""


class StalenessCheck:
    """It runs beside the watch, which goes on delivering whatever the witness meets."""

    def __init__(self, api: Api, reflector: Reflector) -> None:
        self.rewound = False
        """The server is behind the watch, so only a new list can be trusted."""
        self._api = api
        self._reflector = reflector
        self._failures = 0

    def doubt(self) -> Fault | None:
        if self.rewound:
            return Fault(self._api.server, "has gone back in time", "wait for it to be read again")
        if self._failures > 1:
            problem = "keeps watches open but fails to read its storage"
            return Fault(self._api.server, problem, "check etcd, and what /readyz reports")
        return None

    def reset(self) -> None:
        self.rewound, self._failures = False, 0

    async def run(self) -> None:
        while True:
            await asyncio.sleep(RETRY_SECONDS if self._failures else random.uniform(*ASK_SECONDS))
            if position := self._reflector.position:
                try:
                    await self._ask(position)
                except Exception:  # No failure of a check may end the watch that it checks.
                    log.exception("cannot check the watch of %s", self._reflector.path())

    async def _ask(self, position: str) -> None:
        path = self._reflector.path(fallback_namespace="default")
        request = ApiRequest("GET", path, _NOTHING, patience=SILENCE_SECONDS)
        try:
            reply = await self._api.request(request)
        except ApiError as error:
            # A refusal says nothing of the storage, and the watch will meet it too.
            broken = not error.status or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR
            self._failures = self._failures + 1 if broken else 0
            return
        self._failures = 0
        match reply:
            case {"metadata": {"resourceVersion": str(now)}} if (now + position).isdecimal():
                self.rewound |= 0 < int(now or 0) < int(position)
