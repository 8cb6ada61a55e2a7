"""Works out, once, how one name answers one type of query."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import repeat

from msgspec.structs import replace

from gslbdns.dns import codes, reply
from gslbdns.dns.records import fixed_records, name_record, owned_by, soa_record, wire_name
from gslbdns.dns.reply import Reply, Served
from gslbdns.dns.rotation import Rotation, weighted
from gslbdns.dns.steering import Router, router_for
from gslbdns.model.answer import Answer, Node, Pool, Record, Zone

BRIEF_TTL = 5
_ADDRESS_TYPES = (codes.A, codes.AAAA)
_FIXED_TYPES = (codes.TXT, codes.MX, codes.SRV, codes.CAA)


@dataclass(slots=True)
class Steered:
    router: Router
    draws: list[Iterator[Reply]]
    """One for each route, and a last one, at NO_ROUTE, for everyone else."""


@dataclass(slots=True)
class Alias:
    record: bytes
    target: bytes


@dataclass(slots=True)
class Nameservers:
    reply: Reply
    names: list[bytes]


Plan = Iterator[Reply] | Steered | Alias | Nameservers
"""No plan holds another name's data, so a change to one name spoils no other's plans."""

Template = Callable[[str, float], Plan]
"""The work that names with equal nodes share. It makes the plan for one, given its host and the
phase at which a weighted schedule starts, so that frequent changes favour no pool."""
_DrawTemplate = Callable[[str, float], Iterator[Reply]]

SERVFAIL = repeat(reply.SERVFAIL)
REFUSED = repeat(reply.REFUSED)


@lru_cache(maxsize=256)
def denial(rcode: int, zone: Zone, host_ttl: int | None = None) -> Iterator[Reply]:
    """NXDOMAIN, or with NOERROR "no such data". The SOA's TTL says how long to believe it."""
    ttl = min(zone.ttl, zone.negative_ttl, zone.ttl if host_ttl is None else host_ttl)
    return repeat(reply.negative(rcode, owned_by(wire_name(zone.name), soa_record(zone, ttl))))


def brief_denial(zone: Zone) -> Iterator[Reply]:
    """For an empty non-terminal that a missing report may yet give records.

    SERVFAIL would stop a resolver that minimises its queries (RFC 9156) short of the names below.
    """
    return denial(codes.NOERROR, replace(zone, negative_ttl=min(zone.negative_ttl, BRIEF_TTL)))


def plan_apex(zone: Zone, qtype: int) -> Plan:
    """For NS, SOA and ANY."""
    if qtype != codes.NS:
        return repeat(reply.positive(soa_record(zone, zone.ttl), 1))
    if not zone.nameservers:
        return denial(codes.NOERROR, zone)
    records = [name_record(codes.NS, zone.ttl, name) for name in zone.nameservers]
    names = [wire_name(name) for name in zone.nameservers]
    return Nameservers(reply.positive(b"".join(records), len(records)), names)


def template_for(node: Node, zone: Zone, qtype: int, *, apex: bool) -> Template:
    answer = node.answer
    if qtype == codes.ANY:
        qtype = _one_type(node)
    if qtype in _ADDRESS_TYPES:
        if answer and not answer.servfail and not answer.cname:
            return _addresses(answer, zone, qtype)
        if not answer and (records := _records(node, qtype)):
            ttl = min(record.ttl for record in records)
            rotation = Rotation(qtype, ttl, tuple(record.data for record in records))
            return lambda host, phase: rotation.start(None)
    plan = _unchanging(node, zone, qtype, apex)
    return lambda host, phase: plan


def _unchanging(node: Node, zone: Zone, qtype: int, apex: bool) -> Plan:
    """A plan that gives every query the same reply, so that names can share it whole."""
    answer = node.answer
    if answer and answer.servfail and qtype in _ADDRESS_TYPES:
        return SERVFAIL
    if qtype in _FIXED_TYPES and (records := _records(node, qtype)):
        packed = fixed_records(qtype, records)
        return repeat(reply.positive(b"".join(packed), len(packed)))
    if answer and answer.servfail and qtype == codes.SRV:
        return SERVFAIL  # It asks where a service is, which is just what is not known.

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
    router: Router, draws: list[_DrawTemplate], indexes: list[int], host: str, phase: float
) -> Plan:
    started = [draw(host, phase) for draw in draws]
    return Steered(router, [started[index] for index in indexes])


def _draw(pools: tuple[Pool, ...], ttl: int, zone: Zone, qtype: int) -> _DrawTemplate:
    if not pools:
        empty = denial(codes.NOERROR, zone, ttl)
        return lambda host, phase: empty
    each = [partial(_rotating, Rotation(qtype, ttl, p.addresses), p.sites) for p in pools]
    if len(each) == 1:
        return each[0]
    weights = [pool.weight for pool in pools]
    return lambda host, phase: weighted([draw(host, phase) for draw in each], weights, phase)


def _rotating(rotation: Rotation, sites: tuple[str, ...], host: str, _: float) -> Iterator[Reply]:
    return rotation.start(Served(host, sites) if sites else None)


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
    ttl, target = targets[0]
    return Alias(name_record(codes.CNAME, ttl, target), wire_name(target))


def _one_type(node: Node) -> int:
    """ANY gets a single set (RFC 8482, 4.1)."""
    if _alias(node):
        return codes.CNAME
    if answer := node.answer:
        pools = (*answer.pools, *(pool for route in answer.routes for pool in route.pools))
        for qtype in _ADDRESS_TYPES:
            if answer.servfail or _of_family(pools, qtype):
                return qtype
    held = {record.type for record in node.records}
    types = (*_ADDRESS_TYPES, *_FIXED_TYPES)
    return next((qtype for qtype in types if codes.TYPE_NAMES[qtype] in held), codes.A)
