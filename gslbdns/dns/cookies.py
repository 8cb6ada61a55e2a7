"""Server cookies in RFC 9018's format, so that servers with one secret accept each other's."""

from hmac import compare_digest

from siphashc import siphash

SECRET_SIZE = 16
_OPTION_HEAD = b"\0\x0a\0\x18"
_VERSION = b"\1\0\0\0"
_RENEW_SECONDS = 1800
_VALID_SECONDS = 3600
_SKEW_SECONDS = 300


class Cookies:
    def __init__(self, secret: bytes) -> None:
        self._secret = secret
        self.tick(0)

    def tick(self, unix_time: float) -> None:
        self._now = int(unix_time) % 2**32
        self._stamp = _VERSION + self._now.to_bytes(4)

    def exchange(self, cookie: bytes, source: bytes) -> tuple[bytes, bool]:
        """Return the option to send back, and whether `cookie` proves the source address."""
        valid = False
        if len(cookie) == 24 and cookie[8] == 1:
            made_at = int.from_bytes(cookie[12:16])
            age = (self._now - made_at + _SKEW_SECONDS) % 2**32 - _SKEW_SECONDS
            signed, signature = cookie[:16], cookie[16:]
            valid = age <= _VALID_SECONDS and compare_digest(self._sign(signed, source), signature)
            if valid and age <= _RENEW_SECONDS:
                return _OPTION_HEAD + cookie, True
        fresh = cookie[:8] + self._stamp
        return _OPTION_HEAD + fresh + self._sign(fresh, source), valid

    def _sign(self, cookie: bytes, source: bytes) -> bytes:
        return siphash(self._secret, cookie + source).to_bytes(8, "little")
