"""One HTTP/1.1 exchange through h11. A tenant chooses the server, so every read is bounded.

h11 refuses a whole response for one flawed header that browsers accept, and that must not take a
site out. So h11 is given only the header fields that a probe uses.
"""

import asyncio
import re
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import h11

from gslbdns import __version__
from gslbdns.model.probe import Probe

MAX_HEAD_BYTES = 32 * 2**10
"""Shared by everything but the body: status lines, headers and chunk sizes."""
MAX_BODY_BYTES = 64 * 2**10

_READ_BYTES = 4096
_URL_PUNCTUATION = "/?%:@!$&'()*+,;=[]"
_REDIRECTS = (301, 302, 303, 307, 308)
_DEFAULT_HEADERS = (
    ("User-Agent", f"gslbdns/{__version__}"),
    ("Accept", "*/*"),
    ("Accept-Encoding", "identity"),
    ("Connection", "close"),
)
_FIELD_VALUE = re.compile(rb"([^\0\r\n\v\f]*)")
_USED_FIELDS = {
    b"content-encoding": _FIELD_VALUE,
    b"content-type": _FIELD_VALUE,
    b"location": _FIELD_VALUE,
    b"content-length": re.compile(rb"(\d{1,19})"),
    b"transfer-encoding": re.compile(rb".*(chunked)", re.IGNORECASE),
}
"""The part of each response field's value that is kept. A field that does not match is dropped."""


class HttpError(Exception):
    """The message becomes the outcome's `detail`."""


class Request(NamedTuple):
    port: int
    host: str
    path: str = "/"
    server_name: str | None = None
    """For SNI. None means no TLS."""
    ca_bundle: str | None = None
    """None accepts any certificate."""
    headers: tuple[tuple[str, str], ...] = ()
    """Each replaces the default header of the same name."""
    alpn: str = "http/1.1"

    @classmethod
    def configured_by(cls, probe: Probe) -> "Request":
        check = probe.check
        request = cls(check.port, probe.host, check.path, headers=check.headers)
        if not check.uses_tls:
            return request
        bundle = check.ca_bundle if check.verify else None
        return request._replace(server_name=probe.host, ca_bundle=bundle)

    def redirected_by(self, response: "Response") -> "Request | None":
        """The next request, if `response` redirects to HTTPS on the same host."""
        if response.status not in _REDIRECTS:
            return None
        try:
            url = urlsplit(quote(response.headers.get(b"location", b""), _URL_PUNCTUATION + "#"))
            port, host = url.port or 443, urlsplit(f"//{self.host_header()}").hostname
        except ValueError:
            return None
        if url.scheme != "https" or not host or (url.hostname or "").removesuffix(".") != host:
            return None
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        return Request(port, self.host, path, server_name=host, headers=self.headers)

    def host_header(self) -> str:
        """A request has one Host (RFC 9112, 3.2), so only the first in `headers` is sent."""
        return next((value for name, value in self.headers if name.lower() == "host"), self.host)


class Response:
    """The methods raise HttpError, or EOFError if the server closes the connection too soon."""

    def __init__(self, request: Request) -> None:
        self._http = h11.Connection(h11.CLIENT)
        self.request_bytes = self._http.send(_request_event(request))
        self.status = 0
        self.headers: dict[bytes, bytes] = {}
        """Only `_USED_FIELDS`, by lower-case name. Of a repeated field, the last value."""
        self._overhead = 0

    async def read_head(self, reader: asyncio.StreamReader) -> None:
        """Skips interim (1xx) responses. 101 is final, since no HTTP follows it."""
        self._reader = reader
        while self.status < 200 and self.status != 101:
            lines = [b" ".join((await self._line()).split()[:2])]  # Without the reason phrase.
            if not lines[0].startswith(b"HTTP/1."):
                raise HttpError("not an HTTP response")
            self.headers = {}
            while line := await self._line():
                name, _, value = line.partition(b":")
                pattern = _USED_FIELDS.get(name.lower())
                if pattern and (usable := pattern.fullmatch(value.strip())):
                    self.headers[name.lower()] = usable[1]
            lines += (b"%b: %b" % field for field in self.headers.items())
            self._http.receive_data(b"\r\n".join(lines) + b"\r\n\r\n")
            response = self._next_event("not an HTTP response")
            assert isinstance(response, h11.InformationalResponse | h11.Response)
            self.status = response.status_code

    async def read_body(self, until: bytes = b"") -> bytes:
        """The start of the body. Reading stops once `until` is seen, so the body need not end."""
        body, received = bytearray(), 0
        while len(body) < MAX_BODY_BYTES:
            event = self._next_event("malformed chunk")
            if isinstance(event, h11.Data):
                body += event.data
                if until and until in body[-len(event.data) - len(until) :]:
                    break
            elif event is not h11.NEED_DATA:
                break
            elif self._overhead + received - len(body) > MAX_HEAD_BYTES:
                raise HttpError("response headers too large")
            elif data := await self._reader.read(_READ_BYTES):
                received += len(data)
                self._http.receive_data(data)
            elif b"transfer-encoding" in self.headers:
                raise EOFError
            else:
                break
        return bytes(body[:MAX_BODY_BYTES])

    async def _line(self) -> bytes:
        try:
            line = await self._reader.readuntil()
        except asyncio.LimitOverrunError:
            raise HttpError("response headers too large") from None
        self._overhead += len(line)
        if self._overhead > MAX_HEAD_BYTES:
            raise HttpError("response headers too large")
        return line.rstrip(b"\r\n")

    def _next_event(self, problem: str) -> object:
        try:
            return self._http.next_event()
        except h11.RemoteProtocolError:
            raise HttpError(problem) from None


def _request_event(request: Request) -> h11.Request:
    given = [pair for pair in request.headers if pair[0].lower() != "host"]
    names = {name.lower() for name, _ in given}
    defaults = [pair for pair in _DEFAULT_HEADERS if pair[0].lower() not in names]
    headers = [("Host", request.host_header()), *defaults, *given]
    fields = [(name.encode(), value.strip(" \t").encode()) for name, value in headers]
    target = quote("/" + request.path.removeprefix("/"), _URL_PUNCTUATION)
    try:
        return h11.Request(method="GET", target=target, headers=fields)
    except h11.LocalProtocolError:
        raise HttpError("invalid request header") from None
