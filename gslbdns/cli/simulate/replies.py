"""Asks the nameservers of a simulated scenario, and groups their replies."""

from collections.abc import Iterable
from functools import cache

import msgspec
from msgspec.structs import replace

from gslbdns.cli.simulate.fleet import SimulatedFleet
from gslbdns.cli.simulate.run import ScenarioRun
from gslbdns.cli.simulate.scenario import Scenario, SimulatedClient
from gslbdns.cli.simulate.simulator import SimulatedReplica
from gslbdns.dns.client_routes import choose
from gslbdns.dns.node_lookup import LookupResult, NodeLookup
from gslbdns.model.answer import Answer, Pool, Route
from gslbdns.model.decision import Decision, Mode
from gslbdns.policy.explain import show_records


class SimulatedReply(msgspec.Struct, frozen=True, rename="camel"):
    status: str
    sites: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()
    """Every address that a client may get. A placeholder is shown as `<name>`."""
    cname: str = ""
    ttl: int = 0
    healthy: bool = False
    """There are addresses, and each belongs to a healthy site that is not lost."""
    remark: str = ""
    """Why the reply is not healthy: `fail-open`, `fallback`, or `dead` for a lost address."""
    pools: tuple[Pool, ...] = ()
    routes: tuple[Route, ...] = ()


class ReplyGroup(msgspec.Struct, frozen=True):
    nameservers: tuple[str, ...]
    reply: SimulatedReply
    why: dict[str, str]
    """Each site's role, or why it is down, as the first of the nameservers sees it."""


class ScenarioAnswers:
    def __init__(self, fleet: SimulatedFleet, scenario: Scenario) -> None:
        self._fleet = fleet
        self._run = ScenarioRun(fleet, scenario)
        self._describe_cached = cache(self._describe)
        self._lookups: dict[SimulatedReplica, NodeLookup] = {}
        for member in self._run.settle():
            view, equivalents = member.engine.view, self._run.equivalents.items()
            skipped = {host: view.nodes[kept] for host, kept in equivalents if kept in view.nodes}
            self._lookups[member] = NodeLookup(view.nodes | skipped, view.state)

    def ask(self, host: str, client: SimulatedClient | None = None) -> list[ReplyGroup]:
        """Returns no group if every cluster is lost."""
        groups: dict[SimulatedReply, tuple[list[str], dict[str, str]]] = {}
        for member, lookup in self._lookups.items():
            result = lookup.find(host)
            simulated = self._run.equivalents.get(result.matched, result.matched)
            decision = member.engine.view.decisions.get(simulated)
            reply = self._reply(result, decision, client)
            if reply not in groups:
                groups[reply] = [], {v.name: v.status for v in decision.sites} if decision else {}
            groups[reply][0].append(member.tag)
        return [ReplyGroup(tuple(tags), reply, why) for reply, (tags, why) in groups.items()]

    def _reply(
        self, result: LookupResult, decision: Decision | None, client: SimulatedClient | None
    ) -> SimulatedReply:
        rcode, _, node = result
        if node is None or rcode == "SERVFAIL":
            return SimulatedReply(rcode)
        if self._fleet.zones_assumed:
            rcode = "NOERROR"  # A CNAME's target may lie outside the real zones.
        if node.answer is None or decision is None:
            shown = show_records(node.records)
            return SimulatedReply(rcode, (), tuple(sorted(shown.addresses)), shown.cname)
        return self._describe_cached(rcode, _for_client(node.answer, client), decision.mode)

    def _describe(self, rcode: str, answer: Answer, mode: Mode) -> SimulatedReply:
        pools = [*answer.pools, *(pool for route in answer.routes for pool in route.pools)]
        addresses = {address for pool in pools for address in pool.addresses}
        remark = {"FailOpen": "fail-open", "Fallback": "fallback"}.get(mode, "")
        remark = "dead" if any(map(self._run.is_dead, addresses)) else remark
        sites = {site for pool in pools for site in pool.sites}
        return SimulatedReply(
            rcode,
            () if mode == "Fallback" else tuple(sorted(sites)),
            self._shown(addresses),
            answer.cname,
            answer.ttl,
            bool(addresses) and not remark,
            remark,
            self._pools(answer.pools),
            tuple(replace(route, pools=self._pools(route.pools)) for route in answer.routes),
        )

    def _pools(self, pools: Iterable[Pool]) -> tuple[Pool, ...]:
        return tuple(replace(pool, addresses=self._shown(pool.addresses)) for pool in pools)

    def _shown(self, addresses: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({self._fleet.placeholders.names.get(each, each) for each in addresses}))


def _for_client(answer: Answer, client: SimulatedClient | None) -> Answer:
    if client is None or not answer.routes:
        return answer
    if not client.address:
        answer = replace(answer, routes=tuple(replace(r, networks=()) for r in answer.routes))
    return Answer(answer.ttl, choose(answer, client.address or "0.0.0.0", client.place).pools)
