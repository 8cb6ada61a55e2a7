"""Resource records in wire format.

A record's owner name is a compression pointer to the question, and no other name is compressed.
So the same bytes answer any question, in any letter case, including one that a wildcard matches.
"""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv6Address
from struct import Struct, pack

from gslbdns.dns import codes
from gslbdns.model.answer import Record, Zone

QNAME_POINTER = b"\xc0\x0c"
MAX_SET_SIZE = 65_000
"""Leaves room in a TCP message for the header, the longest question and the EDNS options."""

FIXED_FIELDS = Struct("!HHIH")
_NUMBERS = {codes.MX: Struct("!H"), codes.SRV: Struct("!HHH")}
_SOA_REFRESH_RETRY_EXPIRE = (7200, 1800, 1_209_600)


def wire_name(name: str) -> bytes:
    """`name` in lower-case wire format, which is the table's key. Raises ValueError."""
    if not name:
        return b"\0"
    label, dot, parent = name.encode("ascii").lower().partition(b".")
    rest = _wire_parent(parent) if dot else b"\0"
    if not (rest and 0 < len(label) <= codes.MAX_LABEL and len(name) + 2 <= codes.MAX_NAME):
        raise ValueError(f"{name!r} is not a domain name")
    return len(label).to_bytes() + label + rest


@lru_cache(maxsize=1024)
def _wire_parent(name: bytes) -> bytes:
    """Cached, as most names share a few parents. Empty if a label is empty or too long."""
    labels = name.split(b".")
    if not all(0 < len(label) <= codes.MAX_LABEL for label in labels):
        return b""
    return b"".join([len(label).to_bytes() + label for label in labels]) + b"\0"


@lru_cache(maxsize=64)
def text_name(name: bytes) -> str:
    labels = []
    while size := name[0]:
        labels.append(name[1 : size + 1])
        name = name[size + 1 :]
    return b".".join(labels).decode()


def parent_of(name: bytes) -> bytes:
    return name[name[0] + 1 :]


def pointer_to(offset: int) -> bytes:
    return (0xC000 | offset).to_bytes(2)


def address_records(rtype: int, ttl: int, addresses: Iterable[str]) -> list[bytes]:
    size, parse = (4, _ipv4) if rtype == codes.A else (16, _ipv6)
    packed = dict.fromkeys(map(parse, addresses))
    if set(map(len, packed)) != {size}:
        raise ValueError("an address is malformed")
    head = QNAME_POINTER + FIXED_FIELDS.pack(rtype, codes.IN, ttl, size)
    return [head + data for data in packed]


def fixed_records(rtype: int, records: list[Record]) -> list[bytes]:
    """As much of one RRset as fits a message, with one TTL and no duplicate (RFC 2181, 5)."""
    ttl = min(record.ttl for record in records)
    packed: dict[bytes, None] = {}
    room = MAX_SET_SIZE
    for each in records:
        record = wire_record(rtype, ttl, each.wire or _rdata(rtype, each.data))
        room -= 0 if record in packed else len(record)
        if room < 0:
            break
        packed[record] = None
    if not packed:
        raise ValueError(f"a record is larger than {MAX_SET_SIZE} bytes")
    return list(packed)


@lru_cache(maxsize=256)
def soa_record(zone: Zone, ttl: int) -> bytes:
    primary = zone.nameservers[0] if zone.nameservers else zone.name
    times = (zone.serial % 2**32, *_SOA_REFRESH_RETRY_EXPIRE, zone.negative_ttl)
    names = wire_name(primary.removesuffix(".")) + wire_name(zone.hostmaster.removesuffix("."))
    return wire_record(codes.SOA, ttl, names + pack("!5I", *times))


def owned_by(owner: bytes, records: bytes) -> bytes:
    """Replace the pointer to the question in each record with `owner`."""
    parts: list[bytes] = []
    start = 0
    while start < len(records):
        start += len(QNAME_POINTER)
        end = start + FIXED_FIELDS.size + FIXED_FIELDS.unpack_from(records, start)[-1]
        parts += (owner, records[start:end])
        start = end
    return b"".join(parts)


def wire_record(rtype: int, ttl: int, data: bytes) -> bytes:
    return QNAME_POINTER + FIXED_FIELDS.pack(rtype, codes.IN, ttl, len(data)) + data


def _ipv4(text: str) -> bytes:
    """`ipaddress` takes several times as long, and queries wait while an RRset is built."""
    return bytes(map(int, text.split(".")))


def _ipv6(text: str) -> bytes:
    if "." in text:
        return IPv6Address(text).packed
    before, gap, after = text.partition("::")
    zeros = ":" * (7 - before.count(":") - after.count(":")) if gap else ""
    return bytes.fromhex("".join([x.zfill(4) for x in (before + zeros + after).split(":")]))


def _rdata(rtype: int, text: str) -> bytes:
    """TXT and MX (RFC 1035, 3.3), SRV (RFC 2782) or CAA (RFC 8659, 4.1)."""
    if rtype == codes.TXT:
        data = text.encode()
        strings = (data[at : at + 255] for at in range(0, len(data) or 1, 255))
        return b"".join(len(string).to_bytes() + string for string in strings)
    if rtype == codes.CAA:
        flags, tag, value = text.split(maxsplit=2)
        value = value.removeprefix('"').removesuffix('"')
        return bytes((int(flags), len(tag))) + (tag + value).encode()
    *numbers, target = text.split()
    return _NUMBERS[rtype].pack(*map(int, numbers)) + wire_name(target.removesuffix("."))
