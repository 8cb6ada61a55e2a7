"""Reads a reply into an answer. A reply to a query with DO must validate first."""

import warnings

import dns.exception
import dns.flags
import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset
from dns.rdatatype import NSEC, RRSIG, SOA

from soak.answers import TRUNCATED, Answer
from soak.script import EXCLUSIVE, EXCLUSIVE_TTL

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "DSA is deprecated")  # dnspython imports every algorithm.
    import dns.dnssec

NXNAME = 128
_EXCLUSIVE_NAMES = {f"{host.name}." for host in EXCLUSIVE}


def read(without_id: bytes, keys: dns.rrset.RRset | None) -> Answer:
    """`keys` are the zone's DNSKEYs if the query set DO. A flaw is returned in words."""
    try:
        reply = dns.message.from_wire(b"\0\0" + without_id)
    except dns.exception.DNSException:
        return "a malformed reply"
    if reply.flags & dns.flags.TC:
        return TRUNCATED
    if keys and reply.rcode() == dns.rcode.NXDOMAIN:
        return "NXDOMAIN to a query with DO and without CO"
    if reply.rcode():
        return dns.rcode.to_text(reply.rcode())
    name = reply.question[0].name
    if any(rrset.name != name for rrset in reply.answer):
        return "another name's records"
    if keys and (flaw := _signature_flaw(reply, keys)):
        return flaw
    records = [rrset for rrset in reply.answer if not (keys and rrset.rdtype == RRSIG)]
    if keys and not records:
        return _denial(reply)
    if str(name) in _EXCLUSIVE_NAMES and any(rrset.ttl > EXCLUSIVE_TTL for rrset in records):
        return "too long a TTL"
    return frozenset(str(record) for rrset in records for record in rrset)


def _signature_flaw(reply: dns.message.Message, keys: dns.rrset.RRset) -> str:
    for section in reply.answer, reply.authority:
        for rrset in (rrset for rrset in section if rrset.rdtype != RRSIG):
            kind = dns.rdatatype.to_text(rrset.rdtype)
            signatures = reply.get_rrset(section, rrset.name, rrset.rdclass, RRSIG, rrset.rdtype)
            if signatures is None:
                return f"an unsigned {kind}"
            try:
                dns.dnssec.validate(rrset, signatures, {keys.name: keys})
            except dns.exception.ValidationFailure:
                return f"a bogus {kind}"
    return ""


def _denial(reply: dns.message.Message) -> Answer:
    """The NSEC is the name's own, and lists NXNAME if the name does not exist (RFC 9824)."""
    question = reply.question[0]
    nsec = reply.get_rrset(reply.authority, question.name, question.rdclass, NSEC)
    if nsec is None or not any(rrset.rdtype == SOA for rrset in reply.authority):
        return "a denial without proof"
    types = {
        256 * window + 8 * index + bit
        for window, bitmap in nsec[0].windows
        for index, byte in enumerate(bitmap)
        for bit in range(8)
        if byte & 0x80 >> bit
    } - {NSEC, RRSIG}
    if types == {NXNAME}:
        return "NXDOMAIN"
    # The only name that the soak expects to be empty is one that has no type at all.
    return "an NSEC that lists types" if types else frozenset()
