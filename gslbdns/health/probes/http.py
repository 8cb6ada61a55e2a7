"""One HTTP/1.1 exchange, with a bound on every byte read.

A tenant chooses the server. General clients retry, and read any number of interim responses and
chunk headers, so this small part of RFC 9112 is spelt out here.
"""

import asyncio
import re
from urllib.parse import quote

from gslbdns import __version__
from gslbdns.model.policy import Check
from gslbdns.model.probe import Outcome

MAX_HEAD_BYTES = 32 * 2**10
"""For all that is not body: status lines, headers and chunk sizes."""
MAX_BODY_BYTES = 64 * 2**10

_TOKEN = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_STATUS = re.compile(rb"HTTP/1\.[01] +([1-9]\d\d)(?: .*)?")
_CHUNK = re.compile(rb"([0-9A-Fa-f]{1,16})[ \t]*(?:;.*)?")


class HttpError(Exception):
    """Its text is the outcome's detail."""


def encode_request(host: str, check: Check) -> bytes:
    defaults = (
        ("Host", host),
        ("User-Agent", f"gslbdns/{__version__}"),
        ("Accept", "*/*"),
        ("Accept-Encoding", "identity"),
        ("Connection", "close"),
    )
    given = {name.lower() for name, _ in check.headers}
    headers = [*(pair for pair in defaults if pair[0].lower() not in given), *check.headers]
    if not all(_TOKEN.fullmatch(name) and not _CONTROL.search(value) for name, value in headers):
        raise HttpError("invalid request header")
    target = quote("/" + check.path.removeprefix("/"), safe="/?%:@!$&'()*+,;=[]")
    lines = [f"GET {target} HTTP/1.1", *(f"{name}: {value}" for name, value in headers), "", ""]
    return "\r\n".join(lines).encode()


async def judge_response(reader: asyncio.StreamReader, check: Check) -> Outcome:
    response = _Response(reader)
    status, headers = await response.head()
    while status < 200 and status != 101:
        status, headers = await response.head()
    detail = f"HTTP {status}"
    if not any(low <= status <= high for low, high in check.statuses):
        return Outcome(False, detail)
    if not check.body:
        return Outcome(True, detail)
    if headers.get(b"content-encoding", b"") not in (b"", b"identity"):
        return Outcome(False, f"{detail}, but the body is compressed")
    if status not in (101, 204, 304) and await response.contains(check.body.encode(), headers):
        return Outcome(True, detail)
    return Outcome(False, f"{detail}, but the body lacks the text")


class _Response:
    def __init__(self, reader: asyncio.StreamReader) -> None:
        self._reader = reader
        self._head_left = MAX_HEAD_BYTES
        self._body_left = MAX_BODY_BYTES
        self._tail = b""

    async def head(self) -> tuple[int, dict[bytes, bytes]]:
        status = _STATUS.fullmatch(await self._line())
        if status is None:
            raise HttpError("not an HTTP response")
        headers = {}
        while line := await self._line():
            name, _, value = line.lower().partition(b":")
            headers[name] = value.strip()
        return int(status[1]), headers

    async def contains(self, text: bytes, headers: dict[bytes, bytes]) -> bool:
        """Stops at the first match, so a body need not end. RFC 9112 6.3 gives its length."""
        if not headers.get(b"transfer-encoding", b"").endswith(b"chunked"):
            length = headers.get(b"content-length", b"")
            known = length.isdigit() and len(length) < 20
            return await self._search(text, int(length) if known else MAX_BODY_BYTES)
        while chunk := _CHUNK.fullmatch(await self._line()):
            size = int(chunk[1], 16)
            if await self._search(text, size):
                return True
            if not (size and self._body_left):
                return False
            await self._line()
        raise HttpError("malformed chunk")

    async def _search(self, text: bytes, size: int) -> bool:
        """Read up to `size` more bytes of the body."""
        while piece := await self._reader.read(min(size, self._body_left)):
            self._tail = self._tail[-len(text) :] + piece
            if text in self._tail:
                return True
            size -= len(piece)
            self._body_left -= len(piece)
        return False

    async def _line(self) -> bytes:
        try:
            line = await self._reader.readuntil()
        except asyncio.IncompleteReadError:
            raise HttpError("connection closed") from None
        except asyncio.LimitOverrunError:
            raise HttpError("response headers too large") from None
        self._head_left -= len(line)
        if self._head_left < 0:
            raise HttpError("response headers too large")
        return line.rstrip(b"\r\n")
