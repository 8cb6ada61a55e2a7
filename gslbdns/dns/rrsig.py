"""Signs RRsets (RFC 4034, 3), and caches each signature by the digest of all that it signs."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from hashlib import sha256
from struct import Struct

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

from gslbdns.dns import codes
from gslbdns.dns.dnskey import ALGORITHM, key_tag
from gslbdns.dns.rrsets import RRset
from gslbdns.model.dnssec import KeyPair

PERIOD = 86_400
"""Signatures are made anew in each period of this many seconds."""
BACKDATING = 12 * 3600
LIFETIME = 7 * 86_400
"""A signature is valid from BACKDATING before its period until LIFETIME after it."""

_CACHED = 65_536
_CACHED_FOR_UNKNOWN_NAMES = 4096
_FIXED_FIELDS = Struct("!HBBIIIH")
_ECDSA = ec.ECDSA(utils.Prehashed(hashes.SHA256()))


class PrivateKey:
    def __init__(self, pair: KeyPair) -> None:
        private = serialization.load_pem_private_key(pair.private, password=None)
        assert isinstance(private, ec.EllipticCurvePrivateKey)
        self.private = private
        self.tag = key_tag(pair.dnskey)


class Signatures:
    def __init__(self, on_signature: Callable[[], None]) -> None:
        self.period = 0
        """Unix time, divided by PERIOD."""
        self._on_signature = on_signature
        self._for_known = lru_cache(_CACHED)(self._sign)
        self._for_unknown = lru_cache(_CACHED_FOR_UNKNOWN_NAMES)(self._sign)

    def rrsigs(
        self, rrset: RRset, apex: bytes, keys: Sequence[PrivateKey], *, is_known: bool
    ) -> RRset:
        """`is_known`: the owner is in the table. Random names must not evict those signatures."""
        sign = self._for_known if is_known else self._for_unknown
        owner, start = rrset.owner, self.period * PERIOD
        canonical = _canonical(rrset, rrset.ttl)
        times = (start + PERIOD + LIFETIME) % 2**32, (start - BACKDATING) % 2**32
        fields = rrset.rtype, ALGORITHM, _labels(owner), rrset.ttl, *times
        rdatas = []
        for key in keys:
            head = _FIXED_FIELDS.pack(*fields, key.tag) + apex
            rdatas.append(head + sign(key, sha256(head + canonical).digest()))
        return RRset(owner, codes.RRSIG, rrset.ttl, rdatas)

    def _sign(self, key: PrivateKey, digest: bytes) -> bytes:
        self._on_signature()
        r, s = utils.decode_dss_signature(key.private.sign(digest, _ECDSA))
        return r.to_bytes(32) + s.to_bytes(32)


def is_valid(rrsig: bytes, rrset: RRset, dnskey: bytes, now: float) -> bool:
    """Whether an RRSIG's RDATA is this key's signature of the RRset. Only for ALGORITHM."""
    *_, ttl, expiration, inception, _ = _FIXED_FIELDS.unpack_from(rrsig)
    head, r, s = rrsig[:-64], int.from_bytes(rrsig[-64:-32]), int.from_bytes(rrsig[-32:])
    try:
        key = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), b"\4" + dnskey[4:])
        digest = sha256(head + _canonical(rrset, ttl)).digest()
        key.verify(utils.encode_dss_signature(r, s), digest, _ECDSA)
    except (ValueError, InvalidSignature):
        return False
    return bool(inception <= now <= expiration)


def _canonical(rrset: RRset, ttl: int) -> bytes:
    return RRset(rrset.owner, rrset.rtype, ttl, sorted(rrset.rdatas)).records(rrset.owner)


def _labels(owner: bytes) -> int:
    """A wildcard's own `*` is not counted (RFC 4034, 3.1.3)."""
    count, at = -owner.startswith(b"\1*"), 0
    while owner[at]:
        count, at = count + 1, at + owner[at] + 1
    return count
