"""Key tags and DS records, from a DNSKEY's RDATA (RFC 4034)."""

import hashlib
from collections.abc import Iterable
from struct import pack

from gslbdns.dns.records import wire_name

ALGORITHM = 13
"""ECDSA P-256 with SHA-256 (RFC 6605)."""
DNSKEY_HEAD = pack("!HBB", 257, 3, ALGORITHM)
"""A zone key that is also a secure entry point."""
DELETE_CDNSKEY = b"\0\0\3\0\0"
DELETE_CDS = bytes(5)
"""These ask the parent to remove the DS (RFC 8078, 4)."""

SHA256 = 2
_DIGESTS = {1: "sha1", SHA256: "sha256", 4: "sha384"}


def key_tag(dnskey: bytes) -> int:
    """RFC 4034, appendix B."""
    total = (sum(dnskey[::2]) << 8) + sum(dnskey[1::2])
    return total + (total >> 16) & 0xFFFF


def ds_rdata(zone: str, dnskey: bytes, digest_type: int = SHA256) -> bytes:
    if dnskey == DELETE_CDNSKEY:
        return DELETE_CDS
    digest = hashlib.new(_DIGESTS[digest_type], wire_name(zone) + dnskey).digest()
    return key_tag(dnskey).to_bytes(2) + dnskey[3:4] + bytes((digest_type,)) + digest


def ds_text(zone: str, dnskey: bytes, digest_type: int = SHA256) -> str:
    """As in a zone file, in lower case."""
    rdata = ds_rdata(zone, dnskey, digest_type)
    return f"{int.from_bytes(rdata[:2])} {rdata[2]} {rdata[3]} {rdata[4:].hex()}"


def matching_ds(zone: str, dnskeys: Iterable[bytes], ds_records: Iterable[str]) -> set[str]:
    """Those of `ds_records` that name one of the keys, by any digest."""
    known = {ds_text(zone, dnskey, digest_type) for dnskey in dnskeys for digest_type in _DIGESTS}
    return known.intersection(ds_records)
