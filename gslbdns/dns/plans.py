"""Builds the plan by which one name answers one query type. The table caches each plan."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import repeat

from msgspec import Struct
from msgspec.structs import replace

from gslbdns.dns import codes, reply
from gslbdns.dns.client_routes import Router, router_for
from gslbdns.dns.records import fixed_records, owned_by, soa_record, wire_name, wire_record
from gslbdns.dns.reply import WireReply
from gslbdns.dns.rotation import Draw, rotating, weighted
from gslbdns.model.answer import Answer, Node, Pool, Record, Zone

BRIEF_TTL = 5
_ADDRESS_TYPES = (codes.A, codes.AAAA)
_FIXED_TYPES = (codes.TXT, codes.MX, codes.SRV, codes.CAA)


class Steered(Struct):
    router: Router
    draws: list[Iterator[WireReply]]
    """One for each route, and a last one, at NO_ROUTE, for all other clients."""


class Alias(Struct):
    record: bytes
    target: bytes


class Nameservers(Struct):
    reply: WireReply
    names: list[bytes]


Plan = Iterator[WireReply] | Steered | Alias | Nameservers
"""A plan holds no data of another name, so changing one name invalidates only its own plans."""

Template = Callable[[str, float], Plan]
"""Makes one host's plan from the work that names with equal nodes share. The second argument is
the phase at which a weighted schedule starts; it varies so that frequent changes favour no pool."""

SERVFAIL = repeat(reply.empty(codes.SERVFAIL))
REFUSED = repeat(reply.empty(codes.REFUSED))


@lru_cache(maxsize=256)
def denial(rcode: int, zone: Zone, host_ttl: int | None = None) -> Iterator[WireReply]:
    """NXDOMAIN or, with NOERROR, NODATA. The SOA's TTL is the negative caching time."""
    ttl = min(zone.ttl, zone.negative_ttl, zone.ttl if host_ttl is None else host_ttl)
    soa = owned_by(wire_name(zone.name), soa_record(zone, ttl))
    return repeat(WireReply(rcode, 0, reply.heads(codes.AA | rcode, authority=1), soa))


def brief_denial(zone: Zone) -> Iterator[WireReply]:
    """NODATA for an empty non-terminal that may have records in a report not yet received.

    SERVFAIL would stop a resolver that minimises its queries (RFC 9156) short of the names below.
    """
    return denial(codes.NOERROR, replace(zone, negative_ttl=min(zone.negative_ttl, BRIEF_TTL)))


def plan_apex(zone: Zone, qtype: int) -> Plan:
    """For NS, SOA and ANY."""
    if qtype != codes.NS:
        return repeat(reply.positive(soa_record(zone, zone.ttl), 1))
    if not zone.nameservers:
        return denial(codes.NOERROR, zone)
    names = [wire_name(name) for name in zone.nameservers]
    records = b"".join([wire_record(codes.NS, zone.ttl, name) for name in names])
    return Nameservers(reply.positive(records, len(names)), names)


def template_for(node: Node, zone: Zone, qtype: int, *, apex: bool) -> Template:
    answer = node.answer
    if qtype == codes.ANY:
        qtype = _type_for_any(node)
    if qtype in _ADDRESS_TYPES:
        if answer and not answer.servfail and not answer.cname:
            return _addresses(answer, zone, qtype)
        if not answer and (records := _records(node, qtype)):
            ttl = min(record.ttl for record in records)
            return rotating(qtype, ttl, tuple(record.data for record in records))
    plan = _constant_plan(node, zone, qtype, apex)
    return lambda host, phase: plan


def _constant_plan(node: Node, zone: Zone, qtype: int, apex: bool) -> Plan:
    """A plan that gives every query the same reply, so that names can share it whole."""
    answer = node.answer
    if answer and answer.servfail and qtype in _ADDRESS_TYPES:
        return SERVFAIL
    if qtype in _FIXED_TYPES and (records := _records(node, qtype)):
        packed = fixed_records(qtype, records)
        return repeat(reply.positive(b"".join(packed), len(packed)))
    if answer and answer.servfail and qtype == codes.SRV:
        return SERVFAIL  # SRV gives a service's location, which is as unknown as its addresses.

    if alias := _alias(node):
        if apex:
            # A cached CNAME at the apex would hide the zone's NS and SOA (RFC 1034, 3.6.2).
            return SERVFAIL if qtype in _ADDRESS_TYPES else denial(codes.NOERROR, zone)
        return repeat(reply.positive(alias.record, 1)) if qtype == codes.CNAME else alias
    ttls = [record.ttl for record in node.records] + ([answer.ttl] if answer else [])
    return denial(codes.NOERROR, zone, min(ttls, default=None))


def _records(node: Node, qtype: int) -> list[Record]:
    return [record for record in node.records if record.type == codes.TYPE_NAMES[qtype]]


def _addresses(answer: Answer, zone: Zone, qtype: int) -> Template:
    choices = [
        _of_family(pools, qtype) for pools in (*(r.pools for r in answer.routes), answer.pools)
    ]
    distinct = {pools: index for index, pools in enumerate(dict.fromkeys(choices))}
    draws = [_draw(pools, answer.ttl, zone, qtype) for pools in distinct]
    if len(draws) == 1:
        return draws[0]
    return partial(_steered, router_for(answer.routes), draws, [distinct[c] for c in choices])


def _steered(
    router: Router, draws: list[Draw], indexes: list[int], host: str, phase: float
) -> Plan:
    started = [draw(host, phase) for draw in draws]
    return Steered(router, [started[index] for index in indexes])


def _draw(pools: tuple[Pool, ...], ttl: int, zone: Zone, qtype: int) -> Draw:
    if not pools:
        empty = denial(codes.NOERROR, zone, ttl)
        return lambda host, phase: empty
    draws = [rotating(qtype, ttl, pool.addresses, pool.sites) for pool in pools]
    return draws[0] if len(draws) == 1 else partial(weighted, draws, [p.weight for p in pools])


def _of_family(pools: tuple[Pool, ...], qtype: int) -> tuple[Pool, ...]:
    ipv6 = qtype == codes.AAAA
    return tuple(
        Pool(pool.sites, addresses, pool.weight)
        for pool in pools
        if pool.weight > 0
        and (addresses := tuple(address for address in pool.addresses if (":" in address) == ipv6))
    )


def _alias(node: Node) -> Alias | None:
    if node.answer:
        targets = [(node.answer.ttl, node.answer.cname)] if node.answer.cname else []
    else:
        targets = [(record.ttl, record.data) for record in node.records if record.type == "CNAME"]
    if not targets:
        return None
    ttl, name = targets[0]
    target = wire_name(name)
    return Alias(wire_record(codes.CNAME, ttl, target), target)


def _type_for_any(node: Node) -> int:
    """ANY is answered with a single RRset (RFC 8482, 4.1)."""
    if _alias(node):
        return codes.CNAME
    if answer := node.answer:
        pools = (*answer.pools, *(pool for route in answer.routes for pool in route.pools))
        for qtype in _ADDRESS_TYPES:
            if answer.servfail or _of_family(pools, qtype):
                return qtype
    present = {record.type for record in node.records}
    types = (*_ADDRESS_TYPES, *_FIXED_TYPES)
    return next((qtype for qtype in types if codes.TYPE_NAMES[qtype] in present), codes.A)
