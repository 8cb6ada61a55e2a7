"""Explains this replica's answer for a name. The response code comes from the DNS lookup."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from gslbdns.claims.notices import ADDRESS_REASONS
from gslbdns.dns.branches import answer_for
from gslbdns.dns.node_lookup import NodeLookup
from gslbdns.dns.selector import Environment
from gslbdns.engine.view import EngineView
from gslbdns.model.answer import ClientAnswer, Node, Rcode, Record
from gslbdns.model.decision import Decision
from gslbdns.model.explanation import Explanation, ShownAnswer
from gslbdns.model.fault import Notice
from gslbdns.model.keys import RecordsKey
from gslbdns.model.pasted import pasted_address, pasted_name
from gslbdns.model.text import counted
from gslbdns.model.token import TOKEN_TTL
from gslbdns.policy.explain import explain, show_records
from gslbdns.policy.explain_sites import listed
from gslbdns.web.context import WebContext
from gslbdns.web.explaining_imports import explain_import_name
from gslbdns.web.listing import decisions_of, is_visible
from gslbdns.web.names import nearest

_INGRESS_REASONS = (
    *ADDRESS_REASONS,
    "HostNotRouted",
    "PartlyRouted",
    "ReferenceNotFound",
    "BackendNotFound",
    "ProbeSecretForbidden",
    "ViewUnavailable",
)


def explain_name(replica: WebContext, name: str, client: str = "", tenant: str = "") -> Explanation:
    """A `tenant` namespace is told only about its own hosts. Raises ValueError on bad input."""
    name, client = pasted_name(name), client and pasted_address(client)
    internal = None if replica.config.zone_of(name) else explain_import_name(replica, name, tenant)
    found, cluster = internal or _public(replica, name, client, tenant), replica.config.cluster
    return replace(found, client=client, cluster=cluster, replica=replica.name, ready=replica.ready)


def _public(replica: WebContext, name: str, client: str, tenant: str) -> Explanation:
    """The reply of `listen.dns`."""
    view = replica.engine.view
    rcode, matched, node = NodeLookup(view.nodes, view.state).find(name)
    if (cut := view.state.cut_above(name)) and view.state.ready:
        summary = f"{name} gets a referral: {cut.name} is delegated to {listed(cut.nameservers)}."
        records = tuple(Record("NS", cut.ttl, each) for each in cut.nameservers)
        return Explanation(name, summary, show_records(records), cut.name)
    if (texts := replica.nameserver.acme.tokens.get(name)) and view.state.ready and not tenant:
        return _tokens(name, texts, node.records if node and matched == name else ())
    if (decision := view.decisions.get(matched)) and is_visible(view, decision, tenant):
        found = _host(replica, name, decision, client)
    elif node and not tenant:
        found = _static(view, name, matched, node)
    else:
        found = _unknown(replica, name, rcode, decisions_of(view, tenant), tenant)
    if found.matched not in ("", name):
        found = replace(found, reasons=(f"It matches the wildcard {matched}.", *found.reasons))
    if rcode == "SERVFAIL" and not view.state.ready:
        found = _unready(view, found)
    elif found.matched and found.answer.rcode == "NOERROR" != rcode:
        found = _unanswerable(view, found, rcode)
    return found


def _host(replica: WebContext, name: str, decision: Decision, client: str) -> Explanation:
    view, host = replica.engine.view, decision.host
    choice = _choice(replica, decision, client)
    contacts = {tag: view.cluster(tag).contact for tag in view.config.clusters}
    polled = view.config.k8gb.peers if view.config.k8gb else ()
    found = explain(
        decision, view.evidence(host), contacts, polled, name, client, choice, view.elections()
    )
    return replace(
        found,
        answer=replace(found.answer, records=view.nodes[host].records),
        notices=(*found.notices, *_ingress_notices(replica, host, found.namespace)),
        agreement=tuple(view.agreement(host)),
        changes=replica.decision_log.history(host),
    )


def _choice(replica: WebContext, decision: Decision, client: str) -> ClientAnswer | None:
    """What `client` gets. Without one, None unless a fence cannot be evaluated for any client."""
    if not (decision.answer.depends_on_client and (client or decision.answer.fences)):
        return None
    address, dns = client or "0.0.0.0", replica.config.dns
    place = replica.nameserver.locate(address)
    environment = Environment(lambda _: place, dns.trusted_resolvers, dns.source_nat)
    choice = answer_for(decision.answer, address, environment)
    return choice if client or choice.is_unplaced else None


def _static(view: EngineView, name: str, matched: str, node: Node) -> Explanation:
    if node.answer:
        summary = f"{name} gets SERVFAIL: it names a nameserver whose address is not known here."
        return Explanation(name, summary, ShownAnswer("SERVFAIL"), matched)
    if types := sorted({record.type for record in node.records}):
        summary = f"{name} has fixed {listed(types)} records."
    else:
        summary = f"{name} gets an empty answer: it has no addresses now."
    answer = show_records(node.records)
    return Explanation(name, summary, answer, matched, reasons=(_origin(view, matched),))


def _tokens(name: str, texts: Sequence[str], static: Sequence[Record]) -> Explanation:
    answer = show_records((*static, *(Record("TXT", TOKEN_TTL, text) for text in texts)))
    reason = "They come from signed updates, and stand until they are removed or expire."
    summary = f"{name} has {counted(len(texts), 'ACME token')}."
    return Explanation(name, summary, answer, name, reasons=(reason,))


def _origin(view: EngineView, name: str) -> str:
    if any(name in zone.nameservers for zone in view.state.zones):
        return "It names one of the zone's nameservers."
    key = RecordsKey(name)
    if clusters := [tag for tag in view.config.clusters if key in view.cluster(tag).entries]:
        source = f"DNSRecords or DNSEndpoints in {listed(clusters)}"
        return f"They come from {source}; no health check applies."
    return "They are this cluster's healthy addresses, for peers that run k8gb."


def _unknown(
    replica: WebContext, name: str, rcode: Rcode, hosts: Collection[str], tenant: str
) -> Explanation:
    view, zone = replica.engine.view, replica.config.zone_of(name)
    if tenant:
        # The reply must not reveal whether another namespace has the host.
        rcode, summary = "REFUSED", f"{name} is no host of the namespace {tenant}."
    else:
        hosts, summary = hosts or view.nodes, f"{name} gets {_no_match(view, rcode)}."
    reasons = tuple(_refusals(replica, name, tenant))
    near = nearest(name, zone.name if zone else "", hosts)
    return Explanation(name, summary, ShownAnswer(rcode), reasons=reasons, nearest=near)


def _no_match(view: EngineView, rcode: Rcode) -> str:
    zones = listed([zone.name for zone in view.config.zones]) or "none"
    unknown = listed(
        [tag for tag in view.config.serving_clusters if not view.cluster(tag).is_complete]
    )
    return {
        "REFUSED": f"REFUSED: it is outside the zones served ({zones})",
        "SERVFAIL": f"SERVFAIL: no claim on it is known, but {unknown or 'the fleet'} may have one",
        "NOERROR": "an empty answer: it has no address of its own, only names below it",
        "NXDOMAIN": "NXDOMAIN: no cluster claims it",
    }[rcode]


def _ingress_notices(replica: WebContext, host: str, namespace: str) -> Iterator[Notice]:
    """Why this cluster's own ingress does not serve the host, or has no address."""
    for gslb in replica.catalog.views_of(host):
        if gslb.key.namespace == namespace:
            found = (each for each in gslb.notices if each.reason in _INGRESS_REASONS)
            yield from (Notice(each.reason, each.message) for each in islice(found, 10))


def _refusals(replica: WebContext, name: str, tenant: str) -> Iterator[str]:
    """The notices of this cluster's Gslbs that name the host, but were refused it."""
    for gslb in replica.catalog.views_of(name):
        if tenant in ("", gslb.key.namespace):
            yield from (f"{gslb.key}: {notice.message}." for notice in gslb.notices)


def _unready(view: EngineView, found: Explanation) -> Explanation:
    peers = (tag for tag in view.config.clusters if tag != view.config.cluster)
    awaited = ["its own objects"] * (not view.source.synced)
    awaited += (tag for tag in peers if view.cluster(tag).contact != "heard")
    reasons = [f"It is waiting for {listed(awaited) or 'its first decisions and probes'}."]
    if found.matched:
        reasons.append(f"From what it knows so far: {found.summary}")
    return replace(
        found,
        summary=f"{found.host} gets SERVFAIL: this replica is not ready.",
        answer=ShownAnswer("SERVFAIL"),
        reasons=(*reasons, *found.reasons),
    )


def _unanswerable(view: EngineView, found: Explanation, rcode: Rcode) -> Explanation:
    answer, cname = ShownAnswer(rcode, records=found.answer.records), found.answer.cname
    if rcode == "NXDOMAIN":
        answer = replace(found.answer, rcode=rcode)
        why = f"its CNAME, {cname}, leads to a name that does not exist"
    elif cname and any(zone.name == found.host for zone in view.state.zones):
        why = f"its CNAME, {cname}, would hide the zone's NS and SOA records"
    else:
        why = "its data cannot be put in a packet"
    return replace(found, summary=f"{found.host} gets {rcode}: {why}.", answer=answer)
