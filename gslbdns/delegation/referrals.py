"""Finds the parent zone's servers, and gets each one's referral for the zone."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import dns.rcode
import dns.resolver

from gslbdns.config.section import Endpoint
from gslbdns.delegation.client import (
    PORT,
    DnsClient,
    DnsResponse,
    NoReplyError,
    RRsets,
)
from gslbdns.delegation.records import ADDRESS_TYPES
from gslbdns.model.names import is_within, name_and_ancestors

THREADS = 16


@dataclass(frozen=True)
class ParentLookup:
    resolvers: Sequence[Endpoint] = ()
    """If empty, the system's resolvers are used."""
    parent_servers: Sequence[Endpoint] = ()
    """If empty, the parent's servers are found through the resolvers."""
    timeout: float = 5

    def resolve(self, name: str, rdtype: str) -> DnsResponse:
        why = "none is configured"
        for resolver in self.resolvers or _system_resolvers():
            try:
                reply = DnsClient(resolver, self.timeout).ask(name, rdtype, recurse=True)
            except NoReplyError as error:
                why = f"{resolver.host}: {error}"
                continue
            if reply.rcode in (dns.rcode.NOERROR, dns.rcode.NXDOMAIN):
                return reply
            why = f"{resolver.host}: {reply.rcode.name}"
        raise NoReplyError(f"no resolver answers {name} {rdtype} ({why})")

    def resolve_addresses(self, name: str) -> RRsets:
        return RRsets(r for rdtype in ADDRESS_TYPES for r in self.resolve(name, rdtype).answer)

    def find_parent(self, zone: str) -> tuple[list[DnsClient], dict[str, NoReplyError]]:
        """The parent's servers, and by name those whose addresses could not be looked up.

        Raises NoReplyError if no server of a zone above `zone` can be found.
        """
        servers, unresolved = list(self.parent_servers), {}
        for ancestor in () if servers else name_and_ancestors(zone)[1:]:
            if names := self.resolve(ancestor, "NS").answer.values(ancestor, "NS"):
                found: set[str] = set()
                for name in sorted(names):
                    try:
                        found.update(self._addresses(name))
                    except NoReplyError as error:
                        unresolved[name] = error
                servers = [Endpoint(address, PORT) for address in sorted(found)]
                break
        if unresolved and not servers:
            raise NoReplyError("; ".join(f"{name}: {why}" for name, why in unresolved.items()))
        if not servers:
            raise NoReplyError(f"the resolver knows no nameserver of a zone above {zone}")
        return [DnsClient(server, self.timeout) for server in servers], unresolved

    def _addresses(self, name: str) -> list[str]:
        answers = self.resolve_addresses(name)
        return [str(data) for r in answers if r.rdtype.name in ADDRESS_TYPES for data in r]


@dataclass
class Referral:
    """The delegation as one of the parent's servers gives it."""

    parent: str
    nameservers: dict[str, frozenset[str]] = field(default_factory=dict)
    """Each nameserver's addresses, as a resolver would find them. Empty if not delegated."""
    aliases: set[str] = field(default_factory=set)
    unresolved: dict[str, str] = field(default_factory=dict)
    """Names that could not be looked up, and why."""
    ttl: int = 0
    ds: frozenset[str] = frozenset()
    ds_ttl: int = 0
    serves_zone: bool = False


def ask_parents(
    clients: Sequence[DnsClient], zone: str, lookup: ParentLookup
) -> dict[str, Referral | NoReplyError]:
    def attempt(client: DnsClient) -> Referral | NoReplyError:
        try:
            return _referral(client, zone, lookup)
        except NoReplyError as error:
            return error

    with ThreadPoolExecutor(THREADS) as pool:
        return dict(zip(map(str, clients), pool.map(attempt, clients), strict=True))


def _referral(client: DnsClient, zone: str, lookup: ParentLookup) -> Referral:
    parent = client.first_served(name_and_ancestors(zone)[1:])
    if parent is None:
        raise NoReplyError(f"it serves no zone above {zone}")
    reply = client.ask(zone, "NS")
    cut = reply.referral
    if cut not in (None, zone):
        raise NoReplyError(f"the parent is {cut}, which it does not serve")
    if cut is None and not reply.is_authoritative:
        raise NoReplyError(f"it answers {zone} NS with {reply.rcode.name}, without authority")
    referral = Referral(parent, serves_zone=bool(reply.answer.find(zone, "NS")))
    if cut or referral.serves_zone:
        _read_ds(client, zone, referral)
    if not (nameservers := reply.authority.find(zone, "NS")) or cut is None:
        return referral
    referral.ttl = nameservers.ttl
    for name in sorted(reply.authority.values(zone, "NS")):
        try:
            glued = is_within(name, zone)
            section = reply.additional if glued else _look_up(name, client, parent, lookup)
        except NoReplyError as error:
            section, referral.unresolved[name] = RRsets(), str(error)
        if section.find(name, "CNAME"):
            referral.aliases.add(name)
        referral.nameservers[name] = section.values(name, *ADDRESS_TYPES)
    return referral


def _read_ds(client: DnsClient, zone: str, referral: Referral) -> None:
    """A server that knows nothing of DNSSEC gives a referral. An error is not taken for no DS."""
    reply = client.ask(zone, "DS")
    if not (reply.is_authoritative or reply.referral):
        raise NoReplyError(f"it answers {zone} DS with {reply.rcode.name}, without authority")
    if found := reply.answer.find(zone, "DS"):
        referral.ds, referral.ds_ttl = frozenset(found.values), found.ttl


def _look_up(name: str, client: DnsClient, parent: str, lookup: ParentLookup) -> RRsets:
    """A nameserver's address records, from the parent if it holds them, to bypass caches."""
    if is_within(name, parent):
        replies = [client.ask(name, rdtype) for rdtype in ADDRESS_TYPES]
        if not any(reply.referral for reply in replies):
            return RRsets(rrset for reply in replies for rrset in reply.answer)
    return lookup.resolve_addresses(name)


def _system_resolvers() -> list[Endpoint]:
    try:
        return [Endpoint(str(address), PORT) for address in dns.resolver.Resolver().nameservers]
    except dns.resolver.NoResolverConfiguration:
        return []
