"""Takes the records of a reply apart into RRsets, and writes RRsets as a reply's body."""

from collections.abc import Iterable
from struct import Struct

import msgspec

from gslbdns.dns import codes
from gslbdns.dns.records import FIXED_FIELDS, QNAME_POINTER, pointer_to

RECORD_OVERHEAD = len(QNAME_POINTER) + FIXED_FIELDS.size
_OFFSET = Struct("!H")


class RRset(msgspec.Struct, gc=False):
    owner: bytes
    """In lower-case wire format, as is every name in `rdatas`."""
    rtype: int
    ttl: int
    rdatas: list[bytes]

    def records(self, owner: bytes) -> bytes:
        head, rtype, ttl = FIXED_FIELDS.pack, self.rtype, self.ttl
        return b"".join([owner + head(rtype, codes.IN, ttl, len(d)) + d for d in self.rdatas])


def read_rrsets(qname: bytes, body: bytes) -> list[RRset]:
    """Only for bodies that the lookup builds: an owner is a whole name, or one pointer to one."""
    message = bytes(codes.HEADER_SIZE) + qname + bytes(4) + body
    found: list[RRset] = []
    at = len(message) - len(body)
    while at < len(message):
        if message[at] > codes.MAX_LABEL:
            owner, at = _name_at(message, _OFFSET.unpack_from(message, at)[0] & 0x3FFF), at + 2
        else:
            owner = _name_at(message, at)
            at += len(owner)
        rtype, _, ttl, size = FIXED_FIELDS.unpack_from(message, at)
        at += FIXED_FIELDS.size + size
        if not (found and found[-1].rtype == rtype and found[-1].owner == owner):
            found.append(RRset(owner, rtype, ttl, []))
        found[-1].rdatas.append(message[at - size : at])
    return found


def write_rrsets(qname: bytes, rrsets: Iterable[RRset]) -> bytes:
    """An owner that is the question's name, or an earlier CNAME's target, becomes a pointer."""
    pointers, body = {qname: QNAME_POINTER}, b""
    for rrset in rrsets:
        body += rrset.records(pointers.get(rrset.owner, rrset.owner))
        if rrset.rtype == codes.CNAME:
            target = rrset.rdatas[0]
            offset = codes.HEADER_SIZE + len(qname) + 4 + len(body) - len(target)
            pointers.setdefault(target, pointer_to(offset))
    return body


def _name_at(message: bytes, start: int) -> bytes:
    end = start
    while message[end]:
        end += message[end] + 1
    return message[start : end + 1]
