"""Asks the parent's servers for the DS, and every nameserver for its keys."""

from gslbdns.delegation.client import NoReplyError, NoRouteError
from gslbdns.delegation.records import Delegation
from gslbdns.delegation.referrals import ParentLookup, Referral, ask_parents
from gslbdns.delegation.served_keys import ask_for_keys
from gslbdns.dnssec.steps import ParentDs, Survey


def survey(expected: Delegation, lookup: ParentLookup) -> Survey:
    """The nameservers are those that the parent names, and those that the fleet expects."""
    zone = expected.zone
    nameservers = {name: set(addresses) for name, addresses in expected.nameservers.items()}
    try:
        clients, unresolved = lookup.find_parent(zone)
    except NoReplyError as error:
        clients, unresolved = [], {"the parent": error}
    parents = {name: ParentDs(error=str(why)) for name, why in unresolved.items()}
    replies = ask_parents(clients, zone, lookup)
    is_routed = not all(isinstance(reply, NoRouteError) for reply in replies.values())
    longest_ttl = expected.longest_ttl
    for client in clients:
        reply = replies[str(client)]
        if isinstance(reply, Referral):
            parents[str(client)] = ParentDs(reply.ds, reply.ds_ttl)
            longest_ttl = max(longest_ttl, reply.ttl)
            found = {reply.parent: {client.server.host}} if reply.serves_zone else reply.nameservers
            for name, addresses in found.items():
                nameservers.setdefault(name, set()).update(addresses)
        elif not (is_routed and isinstance(reply, NoRouteError)):
            parents[str(client)] = ParentDs(error=str(reply))
    is_nested = any(isinstance(each, Referral) and each.serves_zone for each in replies.values())
    servers = ask_for_keys(zone, nameservers, lookup.timeout)
    return Survey(zone, servers, parents, longest_ttl, is_nested)
