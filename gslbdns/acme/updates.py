"""Reads a signed update (RFC 2136, RFC 8945), and decides whether its key may make it."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

import dns.exception
import dns.message
import dns.name
import dns.rrset
import dns.tsig
from dns.opcode import Opcode
from dns.rcode import Rcode
from dns.rdataclass import RdataClass
from dns.rdatatype import RdataType

from gslbdns.acme.tokens import TokenChange
from gslbdns.config.schema import Config
from gslbdns.dns.node_lookup import NodeLookup
from gslbdns.dns.reply import header_only
from gslbdns.model.names import canonical_name, is_within
from gslbdns.model.token import CHALLENGE_PREFIX, TOKEN_TEXT

MAX_CHANGES = 32
_NO_LIMIT = 65535

_TSIG_ERRORS: dict[type[Exception], tuple[Rcode, str]] = {
    dns.message.UnknownTSIGKey: (Rcode.BADKEY, "its key is not configured"),
    dns.tsig.BadAlgorithm: (Rcode.BADKEY, "its key has another algorithm"),
    dns.tsig.BadSignature: (Rcode.BADSIG, "its signature is wrong"),
    dns.tsig.BadTime: (Rcode.BADTIME, "its time is too far from this replica's"),
}


class ScopedKey(NamedTuple):
    tsig: dns.tsig.Key
    hosts: tuple[str, ...]

    def covers(self, host: str) -> bool:
        """The challenge for `*.HOST` is at the same name as that for HOST."""
        return any(
            is_within(host, each[2:]) if each.startswith("*.") else host == each
            for each in self.hosts
        )


class RefusedUpdateError(Exception):
    """Its text never holds a secret, and holds names only as a zone file would."""

    def __init__(self, why: str, response: bytes) -> None:
        super().__init__(why)
        self.response = response


class Update:
    """An update whose signature is right, and whose key may make its `changes`."""

    def __init__(
        self, packet: bytes, keys: Mapping[dns.name.Name, ScopedKey], config: Config
    ) -> None:
        """Raises RefusedUpdateError."""
        self._message = message = _verified(packet, keys)
        if message.keyname is None:
            raise self.refusal("it is not signed")
        self.signer = message.keyname.to_text(omit_final_dot=True).lower()
        self.signature = (message.mac or b"")[:4].hex()
        self.is_query = message.opcode() == Opcode.QUERY
        self.changes = [] if self.is_query else list(self._changes(keys[message.keyname], config))
        if len(self.changes) > MAX_CHANGES:
            raise self.refusal(f"it has over {MAX_CHANGES} changes")

    def response(self, rcode: Rcode = Rcode.NOERROR) -> bytes:
        """Signed, if the update was."""
        response = dns.message.make_response(self._message)
        response.set_rcode(rcode)
        return response.to_wire(max_size=_NO_LIMIT)

    def soa_response(self, lookup: NodeLookup) -> bytes:
        """For a query: the nameserver's own reply, signed."""
        response = dns.message.make_response(self._message)
        name = _text(self._message.question[0].name) if self._message.question else ""
        reply = dns.message.from_wire(lookup.response(name, "SOA"))
        response.flags |= reply.flags
        response.answer, response.authority = reply.answer, reply.authority
        return response.to_wire(max_size=_NO_LIMIT)

    def refusal(self, why: str, rcode: Rcode = Rcode.REFUSED) -> RefusedUpdateError:
        key = f" (key {self._message.keyname})" * (self._message.keyname is not None)
        return RefusedUpdateError(why + key, self.response(rcode))

    def _changes(self, key: ScopedKey, config: Config) -> Iterator[TokenChange]:
        zones, prerequisites, updates, _ = self._message.sections
        if len(zones) != 1 or zones[0].rdclass != RdataClass.IN:
            raise self.refusal("it must name one zone", Rcode.FORMERR)
        zone = next((each for each in config.zones if each.name == _text(zones[0].name)), None)
        if zone is None:
            raise self.refusal(f"the zone {zones[0].name} is not served", Rcode.NOTAUTH)
        if prerequisites:
            raise self.refusal("it has prerequisites")
        for rrset in updates:
            name = _text(rrset.name)
            if rrset.rdclass != RdataClass.IN:
                raise self.refusal("a record is not of the class IN", Rcode.FORMERR)
            if not name.startswith(CHALLENGE_PREFIX) or rrset.rdtype != RdataType.TXT:
                problem = f"{rrset.name} {RdataType.to_text(rrset.rdtype)} is not"
                raise self.refusal(f"{problem} a TXT record of {CHALLENGE_PREFIX}HOST")
            if config.zone_of(name) != zone:
                raise self.refusal(f"{name} is not in the zone {zone.name}", Rcode.NOTZONE)
            if not key.covers(name.removeprefix(CHALLENGE_PREFIX)):
                raise self.refusal(f"the key's hosts do not cover {name}")
            # Deleting the whole RRset has no data, and so removes nothing. lego does it before
            # each addition, which would erase the other clusters' tokens.
            for record in rrset:
                text = b"".join(record.strings).decode("latin-1")
                if not TOKEN_TEXT.fullmatch(text):
                    raise self.refusal("a token must be 1 to 128 visible ASCII characters")
                yield TokenChange(name, text, removes=rrset.deleting is not None)


def _text(name: dns.name.Name) -> str:
    """Empty if it is no host's name."""
    with suppress(ValueError):
        return canonical_name(name.to_text())
    return ""


def _verified(packet: bytes, keys: Mapping[dns.name.Name, ScopedKey]) -> dns.message.Message:
    keyring = {name: key.tsig for name, key in keys.items()}
    try:
        try:
            return dns.message.from_wire(packet, keyring)
        except tuple(_TSIG_ERRORS) as error:
            raise _tsig_refusal(packet, *_TSIG_ERRORS[type(error)]) from None
    except (dns.exception.DNSException, ValueError, NotImplementedError):
        raise RefusedUpdateError("it is malformed", header_only(packet, Rcode.FORMERR)) from None


def _tsig_refusal(packet: bytes, error: Rcode, why: str) -> RefusedUpdateError:
    """The response is never signed, as dnspython tests the time before the signature."""
    request = dns.message.from_wire(packet, keyring=False)
    assert request.tsig is not None
    tsig, request.tsig = request.tsig, None
    response = dns.message.make_response(request)
    response.set_rcode(Rcode.NOTAUTH)
    response.tsig = dns.rrset.from_rdata(tsig.name, 0, tsig[0].replace(mac=b"", error=error))
    return RefusedUpdateError(f"{why} (key {tsig.name})", response.to_wire(max_size=_NO_LIMIT))
