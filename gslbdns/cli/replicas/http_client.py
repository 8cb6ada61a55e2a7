"""A client for the system API on a replica's HTTP listener."""

from http.client import HTTPException, HTTPResponse
from typing import TypeVar
from urllib.error import URLError
from urllib.parse import urlencode
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector

import msgspec

from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.info import SYSTEM_API

MAX_BYTES = 256 << 20

T = TypeVar("T")

_ADDRESS_REMEDY = (
    "give a replica's listen.http, such as http://127.0.0.1:8080; "
    "`kubectl port-forward POD 8080` brings a pod's there"
)


class _ErrorBody(msgspec.Struct):
    error: str


class ReplicaClient:
    def __init__(self, address: str, timeout: float = 15.0) -> None:
        self._timeout = timeout
        self.url = (address if "://" in address else f"http://{address}").rstrip("/")
        # No proxy and no redirect: a replica is reached by a port-forward or inside the cluster.
        self._opener = OpenerDirector()
        self._opener.add_handler(HTTPHandler())
        self._opener.add_handler(HTTPSHandler())

    def get(self, path: str, model: type[T], **query: str) -> T:
        """A 404 is decoded too, because it carries the explanation of an unknown host."""
        status, body = self._request(path, query)
        try:
            if status in (200, 404):
                return msgspec.json.decode(body, type=model)
        except (msgspec.DecodeError, RecursionError):
            pass
        raise self._unexpected(path, status, body)

    def download(self, path: str) -> bytes:
        status, body = self._request(path, {})
        if status != 200:
            raise self._unexpected(path, status, body)
        return body

    def _request(self, path: str, query: dict[str, str]) -> tuple[int, bytes]:
        if not self.url.startswith(("http://", "https://")):
            raise FaultError(Fault(self.url, "this is no HTTP address", _ADDRESS_REMEDY))
        given = urlencode({key: value for key, value in query.items() if value})
        url = f"{self.url}{SYSTEM_API}/{path}" + (given and f"?{given}")
        try:
            reply: HTTPResponse
            with self._opener.open(url, timeout=self._timeout) as reply:
                body = reply.read(MAX_BYTES)
                if reply.length:
                    raise HTTPException("the reply is cut short, or over 256 MiB")
                return reply.status, body
        except (OSError, ValueError, OverflowError, HTTPException) as error:
            cause = error.reason if isinstance(error, URLError) else error
            problem = f"no replica answers there ({getattr(cause, 'strerror', '') or cause})"
            raise FaultError(Fault(self.url, problem, _ADDRESS_REMEDY)) from None

    def _unexpected(self, path: str, status: int, body: bytes) -> FaultError:
        try:
            return FaultError(Fault(self.url, msgspec.json.decode(body, type=_ErrorBody).error, ""))
        except (msgspec.DecodeError, RecursionError):
            problem = f"its reply for {path} (HTTP {status}) is not one of this version of gslbdns"
            return FaultError(Fault(self.url, problem, _ADDRESS_REMEDY))
