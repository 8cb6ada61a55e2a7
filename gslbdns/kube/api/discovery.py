"""Which version of a kind the API server offers."""

import asyncio
import time
from collections import defaultdict
from http import HTTPStatus

from gslbdns.kube.api.client import Api, ApiError, ApiRequest
from gslbdns.kube.api.resources import resource_name, root_path
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Kind, Object

PATIENCE = 10.0


class UnknownVersionError(ApiError):
    """The kind's objects may well exist, in a form that this program cannot read."""


class Discovery:
    """Callers share replies, so looking for many absent kinds costs little more than for one."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._replies: dict[str, tuple[float, Object | ApiError]] = {}

    async def is_ready(self) -> bool:
        """A server that is still starting may deny kinds and permissions that it has."""
        try:
            await self._read("/readyz", time.monotonic() - 0.5)
        except ApiError as error:
            if not error.status:
                raise
            # A proxy in front of the API may not offer the path.
            return error.status == HTTPStatus.NOT_FOUND
        return True

    async def version(self, kind: Kind, max_age: float = 0) -> str | None:
        """The best version that is served, or None where the kind is not served at all."""
        if not kind.group:
            return kind.versions[0]
        since = time.monotonic() - max_age
        groups = (await self._read("/apis", since)).get("groups") or ()
        offered = [v["version"] for g in groups if g["name"] == kind.group for v in g["versions"]]
        for version in kind.versions:
            if version in offered and await self._serves(kind, version, since):
                return version
        for version in offered:
            if version not in kind.versions and await self._serves(kind, version, since):
                problem = f"it is served as {version}, which gslbdns cannot read"
                remedy = f"have its CRD serve {' or '.join(kind.versions)}, or upgrade gslbdns"
                fault = Fault(resource_name(kind), problem, remedy)
                raise UnknownVersionError(fault, HTTPStatus.NOT_FOUND)
        return None

    async def _serves(self, kind: Kind, version: str, since: float) -> bool:
        try:
            listing = await self._read(root_path(kind, version), since)
        except ApiError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return False
            raise
        return any(resource["name"] == kind.plural for resource in listing.get("resources") or ())

    async def _read(self, path: str, since: float) -> Object:
        """The reply to a request that was sent no earlier than `since`."""
        async with self._locks[path]:
            if path not in self._replies or self._replies[path][0] < since:
                self._replies[path] = time.monotonic(), await self._fetch(path)
            reply = self._replies[path][1]
        if isinstance(reply, ApiError):
            raise ApiError(reply.fault, reply.status)
        return reply

    async def _fetch(self, path: str) -> Object | ApiError:
        try:
            async with self._api.open(ApiRequest("GET", path, patience=PATIENCE)) as response:
                body = await response.read()
            return {} if path == "/readyz" else self._api.parse(body)
        except ApiError as error:
            return error
