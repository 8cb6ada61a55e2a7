"""The hosts, drains and holds that a replica knows. A `tenant` namespace sees only its own."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from gslbdns.engine.engine import Engine
from gslbdns.model.decision import Decision, Transition, Verdict
from gslbdns.model.entries import Claim, Drain
from gslbdns.model.explanation import ShownChange, timestamp
from gslbdns.model.imports import ImportView
from gslbdns.model.listing import HostRow, Ledger, SiteRow
from gslbdns.policy.explain import show_drain, show_hold
from gslbdns.web.view import View

BATCH = 250


def tenant_of(engine: Engine, namespace: str) -> str:
    """Empty for the operator's namespace, which sees everything."""
    return "" if namespace == engine.config.namespace else namespace


def belongs(engine: Engine, decision: Decision, tenant: str) -> bool:
    """The namespace has the Gslb that counts, or the one that runs the host in this cluster."""
    if tenant in ("", decision.claim.owner.namespace):
        return True
    own = engine.fleet.entries_of(engine.fleet.tag).get(decision.claim.key)
    return isinstance(own, Claim) and own.owner.namespace == tenant


async def batches(engine: Engine, after: str = "") -> AsyncIterator[Sequence[Decision]]:
    """One moment's decisions in order of host, letting the loop run between batches."""
    decisions = engine.decisions.copy()
    hosts = sorted(host for host in decisions if host > after)
    for start in range(0, len(hosts), BATCH):
        yield [decisions[host] for host in hosts[start : start + BATCH]]
        await asyncio.sleep(0)


def host_row(engine: Engine, decision: Decision) -> HostRow:
    answer, endpoints = decision.answer, engine.endpoints(decision.host)
    return HostRow(
        decision.host,
        decision.claim.owner.namespace,
        decision.claim.policy.strategy,
        decision.mode,
        answer.ttl,
        decision.serving,
        tuple(dict.fromkeys(address for pool in answer.pools for address in pool.addresses)),
        answer.cname,
        tuple(
            SiteRow(
                v.name,
                v.role,
                v.state.health,
                endpoints.get(v.name, 0),
                _is_stale(engine, decision, v),
            )
            for v in decision.sites
        ),
        tuple(notice.reason for notice in decision.notices),
    )


def _is_stale(engine: Engine, decision: Decision, verdict: Verdict) -> bool:
    cluster = engine.fleet.clusters.get(verdict.state.cluster)
    if cluster is None or not (
        cluster.stale or (cluster.active_report and cluster.active_report.head.partial)
    ):
        return False
    key = decision.claim.key
    claim = cluster.entries.get(key)
    unread = isinstance(claim, Claim) and claim.site and claim.site.unread_since is not None
    return cluster.stale or bool(unread) or cluster.source_of(key) is not cluster.active_report


def ledger(engine: Engine, tenant: str = "") -> Ledger:
    drains = [drain for _, drain in sorted(engine.ledger.drains.items()) if drain.state == "active"]
    held = [
        decision
        for host in sorted(engine.ledger.holds)
        if (decision := engine.decisions.get(host)) and belongs(engine, decision, tenant)
    ]
    return Ledger(
        engine.config.cluster,
        engine.config.namespace,
        tuple(show_drain(drain) for drain in drains if _concerns(engine, drain, tenant)),
        tuple(show_hold(hold, decision) for decision in held for hold in decision.holds),
    )


def _concerns(engine: Engine, drain: Drain, tenant: str) -> bool:
    if tenant in ("", drain.namespace):
        return True
    decision = engine.decisions.get(drain.host)
    return drain.operator and (belongs(engine, decision, tenant) if decision else not drain.host)


def imports(view: View, tenant: str) -> list[ImportView]:
    return [each for each in view.imports() if tenant in ("", each.namespace)]


def show_change(change: Transition) -> ShownChange:
    when = timestamp(change.time)
    return ShownChange(when, change.host, change.before, change.after, change.summary)
