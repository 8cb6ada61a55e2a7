"""What the nameservers of a played scenario answer."""

from collections.abc import Iterable
from functools import cache
from ipaddress import ip_address
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from gslbdns.cli.simulate.fleet import SimulatedFleet
from gslbdns.cli.simulate.run import ScenarioRun
from gslbdns.cli.simulate.scenario import Scenario
from gslbdns.cli.simulate.world import Member
from gslbdns.dns.node_lookup import LookupResult, NodeLookup
from gslbdns.dns.steering import Whereabouts, choose
from gslbdns.documents.fields import quote
from gslbdns.model.answer import Answer, Pool, Route
from gslbdns.model.decision import Decision, Mode
from gslbdns.model.fault import BadValueError
from gslbdns.policy.explain import show_records


class Client(NamedTuple):
    address: str = ""
    place: Whereabouts | None = None

    @classmethod
    def from_text(cls, text: str) -> "Client":
        """An address, what a GeoIP database would say, or both: `192.0.2.9,country=DE`."""
        address, place = "", {}
        for item in text.split(","):
            name, _, value = (each.strip() for each in item.partition("="))
            if value and name in ("country", "continent", "datacenter"):
                place[name] = value
                continue
            try:
                address = str(ip_address(item.strip()))
            except ValueError:
                remedy = "give an address, country=DE, continent=EU or datacenter=eu"
                raise BadValueError(f"{quote(item)} describes no client", remedy) from None
        return cls(address, msgspec.convert(place, Whereabouts) if place else None)


class Reply(msgspec.Struct, frozen=True, rename="camel"):
    status: str
    sites: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()
    """All that can be given. `<name>` stands for one that is not known."""
    cname: str = ""
    ttl: int = 0
    healthy: bool = False
    """Every address is a live one of a healthy site."""
    remark: str = ""
    """Why it is not healthy: `fail-open`, `fallback`, or `dead` for an address that was lost."""
    pools: tuple[Pool, ...] = ()
    routes: tuple[Route, ...] = ()


class Heard(msgspec.Struct, frozen=True):
    """One reply, from those that give it."""

    nameservers: tuple[str, ...]
    reply: Reply
    why: dict[str, str]
    """Each site's role, or why it is down, as the first of them sees it."""


class ScenarioAnswers:
    """A scenario, played."""

    def __init__(self, fleet: SimulatedFleet, scenario: Scenario) -> None:
        self._fleet = fleet
        self._run = ScenarioRun(fleet, scenario)
        self._answered = cache(self._describe)
        self._lookups: dict[Member, NodeLookup] = {}
        for member in self._run.play():
            twins, nodes = self._run.twins.items(), member.nodes
            nodes.update({host: nodes[played] for host, played in twins if played in nodes})
            self._lookups[member] = NodeLookup(nodes, member.state)

    def ask(self, host: str, client: Client | None = None) -> list[Heard]:
        """Empty where no nameserver is left."""
        groups: dict[Reply, tuple[list[str], Decision | None]] = {}
        for member, lookup in self._lookups.items():
            result = lookup.find(host)
            played = self._run.twins.get(result.matched, result.matched)
            decision = member.engine.view.decisions.get(played)
            reply = self._reply(result, decision, client)
            groups.setdefault(reply, ([], decision))[0].append(member.tag)
        return [
            Heard(
                tuple(tags), reply, {v.name: v.status for v in decision.sites} if decision else {}
            )
            for reply, (tags, decision) in groups.items()
        ]

    def _reply(
        self, result: LookupResult, decision: Decision | None, client: Client | None
    ) -> Reply:
        rcode, _, node = result
        if node is None or rcode == "SERVFAIL":
            return Reply(rcode)
        if self._fleet.zones_assumed:
            rcode = "NOERROR"  # A CNAME's target only seems to be in the zone.
        if node.answer is None or decision is None:
            shown = show_records(node.records)
            return Reply(rcode, (), tuple(sorted(shown.addresses)), shown.cname)
        return self._answered(rcode, _for_client(node.answer, client), decision.mode)

    def _describe(self, rcode: str, answer: Answer, mode: Mode) -> Reply:
        pools = [*answer.pools, *(pool for route in answer.routes for pool in route.pools)]
        addresses = {address for pool in pools for address in pool.addresses}
        remark = {"FailOpen": "fail-open", "Fallback": "fallback"}.get(mode, "")
        remark = "dead" if any(map(self._run.is_dead, addresses)) else remark
        sites = {site for pool in pools for site in pool.sites}
        return Reply(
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
        return tuple(sorted({self._fleet.stand_ins.names.get(each, each) for each in addresses}))


def _for_client(answer: Answer, client: Client | None) -> Answer:
    if client is None or not answer.routes:
        return answer
    if not client.address:
        answer = replace(answer, routes=tuple(replace(r, networks=()) for r in answer.routes))
    return Answer(answer.ttl, choose(answer, client.address or "0.0.0.0", client.place).pools)
