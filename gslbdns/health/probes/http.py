"""One HTTP/1.1 exchange through h11. A tenant chooses the server, so every read is bounded.

h11 refuses a whole response for one flawed line that browsers accept, and that must not take a
site out. So h11 is given only the header fields that a probe uses, and each line in canonical form.
An h11 connection costs more CPU than the rest of a probe, so what it makes of a set of request
headers or a status line is cached, and an attempt has a connection only if it reads the body.
"""

import asyncio
import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import h11

from gslbdns import __version__

MAX_HEAD_BYTES = 32 * 2**10
"""Shared by everything but the body: status lines, headers and chunk sizes."""
MAX_BODY_BYTES = 64 * 2**10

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

    def encode(self) -> bytes:
        target = quote("/" + self.path.removeprefix("/"), _URL_PUNCTUATION).encode()
        host = self._host_header().strip(" \t").encode()
        if not _FIELD_VALUE.fullmatch(host):
            raise HttpError("invalid request header")
        return b"GET %b HTTP/1.1\r\nHost: %b\r\n%b" % (target, host, _fields_but_host(self.headers))

    def redirected_by(self, response: "Response") -> "Request | None":
        """The next request, if `response` redirects to HTTPS on the same host."""
        if response.status not in _REDIRECTS:
            return None
        try:
            url = urlsplit(quote(response.headers.get(b"location", b""), _URL_PUNCTUATION + "#"))
            port, host = url.port or 443, urlsplit(f"//{self._host_header()}").hostname
        except ValueError:
            return None
        if url.scheme != "https" or not host or (url.hostname or "").removesuffix(".") != host:
            return None
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        return Request(port, self.host, path, server_name=host, headers=self.headers)

    def _host_header(self) -> str:
        """A request has one Host (RFC 9112, 3.2), so only the first in `headers` is sent."""
        return next((value for name, value in self.headers if name.lower() == "host"), self.host)


class Response:
    """The methods raise HttpError, or EOFError if the server closes the connection too soon."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self.status = 0
        self.headers: dict[bytes, bytes] = {}
        """Only `_USED_FIELDS`, by lower-case name. Of a repeated field, the last value."""
        self._reader = reader
        self._head_left = MAX_HEAD_BYTES
        self._chunk_left = 0

    async def read_head(self) -> None:
        """Skips interim (1xx) responses. 101 is final, since no HTTP follows it."""
        while self.status < 200 and self.status != 101:
            status_line = b" ".join((await self._line()).split()[:2])
            if not status_line.startswith((b"HTTP/1.0 ", b"HTTP/1.1 ")):
                raise HttpError("not an HTTP response")
            fields = {}
            while line := await self._line():
                name, _, value = line.partition(b":")
                fields[name.lower()] = value
            self.status, self.headers = _parse_status(status_line), {}
            for name, pattern in _USED_FIELDS.items():
                if name in fields and (usable := pattern.fullmatch(fields[name].strip())):
                    self.headers[name] = usable[1]

    async def read_body(self, until: bytes = b"") -> bytes:
        """The start of the body. Reading stops once `until` is seen, so the body need not end."""
        http, body = h11.Connection(h11.CLIENT), bytearray()
        fields = b"".join([b"%b: %b\r\n" % field for field in self.headers.items()])
        http.receive_data(b"HTTP/1.1 %d\r\n%b\r\n" % (self.status, fields))
        while self.status >= 200 and (room := MAX_BODY_BYTES - len(body)):
            event = _next_event(http, "malformed chunk")
            if isinstance(event, h11.Data):
                body += event.data
                if until and until in body[-len(event.data) - len(until) :]:
                    break
            elif event is h11.NEED_DATA and (data := await self._body_bytes(room)):
                http.receive_data(data)
            elif not isinstance(event, h11.Response):
                break
        return bytes(body)

    async def _body_bytes(self, room: int) -> bytes:
        """At most `room` bytes of content, or a line between chunks. Empty at the body's end."""
        if b"transfer-encoding" not in self.headers:
            return await self._reader.read(room)
        if data := await self._reader.read(min(self._chunk_left, room)):
            self._chunk_left -= len(data)
            return data
        # Some servers end a chunk-size line with a bare LF, or put blanks before an extension.
        size = (await self._line()).partition(b";")[0].rstrip()
        with suppress(ValueError):
            self._chunk_left = int(size, 16)
            if not self._chunk_left:
                return b""  # The last chunk. Trailers are not waited for.
        return size + b"\r\n"

    async def _line(self) -> bytes:
        try:
            line = await self._reader.readuntil()
        except asyncio.LimitOverrunError:
            raise HttpError("response headers too large") from None
        self._head_left -= len(line)
        if self._head_left < 0:
            raise HttpError("response headers too large")
        return line.rstrip(b"\r\n")


@lru_cache(maxsize=1024)
def _fields_but_host(given: tuple[tuple[str, str], ...]) -> bytes:
    """What follows the Host line in a request. Probes of any host and path share it."""
    names = {name.lower() for name, _ in given}
    headers = [("Host", ""), *(pair for pair in _DEFAULT_HEADERS if pair[0].lower() not in names)]
    headers += (pair for pair in given if pair[0].lower() != "host")
    fields = [(name.encode(), value.strip(" \t").encode()) for name, value in headers]
    try:
        request = h11.Request(method="GET", target="/", headers=fields)
        return h11.Connection(h11.CLIENT).send(request).split(b"\r\n", 2)[2]
    except h11.LocalProtocolError:
        raise HttpError("invalid request header") from None


@cache
def _parse_status(line: bytes) -> int:
    """`line` has no reason phrase, and errors are not cached, so the cache holds 1,800 at most."""
    http = h11.Connection(h11.CLIENT)
    # h11 accepts a 1xx only after a request, and a 101 only after one with Upgrade.
    http.send(h11.Request(method="GET", target="/", headers=[("Host", ""), ("Upgrade", "any")]))
    http.receive_data(line + b"\r\n\r\n")
    response = _next_event(http, "not an HTTP response")
    assert isinstance(response, h11.InformationalResponse | h11.Response)
    return response.status_code


def _next_event(http: h11.Connection, problem: str) -> object:
    try:
        return http.next_event()
    except h11.RemoteProtocolError:
        raise HttpError(problem) from None
