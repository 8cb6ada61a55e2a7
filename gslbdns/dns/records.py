"""Records in wire form.

A record's owner is a pointer to the question, and no other name is compressed. So the same bytes
serve any question, in any letter case, and a wildcard needs nothing more.
"""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv6Address
from struct import Struct

import dnslib

from gslbdns.dns import codes
from gslbdns.model.answer import Record, Zone

QUESTION = b"\xc0\x0c"
MAX_SET_SIZE = 65_000
"""Leaves room in a TCP message for the header, the longest question and the EDNS options."""

_FIXED_FIELDS = Struct("!HHIH")
_NUMBERS = {codes.MX: Struct("!H"), codes.SRV: Struct("!HHH")}
_SOA_REFRESH_RETRY_EXPIRE = (7200, 1800, 1_209_600)


def wire_name(name: str) -> bytes:
    """Return the table's key for `name`, or raise ValueError."""
    if not name:
        return b"\0"
    label, dot, parent = name.encode("ascii").lower().partition(b".")
    rest = _wire_parent(parent) if dot else b"\0"
    if not (rest and 0 < len(label) <= codes.MAX_LABEL and len(name) + 2 <= codes.MAX_NAME):
        raise ValueError(f"{name!r} is not a domain name")
    return len(label).to_bytes() + label + rest


@lru_cache(maxsize=1024)
def _wire_parent(name: bytes) -> bytes:
    """Most names have one of a few parents. Empty where a label is empty or too long."""
    labels = name.split(b".")
    if not all(0 < len(label) <= codes.MAX_LABEL for label in labels):
        return b""
    return b"".join([len(label).to_bytes() + label for label in labels]) + b"\0"


@lru_cache(maxsize=64)
def text_name(name: bytes) -> str:
    """The inverse of `wire_name`."""
    labels = []
    while size := name[0]:
        labels.append(name[1 : size + 1])
        name = name[size + 1 :]
    return b".".join(labels).decode()


def parent_of(name: bytes) -> bytes:
    return name[name[0] + 1 :]


def address_records(rtype: int, ttl: int, addresses: Iterable[str]) -> list[bytes]:
    size, parse = (4, _ipv4) if rtype == codes.A else (16, _ipv6)
    packed = dict.fromkeys(map(parse, addresses))
    if set(map(len, packed)) != {size}:
        raise ValueError("an address is malformed")
    head = QUESTION + _FIXED_FIELDS.pack(rtype, codes.IN, ttl, size)
    return [head + data for data in packed]


def fixed_records(rtype: int, records: list[Record]) -> list[bytes]:
    """As much of one set as fits a message, with one TTL and no duplicate (RFC 2181, 5)."""
    ttl = min(record.ttl for record in records)
    packed: dict[bytes, None] = {}
    room = MAX_SET_SIZE
    for each in records:
        record = _record(rtype, ttl, _rdata(rtype, each.data))
        room -= 0 if record in packed else len(record)
        if room < 0:
            break
        packed[record] = None
    if not packed:
        raise ValueError(f"a record is larger than {MAX_SET_SIZE} bytes")
    return list(packed)


def name_record(rtype: int, ttl: int, target: str) -> bytes:
    """An NS or a CNAME."""
    return _record(rtype, ttl, wire_name(target))


@lru_cache(maxsize=256)
def soa_record(zone: Zone, ttl: int) -> bytes:
    primary = zone.nameservers[0] if zone.nameservers else zone.name
    times = (zone.serial % 2**32, *_SOA_REFRESH_RETRY_EXPIRE, zone.negative_ttl)
    soa = dnslib.SOA(_label(primary), _label(zone.hostmaster), times)
    return _record(codes.SOA, ttl, _pack(soa))


def owned_by(owner: bytes, records: bytes) -> bytes:
    """Give `records`, which belong to the question, another owner."""
    parts: list[bytes] = []
    start = 0
    while start < len(records):
        start += len(QUESTION)
        end = start + _FIXED_FIELDS.size + _FIXED_FIELDS.unpack_from(records, start)[-1]
        parts += (owner, records[start:end])
        start = end
    return b"".join(parts)


def _record(rtype: int, ttl: int, data: bytes) -> bytes:
    return QUESTION + _FIXED_FIELDS.pack(rtype, codes.IN, ttl, len(data)) + data


def _ipv4(text: str) -> bytes:
    """`ipaddress` takes several times as long, and queries wait while a set is built."""
    return bytes(map(int, text.split(".")))


def _ipv6(text: str) -> bytes:
    if "." in text:
        return IPv6Address(text).packed
    before, gap, after = text.partition("::")
    zeros = ":" * (7 - before.count(":") - after.count(":")) if gap else ""
    return bytes.fromhex("".join([x.zfill(4) for x in (before + zeros + after).split(":")]))


def _rdata(rtype: int, text: str) -> bytes:
    if rtype == codes.TXT:
        data = text.encode()
        return _pack(dnslib.TXT([data[at : at + 255] for at in range(0, len(data) or 1, 255)]))
    if rtype == codes.CAA:
        flags, tag, value = text.split(maxsplit=2)
        return _pack(dnslib.CAA(int(flags), tag, value.removeprefix('"').removesuffix('"')))
    # MX and SRV. Not by dnslib, which is slow for the hundreds that a headless service has.
    *numbers, target = text.split()
    return _NUMBERS[rtype].pack(*map(int, numbers)) + wire_name(target.removesuffix("."))


def _label(name: str) -> dnslib.DNSLabel:
    """From bytes, since dnslib would read escapes and IDNA into text. `.` is the root."""
    name = name.removesuffix(".")
    wire_name(name)
    return dnslib.DNSLabel(name.encode().split(b".") if name else [])


class _UncompressedBuffer(dnslib.DNSBuffer):  # type: ignore[misc]
    encode_name = dnslib.DNSBuffer.encode_name_nocompress


def _pack(rdata: dnslib.RD) -> bytes:
    buffer = _UncompressedBuffer()
    rdata.pack(buffer)
    return bytes(buffer.data)
