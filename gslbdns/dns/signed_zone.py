"""Turns one zone's unsigned reply into a signed one, with its proof of denial (RFC 9824)."""

from collections.abc import Sequence

from gslbdns.dns import codes
from gslbdns.dns.nsec import NameKind, nsec_rdata
from gslbdns.dns.query import COMPACT_ANSWERS_OK
from gslbdns.dns.records import MAX_SET_SIZE, wire_name
from gslbdns.dns.reply import WireReply, heads
from gslbdns.dns.rrsets import RECORD_OVERHEAD, RRset, read_rrsets, write_rrsets
from gslbdns.dns.rrsig import PrivateKey, Signatures
from gslbdns.model.answer import Zone

MAX_TTL = 86_400
"""Far less than what is left of any signature's validity."""


class ZoneSigner:
    def __init__(self, zone: Zone, keys: Sequence[PrivateKey], signatures: Signatures) -> None:
        self.keys = keys
        self._apex = wire_name(zone.name)
        self._signatures = signatures
        # The waits of a rollover last for the DNSKEY's TTL, so nothing signed may outlive that.
        self._max_ttl = min(zone.ttl, MAX_TTL)
        self._negative_ttl = min(zone.negative_ttl, self._max_ttl)

    def sign(
        self, name: bytes, qtype: int, dnssec: int, reply: WireReply, *, is_known: bool
    ) -> WireReply:
        """`dnssec` is as in Shape. `is_known`: the name is in the table."""
        rrsets = read_rrsets(name, reply.body)
        rcode = reply.rcode if dnssec == COMPACT_ANSWERS_OK else codes.NOERROR
        answer, authority = (
            (rrsets[:-1], rrsets[-1:]) if _is_denial(reply, rrsets) else (rrsets, [])
        )
        unknown = b"" if is_known else name
        if qtype in (codes.NSEC, codes.RRSIG) and (answer or rcode == codes.NOERROR):
            # Every NSEC lists these two types, so neither can be denied.
            kind = "alias" if answer else self._kind(name, reply)
            both = self._signed([self._nsec(name, kind, qtype, rrsets[0].ttl)], unknown)
            return _reply(name, codes.NOERROR, both[qtype == codes.RRSIG :], [], reply)
        if authority:
            last = answer[-1].rdatas[0] if answer else name
            authority.append(self._nsec(last, self._kind(last, reply), qtype, authority[0].ttl))
        elif len(reply.body) > MAX_SET_SIZE // 2:
            self._leave_room(answer, len(reply.body))
        sections = self._signed(answer, unknown), self._signed(authority, unknown)
        return _reply(name, rcode, *sections, reply)

    def sign_referral(self, reply: WireReply) -> WireReply:
        """The NSEC proves that the delegation has no DS. NS records and glue are never signed."""
        nameservers, *glue = read_rrsets(b"", reply.body)
        nsec = self._nsec(nameservers.owner, "delegation", codes.DS, self._negative_ttl)
        authority = [nameservers, *self._signed([nsec], b"")]
        head = heads(0, authority=_count(authority), additional=_count(glue))
        return WireReply(codes.NOERROR, 0, head, write_rrsets(b"", [*authority, *glue]))

    def _kind(self, name: bytes, denial: WireReply) -> NameKind:
        if denial.rcode == codes.NXDOMAIN:
            return "nonexistent"
        return "apex" if name == self._apex else denial.name_kind

    def _nsec(self, name: bytes, kind: NameKind, denied: int, ttl: int) -> RRset:
        """Its TTL is the denial's own, since resolvers deny by it for that long (RFC 9077)."""
        rdata = nsec_rdata(name, self._apex, kind, denied)
        return RRset(name, codes.NSEC, min(ttl, self._negative_ttl), [rdata])

    def _signed(self, rrsets: list[RRset], unknown: bytes) -> list[RRset]:
        signed: list[RRset] = []
        for rrset in rrsets:
            rrset.ttl, is_known = min(rrset.ttl, self._max_ttl), rrset.owner != unknown
            signed += (
                rrset,
                self._signatures.rrsigs(rrset, self._apex, self.keys, is_known=is_known),
            )
        return signed

    def _leave_room(self, answer: list[RRset], size: int) -> None:
        """Shorten an RRset that fills a message, as the lookup does, so that its signatures fit."""
        rrsig_size = RECORD_OVERHEAD + 18 + len(self._apex) + 64
        size += len(answer) * len(self.keys) * rrsig_size
        while size > MAX_SET_SIZE and len(answer[-1].rdatas) > 1:
            size -= RECORD_OVERHEAD + len(answer[-1].rdatas.pop())


def _is_denial(reply: WireReply, rrsets: list[RRset]) -> bool:
    return _count(rrsets) > reply.answers


def _count(rrsets: list[RRset]) -> int:
    return sum([len(rrset.rdatas) for rrset in rrsets])


def _reply(
    name: bytes, rcode: int, answer: list[RRset], authority: list[RRset], unsigned: WireReply
) -> WireReply:
    head = heads(codes.AA | rcode, _count(answer), _count(authority))
    body = write_rrsets(name, [*answer, *authority])
    return WireReply(rcode, _count(answer), head, body, unsigned.served)
