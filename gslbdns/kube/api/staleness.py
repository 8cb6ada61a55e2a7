"""Detects a watch that is open but stale.

The API server serves a watch from its cache. The watch stays open and quiet if that server has
lost etcd, or if etcd was restored to before the watch's resourceVersion. A list without a
resourceVersion is a consistent read from etcd, so it reveals both cases.
"""

import asyncio
import logging
import random
from http import HTTPStatus

from gslbdns.kube.api.client import ApiError, ApiRequest
from gslbdns.kube.api.reflector import SILENCE_SECONDS, Reflector
from gslbdns.model.fault import Fault

log = logging.getLogger(__name__)

CHECK_SECONDS = (10.0, 20.0)
RETRY_SECONDS = 2.0
_NO_OBJECT = {"fieldSelector": "metadata.name=gslbdns-no-such-object"}
"""A selector that matches nothing. Within one namespace it costs etcd a single-key read."""


class StalenessCheck:
    """Runs beside the watch, and never interrupts its events."""

    def __init__(self, reflector: Reflector) -> None:
        self.rewound = False
        """Whether etcd's revision is behind the watch's, so that the kind must be listed again."""
        self._api = reflector.api
        self._reflector = reflector
        self._failures = 0

    def fault(self) -> Fault | None:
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
            await asyncio.sleep(RETRY_SECONDS if self._failures else random.uniform(*CHECK_SECONDS))
            if resource_version := self._reflector.resource_version:
                try:
                    await self._check(resource_version)
                except Exception:  # A failed check must not end the watch.
                    log.exception("cannot check the watch of %s", self._reflector.path())

    async def _check(self, watched: str) -> None:
        path = self._reflector.path(fallback_namespace="default")
        request = ApiRequest("GET", path, _NO_OBJECT, read_timeout=SILENCE_SECONDS)
        try:
            reply = await self._api.request(request)
        except ApiError as error:
            # A 4xx says nothing about etcd, and the watch will report it.
            broken = not error.status or error.status >= HTTPStatus.INTERNAL_SERVER_ERROR
            self._failures = self._failures + 1 if broken else 0
            return
        self._failures = 0
        match reply:
            case {"metadata": {"resourceVersion": str(stored)}} if (stored + watched).isdecimal():
                self.rewound |= 0 < int(stored or 0) < int(watched)
