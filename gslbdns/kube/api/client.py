"""The HTTP client for the API server: credential renewal, timeouts, paging and errors."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import aiohttp

from gslbdns import __version__
from gslbdns.aio.tasks import cancel_and_wait
from gslbdns.kube.api.codec import decode, encode
from gslbdns.kube.api.login import KubeconfigLogin, KubeSettings, PodLogin
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault, FaultCode, FaultError
from gslbdns.model.objects import Object

log = logging.getLogger(__name__)

PAGE_SIZE = 200
CONNECT_SECONDS = 5.0
REPLY_SECONDS = 30.0
IDLE_SECONDS = 5.0
"""Short, so that a retry after a network failure does not pick a dead pooled connection."""
BUSY_RETRIES = 3
MAX_RETRY_AFTER = 10.0
RENEWAL_WAIT = 0.2
"""How long a request waits for a renewal before it uses the previous credentials."""

Query = Mapping[str, str]


class ApiRequest(NamedTuple):
    method: str
    path: str
    query: Query | None = None
    body: object = None
    content_type: str = "application/json"
    read_timeout: float = REPLY_SECONDS
    """The longest wait for the next bytes of the response, in seconds."""


class ApiError(StoreError):
    """A request to the API server failed."""


class Api:
    def __init__(self, login: PodLogin | KubeconfigLogin) -> None:
        self.server = login.server
        self._login = login
        self._renewal: asyncio.Task[None] | None = None
        self._renewal_began = 0.0
        self._client: Any = None
        self._tls: list[object] = []
        self._authorization = ""
        self._renewed = self._renew_at = -math.inf
        self._login_fault: Fault | None = None

    async def close(self) -> None:
        if (renewal := self._renewal) and not renewal.done():
            await cancel_and_wait([renewal])
        client, self._client = self._client, None
        self._renew_at = -math.inf
        if client:
            await client.close()

    async def request(self, request: ApiRequest) -> Object:
        """Raises ApiError."""
        async with self.open(request) as response:
            return self.parse(await response.read())

    async def pages(self, path: str, query: Query) -> AsyncIterator[Object]:
        """The pages of one consistent list. Fails with 410 if its snapshot has been compacted."""
        query = {**query, "limit": str(PAGE_SIZE)}
        fetching = asyncio.create_task(self.request(ApiRequest("GET", path, query)))
        try:
            while True:
                page = await fetching
                if "items" not in page:
                    raise self._not_kubernetes()
                page["items"] = page["items"] or []
                # Fetch the next page while the caller handles this one.
                if token := page.get("metadata", {}).get("continue", ""):
                    more = {**query, "continue": token}
                    fetching = asyncio.create_task(self.request(ApiRequest("GET", path, more)))
                yield page
                if not token:
                    return
        finally:
            fetching.cancel()  # Also stops asyncio from logging a failure that nobody awaited.

    def parse(self, data: bytes | bytearray) -> Object:
        try:
            return decode(data)
        except ValueError as error:
            raise self._not_kubernetes() from error

    @contextlib.asynccontextmanager
    async def open(self, request: ApiRequest) -> AsyncIterator[aiohttp.ClientResponse]:
        """Open a successful response. A 401 or 429 has no effect on the server, so is retried."""
        refused = False
        for attempt in range(BUSY_RETRIES + 1):
            await self._authenticate(refused=refused)
            with self._network_errors():
                async with await self._send(request) as response:
                    if response.status < HTTPStatus.MULTIPLE_CHOICES:
                        yield response
                        return
                    error = self.status_error(response.status, _status_in(await response.read()))
            refused = response.status == HTTPStatus.UNAUTHORIZED
            if refused and attempt == 0:
                self._renew_at = min(self._renew_at, self._renewed + 1)
            elif response.status == HTTPStatus.TOO_MANY_REQUESTS:
                asked = response.headers.get("Retry-After", "")
                await asyncio.sleep(min(float(asked) if asked.isdecimal() else 1, MAX_RETRY_AFTER))
            else:
                break
        raise error

    def status_error(self, code: int, status: Object) -> ApiError:
        if code == HTTPStatus.UNAUTHORIZED:
            fault = Fault(self.server, "the credentials were refused", "renew them")
            return ApiError(self._login_fault or fault, code)
        problem = f"{status.get('message') or 'the request failed'} (HTTP {code})"
        details = status.get("details") or {}
        fault = Fault(self.server, problem, _remedy(code), _fault_code(code, details))
        return ApiError(fault, code, details)

    async def _send(self, request: ApiRequest) -> aiohttp.ClientResponse:
        if not self._client:
            raise ConnectionAbortedError  # Closed while this request waited for credentials.
        method, path, query, body, content_type, read_timeout = request
        given = {name: value for name, value in (query or {}).items() if value}
        url = f"{self.server}{path}?{urlencode(given)}".rstrip("?")
        headers = {
            "Accept": "application/json, */*",
            "Content-Type": content_type,
            "User-Agent": f"gslbdns/{__version__}",
        }
        if self._authorization:
            headers["Authorization"] = self._authorization
        if url.endswith("/readyz"):
            # /readyz is requested after every failure. A kept-alive connection would pin the
            # retries to one failing server, long after its load balancer has removed it.
            headers["Connection"] = "close"
        # The `kubernetes` package serializes a JSON body itself, and sends any other unchanged.
        payload = body if body is None or "json" in content_type else encode(body)
        limits = aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=read_timeout)
        reply = await self._client.request(method, url, headers, payload, _request_timeout=limits)
        response: aiohttp.ClientResponse = reply.response
        return response

    async def _authenticate(self, *, refused: bool) -> None:
        """Renew the credentials if they are due.

        Renewal runs in its own task, so a caller's timeout does not interrupt an exec plugin, and
        a hung plugin blocks no watch while the previous credentials work.
        """
        now = time.monotonic()
        if now >= self._renew_at and (not self._renewal or self._renewal.done()):
            self._renewal, self._renewal_began = asyncio.create_task(self._renew()), now
        if (renewal := self._renewal) and not renewal.done():
            if refused or not self._client:
                await asyncio.wait([renewal])
            elif (left := self._renewal_began + RENEWAL_WAIT - now) > 0:
                await asyncio.wait([renewal], timeout=left)
            if renewal.done() and not renewal.cancelled():
                renewal.result()
        if self._login_fault and not self._client:
            raise ApiError(self._login_fault)

    async def _renew(self) -> None:
        """Load new credentials. On a failure, the previous ones stay in use."""
        try:
            settings, lifetime = await self._login.load()
            await self._use_settings(settings)
            self._login_fault = None
        except FaultError as error:
            if self._client and error.faults[0] != self._login_fault:
                log.warning("keeping the last Kubernetes credentials: %s", error)
            self._login_fault, lifetime = error.faults[0], 0
        self._renewed = time.monotonic()
        self._renew_at = self._renewed + max(lifetime, 2)

    async def _use_settings(self, settings: KubeSettings) -> None:
        from kubernetes.aio.client.rest import RESTClientObject

        # Go's TLS does not require the extensions that Python's strict mode does, so a
        # cluster's certificates may lack them.
        settings.disable_strict_ssl_verification = True
        files = settings.ssl_ca_cert, settings.cert_file, settings.key_file
        try:
            tls: list[object] = [Path(file).read_bytes() for file in files if file]
            tls += settings.verify_ssl, settings.tls_server_name, settings.proxy
            client = self._client
            if tls != self._tls or not client:
                client = RESTClientObject(settings)
        except OSError as error:
            problem = f"the certificates cannot be used: {error}"
            remedy = "give the CA, client certificate and key as PEM"
            raise FaultError(Fault(self.server, problem, remedy)) from error
        self._authorization = settings.api_key.get("BearerToken", "").strip()
        if client is not self._client:
            # The package's own session reads ~/.netrc and buffers megabytes for each watch.
            connector = aiohttp.TCPConnector(ssl=client.ssl_context, keepalive_timeout=IDLE_SECONDS)
            client.pool_manager = aiohttp.ClientSession(connector=connector, read_bufsize=1 << 16)
            old, self._client, self._tls = self._client, client, tls
            if old:
                await old.close()

    @contextlib.contextmanager
    def _network_errors(self) -> Iterator[None]:
        remedy = "check that the API server is up and can be reached from here"
        try:
            yield
        except aiohttp.ClientConnectorCertificateError as error:
            problem = f"the server's certificate is not trusted: {error.certificate_error}"
            raise ApiError(Fault(self.server, problem, "check the cluster's CA")) from error
        except TimeoutError as error:
            raise ApiError(no_response(self.server)) from error
        except (aiohttp.ClientError, OSError) as error:
            cause = getattr(error, "strerror", None) or "the connection was lost"
            raise ApiError(Fault(self.server, f"cannot be reached: {cause}", remedy)) from error

    def _not_kubernetes(self) -> ApiError:
        remedy = "check the server's address, and any proxy in front of it"
        return ApiError(Fault(self.server, "the reply is not a Kubernetes API's", remedy))


def no_response(server: str) -> Fault:
    return Fault(server, "does not answer", "check the API server, and the network on the way")


def _status_in(body: bytes) -> Object:
    try:
        return decode(body)
    except ValueError:
        return {"message": " ".join(body[:200].decode(errors="replace").split())}


def _fault_code(status: int, details: Object) -> FaultCode:
    if status == HTTPStatus.NOT_FOUND and details.get("kind") == "namespaces":
        return "NamespaceMissing"
    reasons = [cause.get("reason") for cause in details.get("causes", ())]
    return "NamespaceTerminating" if "NamespaceTerminating" in reasons else ""


def _remedy(code: int) -> str:
    match code:
        case HTTPStatus.FORBIDDEN:
            return "check this account's RBAC rules, and the cluster's admission policies"
        case HTTPStatus.NOT_FOUND:
            return "check the name and the namespace"
        case HTTPStatus.CONFLICT | HTTPStatus.GONE:
            return "read it again, then retry"
        case HTTPStatus.BAD_REQUEST | HTTPStatus.UNPROCESSABLE_ENTITY:
            return "correct the value that it names"
        case _:
            return "retry, and check the API server's health if it lasts"
