"""Checks one nameserver: whether it is reachable and authoritative, and what NS set it has."""

from collections.abc import Collection
from dataclasses import dataclass, field

from gslbdns.config.section import Endpoint
from gslbdns.delegation.client import (
    PORT,
    DnsClient,
    NoReplyError,
    NoRouteError,
    RRsets,
)
from gslbdns.delegation.records import ADDRESS_TYPES
from gslbdns.model.names import is_within

OK = "ok"
NO_ROUTE = "no route"


@dataclass
class NameserverCheck:
    udp: str
    tcp: str
    lame: str | None = None
    """The response code, if the server answers without authority for the zone."""
    client: DnsClient | None = None
    """A client that reaches the server, for further queries."""
    nameservers: frozenset[str] = frozenset()
    addresses: dict[str, frozenset[str]] = field(default_factory=dict)
    """The server's address records for the nameservers whose names are inside the zone."""


def check_nameserver(
    address: str, zone: str, names: Collection[str], timeout: float
) -> NameserverCheck:
    udp, tcp = (DnsClient(Endpoint(address, PORT), timeout, tcp=tcp) for tcp in (False, True))
    (by_udp, lame_by_udp), (by_tcp, lame_by_tcp) = _query_soa(udp, zone), _query_soa(tcp, zone)
    found = NameserverCheck(by_udp, by_tcp, lame_by_udp or lame_by_tcp)
    if found.lame or OK not in (by_udp, by_tcp):
        return found
    # Prefer TCP, which is not rate limited.
    client = tcp if by_tcp == OK else udp
    try:
        found.nameservers = client.ask(zone, "NS").answer.values(zone, "NS")
        for name in names:
            if is_within(name, zone):
                answers = RRsets(r for t in ADDRESS_TYPES for r in client.ask(name, t).answer)
                found.addresses[name] = answers.values(name, *ADDRESS_TYPES)
    except NoReplyError as error:
        return NameserverCheck(udp=f"stopped: {error}", tcp=f"stopped: {error}")
    found.client = client
    return found


def _query_soa(client: DnsClient, zone: str) -> tuple[str, str | None]:
    try:
        reply = client.ask(zone, "SOA")
    except NoRouteError:
        return NO_ROUTE, None
    except NoReplyError as error:
        return str(error), None
    if reply.is_authoritative and reply.answer.find(zone, "SOA"):
        return OK, None
    return "lame", reply.rcode.name
