"""A digest of every answer, small enough for a heartbeat, by which nameservers compare notes."""

import zlib
from functools import lru_cache
from hashlib import blake2b

from gslbdns.fleet.codec import encode
from gslbdns.model.answer import Answer

BUCKETS = 32
WIDTH = 3


class Digest:
    """Hosts fall into buckets, so that a difference elsewhere seldom casts doubt on a host."""

    def __init__(self) -> None:
        self._value = 0

    def __bytes__(self) -> bytes:
        return self._value.to_bytes(BUCKETS * WIDTH, "little")

    def replace(self, host: str, old: Answer | None, new: Answer | None) -> None:
        if old == new:
            return
        opening = b"[%b," % encode(host)
        for answer in filter(None, (old, new)):
            hashed = blake2b(opening + _closing(answer), digest_size=WIDTH).digest()
            self._value ^= int.from_bytes(hashed) << 8 * _offset(host)


@lru_cache(maxsize=1024)
def _closing(answer: Answer) -> bytes:
    """What is hashed is the JSON of `[host, answer]`, and many hosts have one answer."""
    return encode(answer) + b"]"


def agree(ours: bytes, theirs: bytes, host: str | None) -> bool | None:
    """About one host, or about all. None where either replica gives no answers yet."""
    if not ours or len(ours) != len(theirs):
        return None
    part = slice(None) if host is None else slice(_offset(host), _offset(host) + WIDTH)
    return ours[part] == theirs[part]


def _offset(host: str) -> int:
    return zlib.crc32(host.encode()) % BUCKETS * WIDTH
