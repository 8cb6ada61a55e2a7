"""What this replica answers for any name, and why."""

from collections.abc import Iterator
from ipaddress import ip_address

from msgspec.structs import replace

from gslbdns.dns.steering import choose
from gslbdns.engine.engine import Engine
from gslbdns.model.answer import Node
from gslbdns.model.decision import Decision
from gslbdns.model.explanation import Agreement, Explanation, Rcode, ShownAnswer
from gslbdns.model.keys import RecordsKey
from gslbdns.model.names import canonical_name
from gslbdns.policy.explain import Client, explain, summarise
from gslbdns.policy.explain_sites import listed
from gslbdns.web import names
from gslbdns.web.listing import belongs, show_change
from gslbdns.web.view import View


def explain_name(view: View, name: str, client: str = "", tenant: str = "") -> Explanation:
    """A `tenant` namespace learns only of its own hosts. Raises ValueError on bad input."""
    engine = view.engine
    name = canonical_name(name, wildcard=True)
    client = client and str(ip_address(client))
    zone = view.config.zone_of(name)
    matched = names.match(name, zone.name, engine.nodes) if zone else ""
    decision = engine.decisions.get(matched)
    if decision is not None and belongs(engine, decision, tenant):
        found = _host(view, name, decision, client)
    elif matched and not tenant:
        found = _static(view, name, matched, engine.nodes[matched])
    else:
        found = _unknown(view, name, zone.name if zone else "", tenant)
    if found.matched not in ("", name):
        found = replace(found, reasons=(f"It matches the wildcard {matched}.", *found.reasons))
    if not engine.ready and (zone or not view.config.zones):
        found = _unready(view, found)
    return replace(
        found, client=client, cluster=view.config.cluster, replica=view.name, ready=view.ready
    )


def agreement(engine: Engine, host: str) -> list[Agreement]:
    """One for each other replica, and for each cluster of which none is heard."""
    known = [Agreement(*origin, agrees) for origin, agrees in engine.agreement(host).items()]
    unheard = engine.fleet.clusters.keys() - {engine.fleet.tag, *(a.cluster for a in known)}
    every = [*known, *(Agreement(tag, "", None) for tag in unheard)]
    return sorted(every, key=lambda each: (each.cluster, each.boot))


def _host(view: View, name: str, decision: Decision, address: str) -> Explanation:
    engine = view.engine
    client = None
    if address:
        geo = view.nameserver.locate(address) if decision.answer.routes else None
        choice = choose(decision.answer, address, geo)
        client = Client(address, choice.pools, choice.route)
    contacts = {tag: cluster.contact for tag, cluster in engine.fleet.clusters.items()}
    polled = view.config.k8gb.peers if view.config.k8gb else ()
    found = explain(decision, engine.evidence(decision.host), contacts, client, polled)
    return replace(
        found,
        host=name,
        summary=summarise(name, found.answer, decision),
        answer=replace(found.answer, records=engine.nodes[decision.host].records),
        agreement=tuple(agreement(engine, decision.host)),
        changes=tuple(map(show_change, view.journal.history(decision.host))),
    )


def _static(view: View, name: str, matched: str, node: Node) -> Explanation:
    if not node.records:
        summary = f"{name} gets SERVFAIL: it names a nameserver whose address is not known here."
        return Explanation(name, summary, ShownAnswer("SERVFAIL"), matched)
    records = node.records
    answer = ShownAnswer(
        "NOERROR",
        min(record.ttl for record in records),
        addresses=tuple(record.data for record in records if record.type in ("A", "AAAA")),
        cname=next((record.data for record in records if record.type == "CNAME"), ""),
        records=records,
    )
    summary = f"{name} has fixed {listed(sorted({record.type for record in records}))} records."
    return Explanation(name, summary, answer, matched, reasons=(_origin(view.engine, matched),))


def _origin(engine: Engine, name: str) -> str:
    if name in engine.zones.nameserver_names:
        return "It names one of the zone's nameservers."
    clusters = [
        tag for tag in engine.fleet.clusters if RecordsKey(name) in engine.fleet.entries_of(tag)
    ]
    if clusters:
        return f"They come from DNSEndpoints in {listed(clusters)}; no health check applies."
    return "They are this cluster's healthy addresses, for peers that run k8gb."


def _unknown(view: View, name: str, zone: str, tenant: str) -> Explanation:
    engine = view.engine
    rcode: Rcode
    if tenant:
        # The same whether or not another namespace has it.
        own = [host for host, d in engine.decisions.items() if belongs(engine, d, tenant)]
        summary = f"{name} is no host of the namespace {tenant}."
        reasons, nearest = tuple(_refusals(view, name, tenant)), names.nearest(name, zone, own)
        return Explanation(name, summary, ShownAnswer("REFUSED"), reasons=reasons, nearest=nearest)
    if not zone:
        zones = listed([zone.name for zone in view.config.zones]) or "none"
        rcode, why = "REFUSED", f"it is outside the zones served ({zones})"
    elif not engine.complete and (name == zone or not names.exists(name, engine.nodes)):
        tags = [tag for tag, cluster in engine.fleet.clusters.items() if not cluster.known]
        unknown = listed(tags) or "the fleet"
        rcode, why = "SERVFAIL", f"no claim on it is known, but {unknown} may have one"
    elif name == zone or names.exists(name, engine.nodes):
        rcode, why = "NOERROR", "it has no address of its own, only names below it"
    else:
        rcode, why = "NXDOMAIN", "no cluster claims it"
    reply = "an empty answer" if rcode == "NOERROR" else rcode
    hosts = engine.decisions or engine.nodes
    return Explanation(
        name,
        f"{name} gets {reply}: {why}.",
        ShownAnswer(rcode),
        reasons=tuple(_refusals(view, name)),
        nearest=names.nearest(name, zone, hosts),
    )


def _refusals(view: View, name: str, tenant: str = "") -> Iterator[str]:
    """A Gslb here may ask for the name, and not get it."""
    for gslb in view.catalog.views():
        if tenant in ("", gslb.key.namespace) and any(host.host == name for host in gslb.hosts):
            yield from (f"{gslb.key}: {notice.message}." for notice in gslb.notices)


def _unready(view: View, found: Explanation) -> Explanation:
    fleet = view.engine.fleet
    awaited = ["its own objects"] * (not view.engine.source.synced)
    awaited += (tag for tag in fleet.clusters if tag != fleet.tag and fleet.contact(tag) != "heard")
    reasons = [f"It is waiting for {listed(awaited) or 'its first decisions and probes'}."]
    if found.matched:
        reasons.append(f"From what it knows so far: {found.summary}")
    return replace(
        found,
        summary=f"{found.host} gets SERVFAIL: this replica is not ready.",
        answer=ShownAnswer("SERVFAIL"),
        reasons=(*reasons, *found.reasons),
    )
