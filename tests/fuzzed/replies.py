"""What must hold for any reply: a site counts as up only if the reply's own bytes say so.

An input's first byte chooses the protocol, and its second how many bytes arrive at a time.
"""

import asyncio
import re
from contextlib import nullcontext
from ipaddress import IPv4Address
from unittest.mock import patch

import dns.exception
import dns.message
import dns.rrset
from hpack import Encoder

from gslbdns.config.section import Endpoint
from gslbdns.health.probes.client import ProbeClient
from gslbdns.health.probes.configured import check_configured
from gslbdns.health.probes.grpc import check_grpc
from gslbdns.health.probes.http import MAX_HEAD_BYTES
from gslbdns.health.probes.unconfigured import check_unconfigured
from gslbdns.k8gb.peers.wire import NoAnswerError, local_targets
from gslbdns.model.policy import Check
from gslbdns.model.probe import Probe

HOST, ADDRESS = "web.cloud.example.com", "192.0.2.1"
TARGETS = f"localtargets-{HOST}."
NEXT = b"\n--\n"
"""Separates the replies to an attempt's connections."""


class _Connection(asyncio.StreamReader):
    """Both ends of a stream, with no socket."""

    def __init__(self, reply, piece):
        super().__init__(MAX_HEAD_BYTES)
        self._piece, self.transport = piece, self
        self.feed_data(reply)
        self.feed_eof()

    async def read(self, n):
        return await super().read(min(n, self._piece))

    def is_closing(self):
        return True

    def abort(self):
        pass


class _Client(ProbeClient):
    def __init__(self, check, replies, piece):
        super().__init__(Probe(HOST, ADDRESS, check), None)
        self._replies, self._piece = iter(replies), piece

    async def _open(self, request):
        assert request.server_name in (None, HOST, "gslbdns-probe.invalid"), "another's name"
        connection = _Connection(next(self._replies, b""), self._piece)
        return connection, connection


async def _outcome(attempt, check, replies, piece):
    outcome = await attempt(_Client(check, replies, piece))
    # The detail goes to every peer, and into logs and statuses.
    assert outcome.detail.isascii() and outcome.detail.isprintable() and len(outcome.detail) < 100
    assert outcome.passed != bool(outcome.cause) and not outcome.abstains
    return outcome


async def _http(attempt, check, statuses, reply, piece):
    replies = reply.split(NEXT)
    outcome = await _outcome(attempt, check, replies, piece)
    assert outcome.passed == (await _outcome(attempt, check, replies, 2**16)).passed
    if outcome.passed:
        assert re.search(rb"HTTP/1\.\d\s+[%b]\d\d\s" % statuses, reply)
    return outcome.passed


async def configured(reply, piece):
    passed = await _http(check_configured, Check("HTTP", 80, body="ok"), b"23", reply, piece)
    assert not passed or re.search(rb"(?s)\n\r*\n.*o.*k", reply)  # A chunk may end between them.
    return passed


async def liveness(reply, piece):
    check = Check("HTTP", 80, own_port_only=True)
    return await _http(check_unconfigured, check, b"1234", reply, piece)


def _grpc_body(reply):
    body = b""
    while len(reply) >= 9:
        end, kind, flags = 9 + int.from_bytes(reply[:3]), reply[3], reply[4]
        if kind == 0 and int.from_bytes(reply[5:9]) % 2**31 == 1:
            is_padded = flags & 8 and len(reply) > 9
            body += reply[10 : end - reply[9]] if is_padded else reply[9:end]
        reply = reply[end:]
    return body


async def grpc(reply, piece):
    outcome = await _outcome(check_grpc, Check("GRPC", 80), [reply], piece)
    assert not outcome.passed or re.match(rb"(?s)\0....\x08\x01", _grpc_body(reply))
    return outcome.passed


class _K8gbPeer:
    """A backend of dnspython, and its socket. It gives the reply once, with the query's id."""

    def __init__(self, reply):
        self._reply, self._unread = reply, b""

    def datagram_connection_required(self):
        return False

    async def make_socket(self, family, *_):
        self.family = family
        return nullcontext(self)

    async def sendto(self, query, *_):
        self._unread = query[:2] + self._reply

    async def recvfrom(self, *_):
        if not (reply := await self.recv(65535)):
            raise dns.exception.Timeout
        return reply, (ADDRESS, 53)

    async def sendall(self, query, _):
        self._unread = (len(self._reply) + 2).to_bytes(2) + query[2:4] + self._reply

    async def recv(self, size, *_):
        data, self._unread = self._unread[:size], self._unread[size:]
        return data


async def k8gb(reply, _):
    with patch("dns.asyncbackend.get_default_backend", lambda: _K8gbPeer(reply)):
        try:
            addresses = await local_targets(Endpoint(ADDRESS, 53), TARGETS, 60)
        except NoAnswerError as error:
            assert str(error).isprintable()
            return False
    assert reply[0] & 0x80 and reply[1] & 15 in (0, 3)
    for address in map(IPv4Address, addresses):
        assert b"\0\4" + address.packed in reply and not address.is_unspecified
    return bool(addresses)


def _frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


def _serving():
    fields = Encoder()
    head = fields.encode([(":status", "200"), ("content-type", "application/grpc")], huffman=False)
    trailers = fields.encode([("grpc-status", "0")], huffman=False)
    body = b"\0\0\0\0\2\x08\x01"
    return (
        _frame(4, 0, 0) + _frame(1, 4, 1, head) + _frame(0, 0, 1, body) + _frame(1, 5, 1, trailers)
    )


def _targets():
    response = dns.message.make_response(dns.message.make_query(TARGETS, "A"))
    response.answer = [dns.rrset.from_text(TARGETS, 30, "IN", "A", "203.0.113.1", "0.0.0.0")]
    response.authority = [dns.rrset.from_text(f"{HOST}.", 30, "IN", "NS", "ns.example.com.")]
    return response.to_wire(want_shuffle=False)[2:]


_OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Encoding: identity\r\n\r\nok"
_CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1;x\r\no\r\n1\r\nk\r\n0\r\n\r\n"
_MOVED = b"HTTP/1.1 308 x\r\nLocation: https://%b:8443/a?b\r\n\r\nok" % HOST.encode()
_MISSING = b"HTTP/1.1 404 x\r\nContent-Type: text/plain\r\n\r\nno page at "
_UP = {
    configured: [_OK, b"HTTP/1.1 103 x\r\n\r\n" + _CHUNKED, _MOVED + NEXT + _OK],
    liveness: [_OK, NEXT.join([_MISSING + b"shop", _MISSING + b"proxy", _MISSING + b"shop"])],
    grpc: [_serving()],
    k8gb: [_targets()],
}
SEEDS = [bytes([number, 6]) + reply for number, each in enumerate(_UP.values()) for reply in each]


def check(data):
    """Returns whether the site counts as up."""
    if len(data) < 2:
        return False
    return asyncio.run(list(_UP)[data[0] % len(_UP)](data[2:], data[1] + 1))
