"""The part of a response that is the same for every client, built before the query arrives."""

from functools import lru_cache
from struct import pack

from msgspec import Struct

from gslbdns.dns import codes
from gslbdns.dns.nsec import NameKind

STYLES = tuple(
    (flags, edns) for flags in (0, codes.RD, codes.CD, codes.RD | codes.CD) for edns in (0, 1)
)
"""The header variants that a query can need: its echoed flags, and whether it has EDNS."""


class Served(Struct, frozen=True, eq=False, gc=False, array_like=True):
    """The metric labels of an answer. Hashed by identity, which is fastest."""

    host: str
    sites: tuple[str, ...]
    view: str = ""


class WireReply(Struct, frozen=True, gc=False):
    rcode: int
    answers: int
    heads: tuple[bytes, ...]
    """The header after the id, for each of STYLES."""
    body: bytes = b""
    """The sections between the question and the OPT record."""
    served: Served | None = None
    without_glue: "WireReply | None" = None
    name_kind: NameKind = "data"
    """In a NODATA reply, what the name is, for its NSEC record."""
    is_referral: bool = False


@lru_cache(maxsize=1024)
def heads(
    flags: int, answers: int = 0, authority: int = 0, additional: int = 0, questions: int = 1
) -> tuple[bytes, ...]:
    return tuple(
        pack("!5H", codes.QR | flags | echoed, questions, answers, authority, additional + edns)
        for echoed, edns in STYLES
    )


def positive(records: bytes, count: int) -> WireReply:
    return WireReply(codes.NOERROR, count, heads(codes.AA, count), records)


def empty(rcode: int, flags: int = 0, questions: int = 1) -> WireReply:
    """The header holds the low four bits of `rcode`; the OPT record holds the rest."""
    return WireReply(rcode, 0, heads(flags | rcode & 0xF, questions=questions))


def truncated(reply: WireReply) -> WireReply:
    authoritative = reply.rcode in (codes.NOERROR, codes.NXDOMAIN)
    return empty(reply.rcode, codes.TC | (codes.AA if authoritative else 0))


def header_only(request: bytes, rcode: int) -> bytes:
    """A response to a request of which only the header has been read."""
    return request[:2] + pack("!H8x", codes.QR | request[2] << 8 & codes.OPCODE | rcode)
