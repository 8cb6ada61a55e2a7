"""Works out, once, how one name answers one type of query."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat

from msgspec.structs import replace

from gslbdns.dns import codes, reply
from gslbdns.dns.records import fixed_records, name_record, owned_by, soa_record, wire_name
from gslbdns.dns.reply import Reply, Served
from gslbdns.dns.rotation import rotation, weighted
from gslbdns.dns.steering import Router, router_for
from gslbdns.model.answer import Answer, Node, Pool, Zone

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


def plan_node(host: str, node: Node, zone: Zone, qtype: int, phase: float) -> Plan:
    """`phase` is where a weighted schedule starts, so that frequent changes favour no pool."""
    answer = node.answer
    if qtype == codes.ANY:
        qtype = _one_type(node)
    if answer and qtype in _ADDRESS_TYPES:
        if answer.servfail:
            return SERVFAIL
        if not answer.cname:
            return _plan_addresses(host, answer, zone, qtype, phase)

    records = [record for record in node.records if record.type == codes.TYPE_NAMES[qtype]]
    if records and qtype in _FIXED_TYPES:
        packed = fixed_records(qtype, records)
        return repeat(reply.positive(b"".join(packed), len(packed)))
    if records and qtype in _ADDRESS_TYPES and not answer:
        ttl = min(record.ttl for record in records)
        return rotation(qtype, ttl, tuple(record.data for record in records), None)

    if answer and answer.servfail and qtype == codes.SRV:
        return SERVFAIL  # It asks where a service is, which is just what is not known.

    if alias := _alias(node):
        if host == zone.name:
            # A cached CNAME at the apex would hide the zone's NS and SOA (RFC 1034, 3.6.2).
            return SERVFAIL if qtype in _ADDRESS_TYPES else denial(codes.NOERROR, zone)
        return repeat(reply.positive(alias.record, 1)) if qtype == codes.CNAME else alias
    ttls = [record.ttl for record in node.records] + ([answer.ttl] if answer else [])
    return denial(codes.NOERROR, zone, min(ttls, default=None))


def _plan_addresses(host: str, answer: Answer, zone: Zone, qtype: int, phase: float) -> Plan:
    choices = [
        _of_family(pools, qtype) for pools in (*(r.pools for r in answer.routes), answer.pools)
    ]
    draws: dict[tuple[Pool, ...], Iterator[Reply]] = {}
    for pools in dict.fromkeys(choices):
        rotations = [
            rotation(qtype, answer.ttl, p.addresses, Served(host, p.sites) if p.sites else None)
            for p in pools
        ]
        if len(pools) > 1:
            draws[pools] = weighted(rotations, [pool.weight for pool in pools], phase)
        else:
            draws[pools] = rotations[0] if pools else denial(codes.NOERROR, zone, answer.ttl)
    if len(draws) == 1:
        return draws[choices[0]]
    return Steered(router_for(answer.routes), [draws[pools] for pools in choices])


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
