"""The NSEC record of a compact denial (RFC 9824), which covers no name but its owner.

Resolvers use a cached NSEC to deny every type that it does not list (RFC 8198). So the list for a
name that exists has each type that such a name can ever have, less the one that is denied.
"""

from functools import lru_cache
from typing import Literal

from gslbdns.dns import codes
from gslbdns.dns.records import parent_of

NameKind = Literal["data", "apex", "alias", "empty", "delegation", "nonexistent"]
"""`empty` is an empty non-terminal."""

_DATA = (
    *(codes.A, codes.AAAA, codes.MX, codes.TXT, codes.SRV),
    *(codes.CAA, codes.HTTPS, codes.SVCB),
)
_TYPES: dict[NameKind, tuple[int, ...]] = {
    "data": _DATA,
    "apex": (*_DATA, codes.NS, codes.SOA, codes.DNSKEY, codes.CDS, codes.CDNSKEY),
    "alias": (codes.CNAME,),
    "empty": (),
    "delegation": (codes.NS,),
    "nonexistent": (codes.NXNAME,),
}
_UPPER_CASE = range(ord("A"), ord("Z") + 1)


def nsec_rdata(name: bytes, apex: bytes, kind: NameKind, denied: int) -> bytes:
    # The names below a delegation are another zone's, so the next name lies after them all.
    has_child = kind != "delegation" and len(name) + 2 <= codes.MAX_NAME
    return (b"\1\0" + name if has_child else _after_subtree(name, apex)) + _bitmap(kind, denied)


def _after_subtree(name: bytes, apex: bytes) -> bytes:
    """The first name after `name` and all below it, in canonical order (RFC 4471, 3.1.2)."""
    while name != apex:
        label, parent = name[1 : name[0] + 1], parent_of(name)
        if len(label) < codes.MAX_LABEL and len(name) < codes.MAX_NAME:
            label += b"\0"
        elif label := label.rstrip(b"\xff"):
            # An upper-case letter would sort as its lower-case one.
            last = _UPPER_CASE.stop if label[-1] + 1 in _UPPER_CASE else label[-1] + 1
            label = label[:-1] + bytes((last,))
        if label:
            return bytes((len(label),)) + label + parent
        name = parent
    return apex


@lru_cache(maxsize=256)
def _bitmap(kind: NameKind, denied: int) -> bytes:
    """RFC 4034, 4.1.2."""
    windows: dict[int, bytearray] = {}
    for rtype in sorted({*_TYPES[kind]} - {denied} | {codes.RRSIG, codes.NSEC}):
        window, bit = divmod(rtype, 256)
        windows.setdefault(window, bytearray(32))[bit // 8] |= 0x80 >> bit % 8
    trimmed = {window: bits.rstrip(b"\0") for window, bits in windows.items()}
    return b"".join(bytes((window, len(bits))) + bits for window, bits in trimmed.items())
