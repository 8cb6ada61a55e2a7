"""k8gb's protocol between clusters: one DNS query, `A localtargets-<host>`."""

from ipaddress import IPv4Address

import dns.asyncquery
import dns.exception
import dns.message
import dns.rcode
import dns.rdatatype

from gslbdns.config.section import Endpoint


class NoAnswerError(Exception):
    """The server did not say whether the site is up. The message says what happened instead."""


async def local_targets(server: Endpoint, name: str, timeout: float) -> tuple[str, ...]:
    """The site's addresses, sorted. Empty if the site is down or does not exist."""
    query = dns.message.make_query(name, "A", flags=0)
    try:
        reply, _ = await dns.asyncquery.udp_with_fallback(
            query, server.host, timeout, server.port, ignore_unexpected=True, ignore_errors=True
        )
    except dns.exception.Timeout:
        raise NoAnswerError(f"{server} does not reply") from None
    except (OSError, EOFError, dns.exception.DNSException) as error:
        why = getattr(error, "strerror", None) or "its reply is broken"
        raise NoAnswerError(f"{server} cannot be asked ({why.lower()})") from None
    if reply.rcode() not in (dns.rcode.NOERROR, dns.rcode.NXDOMAIN):
        raise NoAnswerError(f"{server} says {dns.rcode.to_text(reply.rcode())} for {name}")
    # k8gb does not set AA, so a referral is recognised by its authority section (RFC 2308, 2.2).
    authority = {rrset.rdtype for rrset in reply.authority}
    if not reply.answer and dns.rdatatype.NS in authority and dns.rdatatype.SOA not in authority:
        raise NoAnswerError(f"{server} refers {name} to other servers")
    question = query.question[0]
    addresses = {
        IPv4Address(record.address)
        for rrset in reply.answer
        if rrset.full_match(question.name, question.rdclass, question.rdtype, dns.rdatatype.NONE)
        for record in rrset
    }
    # k8gb writes an IPv6 address as 0.0.0.0.
    return tuple(sorted(str(address) for address in addresses if not address.is_unspecified))
