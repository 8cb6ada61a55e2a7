"""Finds the reply to a question (RFC 1034, 4.3.2), for the wire, `explain` and `simulate`."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

from gslbdns.config.serving import DnsConfig
from gslbdns.dns import codes, plans
from gslbdns.dns.codes import MAX_LABEL
from gslbdns.dns.plans import Alias, Nameservers, Plan, Steered
from gslbdns.dns.records import MAX_SET_SIZE, owned_by, parent_of, pointer_to, wire_name
from gslbdns.dns.reply import WireReply, heads
from gslbdns.dns.rotation import phases
from gslbdns.dns.selector import Environment, Locate, Selector
from gslbdns.dns.table import Entry, Table
from gslbdns.model.answer import Node, Record, Zone
from gslbdns.model.dnssec import SignedZone
from gslbdns.model.token import TOKEN_TTL

MAX_ALIASES = 8
_BELOW = -1
"""A pseudo query type: the key of an entry's plan for nonexistent names below it."""
_CACHED_CLIENTS = 32_768


class NotANameError(ValueError):
    """The bytes are not a sequence of plain labels."""


class Lookup:
    def __init__(
        self, table: Table, entry_at: Callable[[bytes], Entry | None] | None = None
    ) -> None:
        self._table = table
        self._entry_at = entry_at or table.entries.get
        self._phases = phases()
        self._tokens: dict[bytes, list[Record]] = {}
        self._signed: dict[bytes, SignedZone] = {}
        self.problems: deque[str] = deque(maxlen=20)
        """Messages about names whose data could not be encoded, for the caller to log."""
        self.environment = Environment()
        self._select = lru_cache(_CACHED_CLIENTS)(self._select_anew)

    def use_database(self, locate: Locate) -> None:
        self.environment.locate = locate
        self._select.cache_clear()

    def use_tokens(self, texts_by_name: Mapping[str, Iterable[str]]) -> None:
        self._tokens = {
            wire_name(name): [Record("TXT", TOKEN_TTL, text) for text in texts]
            for name, texts in texts_by_name.items()
        }

    def use_signed_zones(self, zones: Iterable[SignedZone]) -> None:
        self._signed = {wire_name(zone.name): zone for zone in zones}
        for entry in filter(None, map(self._entry_at, self._table.zones)):
            entry.plans.clear()

    def has(self, name: bytes) -> bool:
        """Whether the name exists by itself, and not through a wildcard."""
        return self._entry_at(name) is not None or name in self._tokens

    def configure(self, config: DnsConfig) -> None:
        self.environment.trust(config.trusted_resolvers)
        self.environment.source_nat = config.source_nat
        self._select.cache_clear()

    def find(
        self, name: bytes, qtype: int, client: bytes, prefix: int = 0, sender: bytes = b""
    ) -> tuple[WireReply, int]:
        """Return the reply and its client-subnet scope. `name` is in lower case.

        `client` is the sender. With a client subnet it is that, and `prefix` and `sender` are set.
        """
        plan, scope = self._plan(name, qtype), 0
        if type(plan) is Steered:
            plan, scope = self._choose(plan, client, prefix, sender or client)
        if type(plan) is Alias:
            reply, end_scope = self._follow(name, plan, qtype, client, prefix, sender or client)
            return reply, max(scope, end_scope)
        if type(plan) is Nameservers:
            return self._add_glue(plan), 0
        return next(plan), scope  # type: ignore[arg-type]  # isinstance would narrow, but is slower

    def _choose(self, plan: Plan, client: bytes, prefix: int, sender: bytes) -> tuple[Plan, int]:
        longest = 0
        while type(plan) is Steered:
            selector = plan.selector
            if selector.is_repeatable:
                index, scope = self._select(selector, client, prefix, sender)
            else:
                index, scope = selector.select(self.environment, client, prefix, sender)
            plan = plan.plans[index]
            if scope > longest:
                longest = scope
        return plan, longest

    def _select_anew(
        self, selector: Selector, client: bytes, prefix: int, sender: bytes
    ) -> tuple[int, int]:
        return selector.select(self.environment, client, prefix, sender)

    def _plan(self, name: bytes, qtype: int) -> Plan:
        entry_at = self._entry_at
        entry = entry_at(name)
        if self._tokens and name in self._tokens and (plan := self._token_plan(name, entry, qtype)):
            return plan
        if entry is None:
            while entry is None:
                if not name or name[0] > MAX_LABEL:
                    raise NotANameError
                name = name[name[0] + 1 :]
                entry = entry_at(name)
            # Only the closest existing ancestor's wildcard applies (RFC 4592, 3.3.1).
            if wildcard := entry_at(b"\1*" + name):
                name, entry = b"\1*" + name, wildcard
            else:
                qtype = _BELOW
        if entry.state is not self._table.state:
            entry.state = self._table.state
            entry.plans.clear()
        plan = entry.plans.get(qtype)
        if plan is None:
            try:
                plan = self._make_plan(name, entry, qtype)
            except Exception as error:  # One name's bad data must not affect other names.
                self.problems.append(f"{entry.host or 'a zone'} gets SERVFAIL: {error}")
                plan = plans.SERVFAIL
            entry.plans[qtype] = plan
        return plan

    def _token_plan(self, name: bytes, entry: Entry | None, qtype: int) -> Plan | None:
        """Tokens are kept out of the table. There they would make the names above them exist,
        and so stop a wildcard from answering for those (RFC 4592, 2.2.2)."""
        zone = self._table.zone_of(name)
        if zone is None or not self._table.state.ready:
            return None
        if qtype != codes.TXT and ((entry and entry.content) or name in self._table.zones):
            return None
        records = entry.content.node().records if entry and entry.content else ()
        if self._table.cut_above(name) or any(record.type == "CNAME" for record in records):
            return None
        node = Node(records=(*records, *self._tokens[name]))
        return plans.template_for(node, zone, qtype, apex=False)("", 0.0)

    def _make_plan(self, name: bytes, entry: Entry, qtype: int) -> Plan:
        table = self._table
        zone = table.zone_of(name)
        if zone is None:
            # Until the zones are known, any name may be in one, so none is REFUSED.
            return plans.REFUSED if table.state.zones or table.state.ready else plans.SERVFAIL
        if not table.state.ready:
            return plans.SERVFAIL
        if cut := table.cut_above(name):
            if qtype == codes.DS and name == wire_name(cut.name):
                return plans.denial(codes.NOERROR, zone, kind="delegation")
            return plans.referral(cut)
        if qtype == _BELOW:
            return plans.denial(codes.NXDOMAIN, zone) if table.state.complete else plans.SERVFAIL
        apex = name in table.zones
        if apex and (plan := self._apex_plan(name, zone, qtype)):
            return plan
        if entry.content is not None:
            return entry.content.template(qtype, zone, apex)(entry.host, next(self._phases))
        if table.state.complete or (apex and qtype not in (codes.A, codes.AAAA)):
            return plans.denial(codes.NOERROR, zone, kind="empty")
        return plans.SERVFAIL if apex else plans.brief_denial(zone)

    def _apex_plan(self, name: bytes, zone: Zone, qtype: int) -> Plan | None:
        """For the types that only an apex has."""
        if qtype in (codes.NS, codes.SOA, codes.ANY):
            return plans.plan_apex(zone, qtype)
        signed = self._signed.get(name)
        if qtype != codes.DS:
            return plans.plan_keys(signed, qtype, zone.ttl) if signed else None
        # The DS RRset belongs to the parent zone, if that is served too (RFC 4035, 3.1.4.1).
        parent = self._table.zone_of(parent_of(name))
        is_secure = signed and parent and wire_name(parent.name) in self._signed
        found = plans.plan_keys(signed, qtype, zone.ttl) if signed and is_secure else None
        return found or plans.denial(codes.NOERROR, parent or zone, kind="delegation")

    def _follow(
        self, name: bytes, alias: Alias, qtype: int, client: bytes, prefix: int, sender: bytes
    ) -> tuple[WireReply, int]:
        """Follow CNAMEs within the zone. The resolver follows the rest of an unfinished chain."""
        zone = self._table.zone_of(name)
        start = codes.HEADER_SIZE + len(name) + 4
        seen, chain, served, longest = [name], alias.record, alias.served, 0
        while alias.target not in seen and self._table.zone_of(alias.target) is zone:
            is_parents = qtype == codes.DS and alias.target in self._table.zones
            if is_parents or self._table.cut_above(alias.target):
                break
            owner = pointer_to(start + len(chain) - len(alias.target))
            plan, scope = self._choose(self._plan(alias.target, qtype), client, prefix, sender)
            longest = max(longest, scope)
            if isinstance(plan, Alias):
                if len(seen) == MAX_ALIASES:
                    break
                seen.append(alias.target)
                alias, chain = plan, chain + owned_by(owner, plan.record)
                served = served or alias.served
                continue
            assert not isinstance(plan, Steered)
            end = plan.reply if isinstance(plan, Nameservers) else next(plan)
            if end.rcode == codes.SERVFAIL or len(chain) + len(end.body) > MAX_SET_SIZE:
                break
            count = len(seen) + end.answers
            head = heads(codes.AA | end.rcode, count, authority=0 if end.answers else 1)
            body = chain + (owned_by(owner, end.body) if end.answers else end.body)
            served = served or end.served
            return WireReply(end.rcode, count, head, body, served, None, end.name_kind), longest
        return WireReply(
            codes.NOERROR, len(seen), heads(codes.AA, len(seen)), chain, served
        ), longest

    def _add_glue(self, plan: Nameservers) -> WireReply:
        bare = plan.reply
        body, count = bare.body, 0
        for name in filter(self._entry_at, plan.names):
            for qtype in (codes.A, codes.AAAA):
                addresses = self._plan(name, qtype)
                if isinstance(addresses, Steered | Alias | Nameservers):
                    continue
                if (glue := next(addresses)).answers:
                    body, count = body + owned_by(name, glue.body), count + glue.answers
        if len(body) > MAX_SET_SIZE:
            return bare
        head = heads(codes.AA, bare.answers, additional=count)
        return WireReply(codes.NOERROR, bare.answers, head, body, without_glue=bare)
