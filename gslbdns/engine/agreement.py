"""A digest of a replica's answers. Heartbeats carry it, so that replicas can compare answers."""

import zlib
from functools import lru_cache
from hashlib import blake2b

from gslbdns.fleet.codec import encode
from gslbdns.model.answer import Answer

BUCKETS = 32
BUCKET_BYTES = 3


class AnswersDigest:
    """Hosts are hashed into buckets, so that one differing host implicates few of the others."""

    def __init__(self) -> None:
        self._value = 0

    def __bytes__(self) -> bytes:
        return self._value.to_bytes(BUCKETS * BUCKET_BYTES, "little")

    def replace(self, host: str, old: Answer | None, new: Answer | None) -> None:
        if old == new:
            return
        prefix = b"[%b," % encode(host)
        for answer in filter(None, (old, new)):
            hashed = blake2b(prefix + _json_suffix(answer), digest_size=BUCKET_BYTES).digest()
            self._value ^= int.from_bytes(hashed) << 8 * _offset(host)


@lru_cache(maxsize=1024)
def _json_suffix(answer: Answer) -> bytes:
    """The end of the hashed JSON, `[host, answer]`. Cached, because many hosts share an answer."""
    return encode(answer) + b"]"


def agree(ours: bytes, theirs: bytes, host: str | None) -> bool | None:
    """Whether two digests match for `host`, or for all hosts. None if a replica is not ready."""
    if not ours or len(ours) != len(theirs):
        return None
    part = slice(None) if host is None else slice(_offset(host), _offset(host) + BUCKET_BYTES)
    return ours[part] == theirs[part]


def _offset(host: str) -> int:
    return zlib.crc32(host.encode()) % BUCKETS * BUCKET_BYTES
