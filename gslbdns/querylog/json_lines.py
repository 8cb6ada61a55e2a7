"""Writes an exchange as one line of JSON, which is always ASCII and shorter than PIPE_BUF."""

import struct
from datetime import UTC, datetime
from functools import lru_cache
from ipaddress import ip_address

import dns.name
import dns.rdata
import dns.rdatatype
import msgspec

from gslbdns.dns import codes
from gslbdns.dns.query import read_options
from gslbdns.querylog.exchange import Exchange

MAX_ANSWER_BYTES = 400
"""Only the records within this much of the answer section are listed."""
MAX_SITES = 16

_CACHED = 16_384
_RECORD = struct.Struct("!2xH6xH")
"""The type and the data's length. In an answer, each owner's name is a pointer."""
_encode = msgspec.json.Encoder().encode


class _Line(msgspec.Struct, omit_defaults=True, gc=False):
    time: datetime
    cluster: str
    sender: str
    protocol: str
    name: str | None
    type: str | None
    rcode: str
    answer: tuple[str, ...]
    sites: tuple[str, ...]
    subnet: str = ""
    view: str = ""
    unlisted: int = 0
    truncated: bool = False


def json_line(exchange: Exchange, cluster: str) -> bytes:
    reply, served = exchange.reply, exchange.reply.served
    name, qtype = _question(exchange.question.lower()[:-4], exchange.question[-4:-2])
    answer, read = _answer(reply.body[:MAX_ANSWER_BYTES], reply.answers)
    line = _Line(
        datetime.fromtimestamp(exchange.nanoseconds / 1e9, UTC),
        cluster,
        _address(exchange.sender),
        "tcp" if exchange.tcp else "udp",
        name,
        qtype,
        codes.RCODE_NAMES[reply.rcode],
        answer,
        served.sites[:MAX_SITES] if served else (),
        _subnet(exchange.options) if exchange.options else "",
        served.view if served else "",
        reply.answers - read,
        bool(exchange.response[2] & codes.TC >> 8),
    )
    return _encode(line) + b"\n"


@lru_cache(_CACHED)
def _question(name: bytes, qtype: bytes) -> tuple[str | None, str | None]:
    """As in a zone file, where any byte that is not printable ASCII is a decimal escape."""
    if not name:
        return None, None
    text = dns.name.from_wire(name, 0)[0].to_text(omit_final_dot=True)
    return text, dns.rdatatype.to_text(dns.rdatatype.RdataType.make(int.from_bytes(qtype)))


@lru_cache(_CACHED)
def _answer(records: bytes, count: int) -> tuple[tuple[str, ...], int]:
    """The records' data but for signatures, and the number of records that were read."""
    found: list[str] = []
    at = read = 0
    while read < count and at + _RECORD.size <= len(records):
        rtype, size = _RECORD.unpack_from(records, at)
        start, at = at + _RECORD.size, at + _RECORD.size + size
        if at > len(records):
            break
        read += 1
        if rtype in (codes.A, codes.AAAA):
            found.append(_address(records[start:at]))
        elif rtype != codes.RRSIG:
            found.append(dns.rdata.from_wire("IN", rtype, records, start, size).to_text())
    return tuple(found), read


@lru_cache(_CACHED)
def _address(packed: bytes) -> str:
    return str(ip_address(packed))


def _subnet(options: bytes) -> str:
    _, option, address = read_options(options)
    return f"{_address(address)}/{option[6]}" if address else ""
