"""One HTTP/1.1 exchange, with a bound on every byte read.

A tenant chooses the server. General clients retry, and read any number of interim responses and
chunk headers, so this small part of RFC 9112 is spelt out here.
"""

import asyncio
import re
from collections.abc import Sequence
from urllib.parse import quote

from gslbdns import __version__

MAX_HEAD_BYTES = 32 * 2**10
"""For all that is not body: status lines, headers and chunk sizes."""
MAX_BODY_BYTES = 64 * 2**10
URL_PUNCTUATION = "/?%:@!$&'()*+,;=[]"

_TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_STATUS = re.compile(rb"HTTP/1\.[01] +([1-9]\d\d)(?: .*)?")
_CHUNK = re.compile(rb"([0-9A-Fa-f]{1,16})[ \t]*(?:;.*)?")


class HttpError(Exception):
    """Its text is the outcome's detail."""


def encode_request(host: str, path: str, given: Sequence[tuple[str, str]]) -> bytes:
    defaults = (
        ("Host", host),
        ("User-Agent", f"gslbdns/{__version__}"),
        ("Accept", "*/*"),
        ("Accept-Encoding", "identity"),
        ("Connection", "close"),
    )
    names = {name.lower() for name, _ in given}
    headers = [*(pair for pair in defaults if pair[0].lower() not in names), *given]
    if not all(_TOKEN.fullmatch(name) and not _CONTROL.search(value) for name, value in headers):
        raise HttpError("invalid request header")
    target = quote("/" + path.removeprefix("/"), safe=URL_PUNCTUATION)
    lines = [f"GET {target} HTTP/1.1", *(f"{name}: {value}" for name, value in headers), "", ""]
    return "\r\n".join(lines).encode()


class Response:
    """Its methods raise HttpError, or EOFError if the server closes the connection too soon."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self.status = 0
        self.headers: dict[bytes, bytes] = {}
        """By lower-case name."""
        self._reader = reader
        self._head_left = MAX_HEAD_BYTES
        self._body_left = MAX_BODY_BYTES

    async def read_head(self) -> None:
        """Skips interim responses."""
        while self.status < 200 and self.status != 101:
            status = _STATUS.fullmatch(await self._line())
            if status is None:
                raise HttpError("not an HTTP response")
            self.status, self.headers = int(status[1]), {}
            while line := await self._line():
                name, _, value = line.partition(b":")
                self.headers[name.lower()] = value.strip()

    async def read_body(self, until: bytes = b"") -> bytes:
        """The start of the body, whose length RFC 9112 6.3 gives.

        Reading stops once `until` has been seen, so such a body need not end.
        """
        body = bytearray()
        if self.status in (101, 204, 304):
            return b""
        if not self.headers.get(b"transfer-encoding", b"").lower().endswith(b"chunked"):
            length = self.headers.get(b"content-length", b"")
            known = length.isdigit() and len(length) < 20
            await self._extend(body, int(length) if known else MAX_BODY_BYTES, until)
            return bytes(body)
        while chunk := _CHUNK.fullmatch(await self._line()):
            size = int(chunk[1], 16)
            if await self._extend(body, size, until) or not (size and self._body_left):
                return bytes(body)
            await self._line()
        raise HttpError("malformed chunk")

    async def _extend(self, body: bytearray, size: int, until: bytes) -> bool:
        """Read up to `size` more bytes of the body. True as soon as it contains `until`."""
        while piece := await self._reader.read(min(size, self._body_left)):
            body += piece
            if until and until in body[-len(piece) - len(until) :]:
                return True
            size -= len(piece)
            self._body_left -= len(piece)
        return False

    async def _line(self) -> bytes:
        try:
            line = await self._reader.readuntil()
        except asyncio.LimitOverrunError:
            raise HttpError("response headers too large") from None
        self._head_left -= len(line)
        if self._head_left < 0:
            raise HttpError("response headers too large")
        return line.rstrip(b"\r\n")
