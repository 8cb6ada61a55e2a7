"""API discovery: which version of a kind the server serves, and whether it is ready."""

import asyncio
import time
from collections import defaultdict
from http import HTTPStatus

from gslbdns.kube.api.client import Api, ApiError, ApiRequest
from gslbdns.kube.api.resources import resource_name, root_path
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Kind, Object

TIMEOUT_SECONDS = 10.0


class UnknownVersionError(ApiError):
    """The kind is served only in unsupported versions, so its objects may exist unread."""


class Discovery:
    """Caches responses briefly, so that polling for many absent kinds costs few requests."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._replies: dict[str, tuple[float, Object | ApiError]] = {}

    async def is_ready(self) -> bool:
        """Whether /readyz passes. A starting server may wrongly deny kinds and permissions."""
        try:
            await self._read("/readyz", time.monotonic() - 0.5)
        except ApiError as error:
            if not error.status:
                raise
            # A proxy in front of the API may not offer the path.
            return error.status == HTTPStatus.NOT_FOUND
        return True

    async def version(self, kind: Kind, max_age: float = 0) -> str | None:
        """The most preferred version that is served, or None if the kind is not served at all."""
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
        """GET `path`, or reuse the result of a request that was sent no earlier than `since`."""
        async with self._locks[path]:
            if path not in self._replies or self._replies[path][0] < since:
                self._replies[path] = time.monotonic(), await self._fetch(path)
            reply = self._replies[path][1]
        if isinstance(reply, ApiError):
            raise ApiError(reply.fault, reply.status)
        return reply

    async def _fetch(self, path: str) -> Object | ApiError:
        request = ApiRequest("GET", path, read_timeout=TIMEOUT_SECONDS)
        try:
            async with self._api.open(request) as response:
                body = await response.read()
            return {} if path == "/readyz" else self._api.parse(body)
        except ApiError as error:
            return error
