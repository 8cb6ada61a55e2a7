"""One HTTP/1.1 exchange through h11, with a bound on every byte read: a tenant chooses the server.

h11 refuses a whole response for one flawed line that browsers pass over, and that must not take a
site out. So it is given only the header fields that a probe uses, and each line in canonical form.
"""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import quote

import h11

from gslbdns import __version__

MAX_HEAD_BYTES = 32 * 2**10
"""For all that is not body: status lines, headers and chunk sizes."""
MAX_BODY_BYTES = 64 * 2**10
URL_PUNCTUATION = "/?%:@!$&'()*+,;=[]"

_TEXT = re.compile(rb"([^\0\r\v\f]*)")
_USED_FIELDS = {
    b"content-encoding": _TEXT,
    b"content-type": _TEXT,
    b"location": _TEXT,
    b"content-length": re.compile(rb"(\d{1,19})"),
    b"transfer-encoding": re.compile(rb".*(chunked)", re.IGNORECASE),
}
"""The part of each field's value that h11 is given. A field that does not match is left out."""


class HttpError(Exception):
    """Its text is the outcome's detail."""


def encode_request(
    http: h11.Connection, host: str, path: str, given: Sequence[tuple[str, str]]
) -> bytes:
    """A header in `given` replaces the default of that name."""
    defaults = (
        ("User-Agent", f"gslbdns/{__version__}"),
        ("Accept", "*/*"),
        ("Accept-Encoding", "identity"),
        ("Connection", "close"),
    )
    names = {name.lower() for name, _ in given}
    headers = [("Host", host_header(host, given))]
    headers += (pair for pair in defaults if pair[0].lower() not in names)
    headers += (pair for pair in given if pair[0].lower() != "host")
    fields = [(name.encode(), value.strip(" \t").encode()) for name, value in headers]
    target = quote("/" + path.removeprefix("/"), safe=URL_PUNCTUATION)
    try:
        return http.send(h11.Request(method="GET", target=target, headers=fields))
    except h11.LocalProtocolError:
        raise HttpError("invalid request header") from None


def host_header(host: str, given: Sequence[tuple[str, str]]) -> str:
    """A request may have only one (RFC 9112 3.2), so of those given the first counts."""
    return next((value for name, value in given if name.lower() == "host"), host)


class Response:
    """Its methods raise HttpError, or EOFError if the server closes the connection too soon."""

    def __init__(self, http: h11.Connection, reader: asyncio.StreamReader) -> None:
        self.status = 0
        self.headers: dict[bytes, bytes] = {}
        """Those in `_USED_FIELDS`, by lower-case name."""
        self._http = http
        self._reader = reader
        self._head_left = MAX_HEAD_BYTES
        self._chunk_left = 0

    async def read_head(self) -> None:
        """Skips interim responses."""
        while self.status < 200:
            status_line = b" ".join((await self._line()).split()[:2])
            if not status_line.startswith((b"HTTP/1.0 ", b"HTTP/1.1 ")):
                raise HttpError("not an HTTP response")
            self._http.receive_data(b"%b\r\n%b\r\n" % (status_line, await self._used_fields()))
            if status_line.endswith(b" 101"):  # Final, but h11 takes it only after an Upgrade.
                self.status = 101
                return
            response = self._next_event("not an HTTP response")
            assert isinstance(response, h11.InformationalResponse | h11.Response)
            self.status, self.headers = response.status_code, dict(response.headers)

    async def read_body(self, until: bytes = b"") -> bytes:
        """The start of the body. Reading stops once `until` is seen, so the body need not end."""
        body = bytearray()
        while self.status >= 200 and (room := MAX_BODY_BYTES - len(body)):
            event = self._next_event("malformed chunk")
            if isinstance(event, h11.Data):
                body += event.data
                if until and until in body[-len(event.data) - len(until) :]:
                    break
            elif event is h11.NEED_DATA and (data := await self._body_bytes(room)):
                self._http.receive_data(data)
            else:
                break
        return bytes(body)

    def _next_event(self, problem: str) -> object:
        try:
            return self._http.next_event()
        except h11.RemoteProtocolError:
            raise HttpError(problem) from None

    async def _used_fields(self) -> bytes:
        """Of a field that is repeated, the last counts."""
        fields = {}
        while line := await self._line():
            name, _, value = line.partition(b":")
            fields[name.lower()] = value.strip()
        return b"".join(
            b"%b: %b\r\n" % (name, usable[1])
            for name, pattern in _USED_FIELDS.items()
            if name in fields and (usable := pattern.fullmatch(fields[name]))
        )

    async def _body_bytes(self, room: int) -> bytes:
        """At most `room` bytes of content, or a line between chunks. Empty at the body's end."""
        if b"transfer-encoding" not in self.headers:
            return await self._reader.read(room)
        if data := await self._reader.read(min(self._chunk_left, room)):
            self._chunk_left -= len(data)
            return data
        # Some servers end these lines with a bare LF, or put blanks before an extension.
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
