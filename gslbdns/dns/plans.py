"""Builds the plan by which one name answers one query type. The table caches each plan."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import repeat
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from gslbdns.dns import codes, reply
from gslbdns.dns.branches import branch_of
from gslbdns.dns.client_routes import Router
from gslbdns.dns.dnskey import ds_rdata
from gslbdns.dns.nsec import NameKind
from gslbdns.dns.records import (
    MAX_SET_SIZE,
    address_records,
    fixed_records,
    owned_by,
    soa_record,
    wire_name,
    wire_record,
)
from gslbdns.dns.reply import Served, WireReply
from gslbdns.dns.rotation import Draw, rotating, weighted
from gslbdns.dns.selector import Selector
from gslbdns.dns.selectors import DrawSelector, ViewSelector
from gslbdns.model.answer import Answer, Cut, Node, Pool, Record, Zone
from gslbdns.model.dnssec import SignedZone

BRIEF_TTL = 5
_ADDRESS_TYPES = (codes.A, codes.AAAA)
_FIXED_TYPES = (codes.TXT, codes.MX, codes.SRV, codes.CAA, codes.HTTPS, codes.SVCB)


class Steered(Struct):
    selector: Selector
    plans: "list[Plan]"
    """One for each of the selector's choices."""


class Alias(Struct):
    record: bytes
    target: bytes
    served: Served | None = None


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
def denial(
    rcode: int, zone: Zone, host_ttl: int | None = None, kind: NameKind = "data"
) -> Iterator[WireReply]:
    """NXDOMAIN or, with NOERROR, NODATA. The SOA's TTL is the negative caching time."""
    ttl = min(zone.ttl, zone.negative_ttl, zone.ttl if host_ttl is None else host_ttl)
    soa = owned_by(wire_name(zone.name), soa_record(zone, ttl))
    head = reply.heads(codes.AA | rcode, authority=1)
    return repeat(WireReply(rcode, 0, head, soa, name_kind=kind))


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


def plan_keys(signed: SignedZone, qtype: int, ttl: int) -> Plan | None:
    """For DNSKEY, CDNSKEY, CDS and DS at an apex. None for another type, or with no record."""
    rdatas = {
        codes.DNSKEY: [pair.dnskey for pair in signed.keys],
        codes.CDNSKEY: [*signed.cdnskeys],
        codes.CDS: [ds_rdata(signed.name, key) for key in signed.cdnskeys],
        codes.DS: [ds_rdata(signed.name, pair.dnskey) for pair in signed.keys if signed.serves_ds],
    }.get(qtype)
    if not rdatas:
        return None
    records = b"".join([wire_record(qtype, ttl, rdata) for rdata in rdatas])
    return repeat(reply.positive(records, len(rdatas)))


@lru_cache(maxsize=256)
def referral(cut: Cut) -> Iterator[WireReply]:
    """If the glue does not fit, the response is truncated (RFC 9471)."""
    targets = (wire_record(codes.NS, cut.ttl, wire_name(name)) for name in cut.nameservers)
    sections = [owned_by(wire_name(cut.name), b"".join(targets))]
    for name, record in cut.glue:
        rtype = codes.A if record.type == "A" else codes.AAAA
        sections.append(
            owned_by(wire_name(name), *address_records(rtype, record.ttl, [record.data]))
        )
    if len(body := b"".join(sections)) > MAX_SET_SIZE:
        return SERVFAIL
    head = reply.heads(0, authority=len(cut.nameservers), additional=len(cut.glue))
    return repeat(WireReply(codes.NOERROR, 0, head, body, is_referral=True))


def template_for(node: Node, zone: Zone, qtype: int, *, apex: bool) -> Template:
    answer = node.answer
    if qtype == codes.ANY:
        qtype = _type_for_any(node)
    if answer and (qtype in _ADDRESS_TYPES or (_has_alias(answer) and not _records(node, qtype))):
        return _Steering(zone, qtype, apex, _has_alias(answer)).template(answer)
    if qtype in _ADDRESS_TYPES and (records := _records(node, qtype)):
        ttl = min(record.ttl for record in records)
        return rotating(qtype, ttl, tuple(record.data for record in records))
    return _always(_constant_plan(node, zone, qtype, apex))


class _Steering(Struct, frozen=True):
    """Builds the template of a host's answer for one query type."""

    zone: Zone
    qtype: int
    apex: bool
    has_alias: bool
    """Some client may get a CNAME. A resolver uses that for every type, so every type has the
    same draw, whichever sites have the asked family."""
    view: str = ""

    def template(self, answer: Answer) -> Template:
        if branch := branch_of(answer):
            return self._branch(answer, *branch)
        if split := answer.split:
            sides = {split.kept: 100 - split.percent, split.moved: split.percent}
            offered = {side: part for side, part in sides.items() if self._offers(side)} or sides
            return _drawn([*map(self.template, offered)], [*offered.values()])
        if answer.servfail or answer.cname:
            return _always(_constant_plan(Node(answer), self.zone, self.qtype, self.apex))
        pools = answer.pools if self.has_alias else _of_family(answer.pools, self.qtype)
        if len(pools) < 2:
            return self._pool(pools[0] if pools else Pool((), ()), answer.ttl)
        draws, weights = [self._pool(p, answer.ttl) for p in pools], [p.weight for p in pools]
        if self.has_alias:
            return _drawn(draws, weights)
        return partial(weighted, cast(list[Draw], draws), weights)

    def _branch(self, answer: Answer, selector: Selector, choices: Sequence[Answer]) -> Template:
        if isinstance(selector, ViewSelector):
            builders = [*(replace(self, view=view.name) for view in answer.views), self]
            templates = [each.template(c) for each, c in zip(builders, choices, strict=True)]
            return partial(_steered, selector, templates, range(len(choices)))
        is_routed = isinstance(selector, Router)
        if is_routed and not (answer.sticky or self.has_alias):
            choices = [replace(c, pools=_of_family(c.pools, self.qtype)) for c in choices]
        distinct = {choice: index for index, choice in enumerate(dict.fromkeys(choices))}
        templates = [self.template(choice) for choice in distinct]
        if is_routed and len(templates) == 1:
            return templates[0]
        return partial(_steered, selector, templates, [distinct[choice] for choice in choices])

    def _offers(self, answer: Answer) -> bool:
        return self.has_alias or bool(_of_family(tuple(answer.all_pools()), self.qtype))

    def _pool(self, pool: Pool, ttl: int) -> Template:
        if pool.cname:
            plan = _constant_plan(
                Node(Answer(ttl, cname=pool.cname)), self.zone, self.qtype, self.apex
            )
            if isinstance(plan, Alias):
                alias = plan
                return lambda host, phase: replace(
                    alias, served=Served(host, pool.sites, self.view)
                )
            return _always(plan)
        if self.qtype in _ADDRESS_TYPES and (pools := _of_family((pool,), self.qtype)):
            return rotating(self.qtype, ttl, pools[0].addresses, pool.sites, self.view)
        return _always(denial(codes.NOERROR, self.zone, ttl))


def _always(plan: Plan) -> Template:
    return lambda host, phase: plan


def _steered(
    selector: Selector, templates: list[Template], indexes: Sequence[int], host: str, phase: float
) -> Plan:
    started = [template(host, phase) for template in templates]
    return Steered(selector, [started[index] for index in indexes])


def _drawn(templates: list[Template], weights: list[int]) -> Template:
    def start(host: str, phase: float) -> Plan:
        return Steered(DrawSelector(weights, phase), [each(host, phase) for each in templates])

    return start if templates[1:] else templates[0]


def _has_alias(answer: Answer) -> bool:
    return bool(answer.cname) or any(pool.cname for pool in answer.all_pools())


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
        pools = tuple(answer.all_pools())
        for qtype in _ADDRESS_TYPES:
            if answer.servfail or _of_family(pools, qtype):
                return qtype
    present = {record.type for record in node.records}
    types = (*_ADDRESS_TYPES, *_FIXED_TYPES)
    return next((qtype for qtype in types if codes.TYPE_NAMES[qtype] in present), codes.A)
