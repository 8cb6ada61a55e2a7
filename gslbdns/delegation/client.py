"""Queries one DNS server, and parses its responses."""

import errno
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from ipaddress import ip_address

import dns.exception
import dns.flags
import dns.message
import dns.query
import dns.rcode
import dns.rrset
import dns.tsig

from gslbdns.config.section import Endpoint
from gslbdns.delegation.records import RecordSet
from gslbdns.model.fault import Fault, FaultError

PORT = 53
UDP_TRIES = 3


class NoReplyError(Exception):
    """The message is a short reason, such as "timed out", for use in a finding."""


class NoRouteError(NoReplyError):
    """This machine could not send the query at all."""


class RRsets(list[dns.rrset.RRset]):
    """One section of a response, or the answers of several responses."""

    def find(self, name: str, rdtype: str) -> RecordSet | None:
        for rrset in self:
            if _owner(rrset) == name and rrset.rdtype.name == rdtype:
                texts = (str(ip_address(str(r)) if rdtype == "AAAA" else r).lower() for r in rrset)
                return RecordSet(name, rdtype, rrset.ttl, tuple(sorted(texts)))
        return None

    def rrset(self, rdtype: str) -> dns.rrset.RRset | None:
        return next((rrset for rrset in self if rrset.rdtype.name == rdtype), None)

    def values(self, name: str, *rdtypes: str) -> frozenset[str]:
        """The RDATA of `name` for these types, without final dots."""
        found = filter(None, (self.find(name, rdtype) for rdtype in rdtypes))
        return frozenset(value.removesuffix(".") for each in found for value in each.values)


class DnsResponse:
    def __init__(self, message: dns.message.Message) -> None:
        self.rcode = message.rcode()
        self.is_signed = message.had_tsig
        self.answer = RRsets(message.answer)
        self.authority = RRsets(message.authority)
        self.additional = RRsets(message.additional)
        has_aa = bool(message.flags & dns.flags.AA)
        self.is_authoritative = has_aa and self.rcode in (dns.rcode.NOERROR, dns.rcode.NXDOMAIN)
        self.referral: str | None = None
        """The delegated zone, if this response is a referral."""
        if self.rcode == dns.rcode.NOERROR and not has_aa and not self.answer:
            self.referral = next((_owner(r) for r in self.authority if r.rdtype.name == "NS"), None)


@dataclass(frozen=True)
class DnsClient:
    server: Endpoint
    timeout: float
    tcp: bool = False
    key: dns.tsig.Key | None = None

    def __str__(self) -> str:
        return self.server.host if self.server.port == PORT else str(self.server)

    def ask(
        self, name: str, rdtype: str, *, recurse: bool = False, dnssec: bool = False
    ) -> DnsResponse:
        flags = dns.flags.RD if recurse else 0
        query = dns.message.make_query(name, rdtype, use_edns=0, want_dnssec=dnssec, flags=flags)
        reply = self.send(query)
        if reply.flags & dns.flags.TC and not self.tcp:
            return replace(self, tcp=True).ask(name, rdtype, recurse=recurse, dnssec=dnssec)
        return DnsResponse(reply)

    def first_served(self, names: Iterable[str]) -> str | None:
        for name in names:
            reply = self.ask(name, "SOA")
            if reply.is_authoritative and reply.answer.find(name, "SOA"):
                return name
        return None

    def send(
        self, message: dns.message.Message, connection: socket.socket | None = None
    ) -> dns.message.Message:
        if self.key:
            message.use_tsig(self.key)
        host, port = self.server
        with _as_no_reply():
            if self.tcp:
                return dns.query.tcp(message, host, self.timeout, port, sock=connection)
            for _ in range(UDP_TRIES):
                try:
                    # A reply from another address is ignored, as resolvers ignore it.
                    return dns.query.udp(
                        message, host, self.timeout / UDP_TRIES, port, ignore_unexpected=True
                    )
                except dns.exception.Timeout:
                    continue
            raise TimeoutError

    @contextmanager
    def connection(self) -> Iterator[socket.socket | None]:
        """A TCP connection to reuse for several calls of `send`, or None over UDP."""
        if not self.tcp:
            yield None
            return
        with _as_no_reply(), socket.create_connection(self.server, self.timeout) as connection:
            connection.setblocking(False)
            yield connection


def resolved(server: Endpoint) -> Endpoint:
    try:
        found = socket.getaddrinfo(server.host, None, type=socket.SOCK_STREAM)
    except socket.gaierror as error:
        problem = f"it cannot be looked up ({error.strerror})"
        raise FaultError(Fault(server.host, problem, "check the name")) from None
    return Endpoint(str(found[0][4][0]), server.port)


@contextmanager
def _as_no_reply() -> Iterator[None]:
    try:
        yield
    except (dns.exception.Timeout, TimeoutError):
        raise NoReplyError("timed out") from None
    except OSError as error:
        unsent = error.errno in (errno.ENETUNREACH, errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT)
        raise (NoRouteError if unsent else NoReplyError)(str(error.strerror).lower()) from None
    except EOFError:
        raise NoReplyError("it closed the connection") from None
    except dns.exception.DNSException as error:
        raise NoReplyError(str(error).rstrip(".")) from error


def _owner(rrset: dns.rrset.RRset) -> str:
    return rrset.name.to_text(omit_final_dot=True).lower()
