"""RFC 8906's checklist, and packets that are not well formed."""

import struct

import dns.edns
import dns.flags
import dns.message
import dns.rcode
import pytest
from dns.flags import AA, AD, CD, DO, QR, RD

Z = 0x40
QUESTION = b"\1z\4test\0\0\6\0\1"
UNKNOWN_OPTION = [dns.edns.GenericOption(100, b"")]


def packet(*parts, flags=0, counts=(1, 0, 0, 0)):
    return struct.pack("!6H", 0x1234, flags, *counts) + b"".join(parts)


def opt(options=b"", owner=b"\0", length=None):
    return owner + struct.pack("!HHIH", 41, 1232, 0, length or len(options)) + options


def with_option(code, data):
    return packet(QUESTION, opt(struct.pack("!HH", code, len(data)) + data), counts=(1, 0, 0, 1))


@pytest.mark.parametrize(("asked", "echoed"), [(0, 0), (RD, RD), (CD, CD), (AD, 0), (Z, 0)])
def test_header_flags_are_echoed_or_cleared(server, asked, echoed):
    for _ in range(2):
        response = server.ask("z.test", "SOA", flags=asked)
        assert (response.flags, response.edns, len(response.answer)) == (QR | AA | echoed, -1, 1)


@pytest.mark.parametrize("options", [[], UNKNOWN_OPTION])
@pytest.mark.parametrize("flags", [0, DO, 0x40])
@pytest.mark.parametrize("version", [0, 1])
def test_edns_answers_at_version_0_and_echoes_nothing_unknown(server, version, flags, options):
    for _ in range(2):
        response = server.ask("z.test", "SOA", use_edns=version, ednsflags=flags, options=options)
        assert response.rcode() == (dns.rcode.BADVERS if version else dns.rcode.NOERROR)
        assert (response.edns, response.payload, list(response.options)) == (0, 1232, [])
        assert response.ednsflags & 0xFFFF == flags & DO
        assert len(response.answer) == bool(response.flags & AA) == 1 - version


@pytest.mark.parametrize("opcode", [1, 2, 4, 5, 15])
def test_other_opcodes_are_not_implemented(server, opcode):
    for query in (
        packet(flags=opcode << 11, counts=(0,) * 4),
        packet(QUESTION, flags=opcode << 11),
    ):
        response = server.responder.respond(query, bytes(4))
        assert response == packet(
            query[12:], flags=QR | opcode << 11 | 4, counts=(query[5], 0, 0, 0)
        )


def test_other_classes_are_refused(server):
    assert server.says("z.test", "TXT", rdclass="CH") == ["REFUSED"]


def test_an_incremental_transfer_is_refused(server):
    query = dns.message.make_query("z.test", "IXFR")
    query.authority = server.ask("z.test", "SOA").answer
    assert server.send(query.to_wire(), tcp=True).rcode() == dns.rcode.REFUSED


@pytest.mark.parametrize("query", [b"", b"\0" * 11, packet(QUESTION, flags=QR), packet(flags=QR)])
def test_a_response_or_a_partial_header_gets_no_response(server, query):
    server.send(packet(QUESTION))
    assert server.send(query) is None
    assert server.responder.counters.take().events == {"ignored": 1}


MALFORMED = {
    "no question": packet(counts=(0, 0, 0, 0)),
    "missing question": packet(),
    "two questions": packet(QUESTION, QUESTION, counts=(2, 0, 0, 0)),
    "cut short": packet(QUESTION[:-1]),
    "trailing bytes": packet(QUESTION, b"x"),
    "pointer loop": packet(b"\1a\xc0\x0c\0\6\0\1"),
    "pointer into the header": packet(b"\xc0\x04\0\6\0\1"),
    "label of 64": packet(b"\x40" + b"a" * 64, QUESTION),
    "label past the end": packet(b"\x3fa", QUESTION),
    "name of 256": packet(b"\1a" * 124, QUESTION),
    "missing record": packet(QUESTION, counts=(1, 0, 0, 1)),
    "absurd counts": packet(QUESTION, counts=(1, 65535, 0, 0)),
    "asks for OPT": packet(b"\0\0\x29\0\1"),
}
MALFORMED_EDNS = {
    "two OPTs": packet(QUESTION, opt(), opt(), counts=(1, 0, 0, 2)),
    "OPT with an owner": packet(QUESTION, opt(owner=b"\1a\0"), counts=(1, 0, 0, 1)),
    "OPT as an answer": packet(QUESTION, opt(), counts=(1, 1, 0, 0)),
    "OPT cut short": packet(QUESTION, opt(length=9), counts=(1, 0, 0, 1)),
    "option cut short": packet(QUESTION, opt(b"\0\x64\0\5x"), counts=(1, 0, 0, 1)),
    "half an option": packet(QUESTION, opt(b"\0\x64"), counts=(1, 0, 0, 1)),
    "cookie of 7": with_option(10, bytes(7)),
    "cookie of 12": with_option(10, bytes(12)),
    "cookie of 41": with_option(10, bytes(41)),
    "empty subnet": with_option(8, b""),
    "subnet of family 3": with_option(8, b"\0\3\x08\0\x0a"),
    "subnet of /33": with_option(8, b"\0\1\x21\0" + bytes(5)),
    "subnet with a spare byte": with_option(8, b"\0\1\x08\0\x0a\0"),
    "subnet with host bits": with_option(8, b"\0\1\x07\0\x0b"),
}


@pytest.mark.parametrize("case", [*MALFORMED, *MALFORMED_EDNS])
def test_a_malformed_query_gets_formerr_no_larger_than_itself(server, case):
    query = {**MALFORMED, **MALFORMED_EDNS}[case]
    for size in range(46):  # Teach the fast path every shape that it could be mistaken for.
        assert server.send(with_option(100, bytes(size))).answer
    assert server.send(packet(QUESTION)).answer
    response = server.send(query)
    assert (response.id, response.rcode(), response.answer) == (0x1234, dns.rcode.FORMERR, [])
    assert response.edns == (0 if case in MALFORMED_EDNS else -1)
    assert len(server.responder.respond(query, bytes(4))) <= len(query)


def test_queries_are_counted_under_a_fixed_set_of_labels(server):
    server.ask("app.z.test")
    server.ask("random.wild.z.test")
    server.ask("huge.z.test")
    server.ask("nothing.z.test", "TYPE4321")
    counts = server.responder.counters.take()
    assert sorted(counts.queries) == [("A", "NOERROR", 3), ("other", "NXDOMAIN", 1)]
    assert [(served.host, served.sites, n) for served, n in counts.answers] == [
        ("app.z.test", ("eu",), 1),
        ("*.wild.z.test", ("eu",), 1),
    ]
    assert counts.events == {"truncated": 1}
    assert server.responder.counters.take().queries == []
