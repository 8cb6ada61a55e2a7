"""The full query parser, which accepts any packet, and the reader of EDNS options."""

import struct
from typing import NamedTuple

import dnslib
from msgspec import Struct

from gslbdns.dns import codes
from gslbdns.dns.reply import STYLES, WireReply, empty

DNSSEC_OK, COMPACT_ANSWERS_OK = 1, 2

_MAX_RECORDS = 8
_MAX_POINTERS = 8
_RCODE_BY_QTYPE = {
    dnslib.QTYPE.AXFR: codes.REFUSED,
    dnslib.QTYPE.IXFR: codes.REFUSED,
    codes.MAILA: codes.NOTIMP,
    codes.MAILB: codes.NOTIMP,
    dnslib.QTYPE.TKEY: codes.NOTIMP,
    codes.OPT: codes.FORMERR,
    codes.NXNAME: codes.FORMERR,
    dnslib.QTYPE.TSIG: codes.FORMERR,
}
_SOA = struct.pack("!HH", codes.SOA, codes.IN)
_TSIG = struct.pack("!HHI", dnslib.QTYPE.TSIG, codes.ANY, 0)
"""The type, class and TTL of every TSIG record."""
_SUBNET = 8
_COOKIE = 10
_ADDRESS_SIZES = {1: 4, 2: 16}
"""By family."""
_unpack_pair = struct.Struct("!HH").unpack_from
_unpack_subnet = struct.Struct("!HB").unpack_from


class BadOptionError(ValueError):
    """A malformed option, which gets FORMERR."""


class Shape(Struct, frozen=True, gc=False):
    """Everything in a query but its id, its name and the content of its EDNS options."""

    qtype: int
    """One of TYPE_NAMES."""
    style: int
    """An index of STYLES."""
    udp_size: int
    opt: bytes
    """The response's OPT record up to its length field; empty without EDNS."""
    bare_opt: bytes
    """The response's whole OPT record, for when it has no options."""
    options_size: int
    tail_size: int
    """The number of bytes after the name."""
    dnssec: int = 0
    """DNSSEC_OK with the flag DO, or COMPACT_ANSWERS_OK with CO as well (RFC 9824, 5.1)."""


class Query(NamedTuple):
    shape: Shape
    question: bytes
    """The question section, in its original letter case. Empty unless there is exactly one."""
    options: bytes
    reply: WireReply | None
    """The reply, if the query is answered without a lookup."""
    is_plain: bool
    """The packet is one question and at most an OPT record, with no compression."""


class _Edns(NamedTuple):
    udp_size: int
    version: int
    flags: int
    options: bytes


class _Buffer(dnslib.DNSBuffer):  # type: ignore[misc]
    """dnslib's `decode_name` refuses labels that are not UTF-8, and accepts names of any length."""

    def decode_name(self) -> dnslib.DNSLabel:
        labels: list[bytes] = []
        returns: list[int] = []
        size = 1
        while length := self.unpack("!B")[0]:
            if length >= 0xC0:
                target = (length & 0x3F) << 8 | self.unpack("!B")[0]
                returns.append(self.offset)
                if (
                    not codes.HEADER_SIZE <= target < self.offset - 2
                    or len(returns) > _MAX_POINTERS
                ):
                    raise dnslib.DNSError("bad pointer")
                self.offset: int = target
                continue
            size += length + 1
            if length > codes.MAX_LABEL or size > codes.MAX_NAME:
                raise dnslib.DNSError("name too long")
            labels.append(self.get(length))
        if returns:
            self.offset = returns[0]
        return dnslib.DNSLabel(labels)


def is_for_updates(packet: bytes) -> bool:
    """An update, or the signed SOA query by which nsupdate first finds the zone."""
    if len(packet) < codes.HEADER_SIZE:
        return False
    kind, tail = packet[2] << 8 & (codes.QR | codes.OPCODE), packet[packet.find(0, 12) + 1 :]
    return kind == codes.UPDATE or (not kind and tail.startswith(_SOA) and _TSIG in tail)


def parse_query(packet: bytes) -> Query | None:
    """None if the packet gets no response: it is a response, or is shorter than a header."""
    if len(packet) < codes.HEADER_SIZE:
        return None
    buffer = _Buffer(packet)
    header = dnslib.DNSHeader.parse(buffer)
    if header.qr:
        return None

    question, cookie, qtype, qclass = b"", b"", codes.OTHER, codes.IN
    opts: list[_Edns] = []
    try:
        if header.q + header.a + header.auth + header.ar > _MAX_RECORDS:
            raise dnslib.DNSError("too many records")
        questions = [dnslib.DNSQuestion.parse(buffer) for _ in range(header.q)]
        if len(questions) == 1:
            qtype, qclass = questions[0].qtype, questions[0].qclass
            name = b"".join(bytes((len(x),)) + x for x in questions[0].qname.label)
            question = name + struct.pack("!BHH", 0, qtype, qclass)
        _read_records(buffer, header, opts)
        malformed = header.q > 1 or len(opts) > 1 or buffer.remaining() > 0
        if opts and not opts[0].version:
            cookie = read_options(opts[0].options)[0]
    except (dnslib.DNSError, dnslib.buffer.BufferError, BadOptionError):
        malformed = True

    edns = opts[0] if opts else None
    rcode = _rcode_for(header.opcode, malformed, edns, qtype, qclass)
    options = edns.options if edns and not (malformed or edns.version) else b""
    if rcode is None and not question:
        # With no question, a client may still ask for a cookie (RFC 7873, 5.4).
        rcode = codes.NOERROR if cookie else codes.FORMERR
    reply = None
    if rcode is not None:
        reply = empty(rcode, header.bitmap & codes.OPCODE, questions=1 if question else 0)
    shape = _shape(header.bitmap, qtype, edns, rcode or 0)
    is_plain = (
        reply is None
        and (header.a, header.auth, header.ar) == (0, 0, len(opts))
        and packet.startswith(question, codes.HEADER_SIZE)
        and len(packet) == codes.HEADER_SIZE + len(question) - 4 + shape.tail_size
    )
    return Query(shape, question, options, reply, is_plain)


def read_options(options: bytes) -> tuple[bytes, bytes, bytes]:
    """Returns the cookie (RFC 7873), and the client subnet option (RFC 7871) with its packed
    address. Each may be empty. Other options are ignored."""
    cookie = subnet = address = b""
    at, size = 0, len(options)
    try:
        while at < size:
            code, length = _unpack_pair(options, at)
            start, at = at, at + 4 + length
            if code == _COOKIE and not cookie:
                if length != 8 and not 16 <= length <= 40:
                    raise BadOptionError
                cookie = options[start + 4 : at]
            elif code == _SUBNET:
                if subnet:
                    raise BadOptionError
                subnet = options[start:at]
                family, prefix = _unpack_subnet(subnet, 4)
                address, full = subnet[8:], _ADDRESS_SIZES[family]
                if length - 4 != (prefix + 7) >> 3 or length - 4 > full:
                    raise BadOptionError
                if prefix:
                    if subnet[-1] & (0xFF >> (prefix & 7 or 8)):
                        raise BadOptionError
                    address = address.ljust(full, b"\0")
    except (struct.error, KeyError, IndexError):
        raise BadOptionError from None
    if at != size:
        raise BadOptionError
    return cookie, subnet, address


def _read_records(buffer: _Buffer, header: dnslib.DNSHeader, opts: list[_Edns]) -> None:
    """Collect OPT records and skip the rest. dnslib's RR.parse accepts a truncated option."""
    for index in range(header.a + header.auth + header.ar):
        owner = buffer.decode_name()
        rtype, size, _, version, flags, length = buffer.unpack("!HHBBHH")
        if rtype != codes.OPT:
            buffer.get(length)
            continue
        # Append before reading on: FORMERR without an OPT record means no EDNS (RFC 6891, 7).
        opts.append(_Edns(size, version, flags, b""))
        opts[-1] = opts[-1]._replace(options=buffer.get(length))
        if owner.label or index < header.a + header.auth:
            raise dnslib.DNSError("misplaced OPT record")


def _rcode_for(
    opcode: int, malformed: bool, edns: _Edns | None, qtype: int, qclass: int
) -> int | None:
    if opcode:
        return codes.NOTIMP
    if malformed:
        return codes.FORMERR
    if edns and edns.version:
        return codes.BADVERS
    return _RCODE_BY_QTYPE.get(qtype) if qclass == codes.IN else codes.REFUSED


def _shape(flags: int, qtype: int, edns: _Edns | None, rcode: int) -> Shape:
    qtype = qtype if qtype in codes.TYPE_NAMES else codes.OTHER
    style = STYLES.index((flags & (codes.RD | codes.CD), 1 if edns else 0))
    if edns is None:
        return Shape(qtype, style, codes.MIN_UDP_SIZE, b"", b"", 0, 4)
    udp_size = min(max(edns.udp_size, codes.MIN_UDP_SIZE), codes.MAX_UDP_SIZE)
    opt = struct.pack(
        "!BHHBBH", 0, codes.OPT, codes.MAX_UDP_SIZE, rcode >> 4, 0, edns.flags & codes.DO
    )
    bare_opt, size = opt + b"\0\0", len(edns.options)
    wanted = COMPACT_ANSWERS_OK if edns.flags & codes.CO else DNSSEC_OK
    dnssec = wanted if edns.flags & codes.DO else 0
    return Shape(qtype, style, udp_size, opt, bare_opt, size, 4 + len(bare_opt) + size, dnssec)


def with_compact_answers_ok(opt: bytes) -> bytes:
    return opt[:7] + (codes.DO | codes.CO).to_bytes(2) + opt[9:]
