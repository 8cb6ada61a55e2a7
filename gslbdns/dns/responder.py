"""Takes a query's bytes, and returns the response's bytes.

Queries differ in id, name and options, but hardly in the rest: their shape. The fast path
recognises a shape that the full parser has already accepted, and so parses nothing.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from gslbdns.config.serving import RateLimitConfig
from gslbdns.dns.cookies import SECRET_SIZE, Cookies
from gslbdns.dns.counters import Counters
from gslbdns.dns.lookup import Lookup, NotANameError
from gslbdns.dns.query import (
    COMPACT_ANSWERS_OK,
    BadOptionError,
    Shape,
    is_for_updates,
    parse_query,
    read_options,
    with_compact_answers_ok,
)
from gslbdns.dns.ratelimit import RateLimiter
from gslbdns.dns.reply import WireReply, truncated
from gslbdns.dns.table import Table

if TYPE_CHECKING:
    from gslbdns.dns.signer import Signer

Record = Callable[[bytes, bytes, bytes, bytes, bool, WireReply, bytes], None]
"""Takes a query, its question, its options, its sender, whether by TCP, the reply and its bytes."""

_MAX_SHAPES = 4096
_BYTES = [bytes((value,)) for value in range(256)]


class Responder:
    def __init__(self, table: Table) -> None:
        self.lookup = Lookup(table)
        self.counters = Counters()
        self.cookies = Cookies(bytes(SECRET_SIZE))
        self.limiter = RateLimiter(RateLimitConfig(responses_per_second=0))
        self.record: Record | None = None
        self.signer: Signer | None = None
        self.leaves_updates = False
        """An update gets no response, and not NOTIMP, because the caller handles it."""
        self._shapes: dict[bytes, Shape] = {}

    def respond(self, packet: bytes, source: bytes, tcp: bool = False) -> bytes | None:
        """`source` is the sender's packed address. None means that nothing is to be sent."""
        # A 12-byte header, a name of at most 255, 4 for type and class, and 11 for an OPT record.
        end = packet.find(0, 12, 267) + 1
        shape = self._shapes.get(packet[2:12] + packet[end : end + 15])
        try:
            if shape is not None and end and len(packet) == end + shape.tail_size:
                options = packet[end + 15 :] if shape.options_size else b""
                try:
                    return self._answer(packet, packet[12 : end + 4], shape, options, source, tcp)
                except (NotANameError, BadOptionError):
                    pass
            return self.respond_in_full(packet, source, tcp)
        except Exception as error:  # A bug that one packet triggers must lose only that packet.
            self.lookup.problems.append(f"no response to {packet[:300].hex()}: {error!r}")
            return None

    def respond_in_full(self, packet: bytes, source: bytes, tcp: bool = False) -> bytes | None:
        query = parse_query(packet)
        if query is None:
            self.counters.events["ignored"] += 1
            return None
        shape, question, options, reply, is_plain = query
        if self.leaves_updates and not is_plain and is_for_updates(packet):
            return None
        if is_plain:
            if len(self._shapes) == _MAX_SHAPES:
                self._shapes.clear()
            self._shapes[packet[2:12] + packet[-shape.tail_size :][:15]] = shape
        return self._answer(packet, question, shape, options, source, tcp, reply)

    def _answer(
        self,
        packet: bytes,
        question: bytes,
        shape: Shape,
        options: bytes,
        source: bytes,
        tcp: bool,
        reply: WireReply | None = None,
    ) -> bytes | None:
        opt, proven = shape.bare_opt, tcp
        if options:
            reply, opt, valid = self._with_options(question, shape, options, source, reply)
            proven = tcp or valid
        elif reply is None:
            reply = self.lookup.find(question[:-4].lower(), shape.qtype, source)[0]

        counters, limiter = self.counters, self.limiter
        if not (proven or source in limiter.known_exempt or limiter.allows(source)):
            if not (question and limiter.slips()):
                counters.events["dropped"] += 1
                return None
            counters.events["slipped"] += 1
            reply = truncated(reply) if reply.body else reply

        if shape.dnssec and self.signer is not None and reply.body:
            signed = self.signer.sign(question[:-4].lower(), shape, reply, tcp, proven)
            if signed is not None:
                reply = signed
                opt = with_compact_answers_ok(opt) if shape.dnssec == COMPACT_ANSWERS_OK else opt

        response = b"".join((packet[:2], reply.heads[shape.style], question, reply.body, opt))
        if len(response) > shape.udp_size and not tcp:
            reply = self._shorten(reply, len(response) - shape.udp_size)
            response = b"".join((packet[:2], reply.heads[shape.style], question, reply.body, opt))
        counters.queries[shape.qtype][reply.rcode] += 1
        if reply.served is not None:
            counters.answers[reply.served] += 1
        if self.record is not None:
            self.record(packet, question, options, source, tcp, reply, response)
        return response

    def _with_options(
        self, question: bytes, shape: Shape, options: bytes, source: bytes, reply: WireReply | None
    ) -> tuple[WireReply, bytes, bool]:
        """Return the reply, its OPT record, and whether a cookie proves the source."""
        cookie, subnet, address = read_options(options)
        scope = 0
        if reply is None:
            name, prefix = question[:-4].lower(), subnet[6] if subnet else 0
            reply, scope = self.lookup.find(name, shape.qtype, address or source, prefix, source)
        echoed, valid = self.cookies.exchange(cookie, source) if cookie else (b"", False)
        if subnet:
            # A prefix of 0 opts out: the resolver's own address steers (RFC 7871, 7.1.2).
            echoed += subnet[:7] + _BYTES[scope if address else 0] + subnet[8:]
        return reply, shape.opt + len(echoed).to_bytes(2) + echoed, valid

    def _shorten(self, reply: WireReply, excess: int) -> WireReply:
        """Glue may be dropped without TC (RFC 2181, 9). A partial RRset is never sent."""
        if reply.without_glue and len(reply.body) - len(reply.without_glue.body) >= excess:
            return reply.without_glue
        self.counters.events["truncated"] += 1
        return truncated(reply)
