"""What the nameservers of a played scenario answer."""

from collections.abc import Iterable
from ipaddress import ip_address
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from gslbdns.cli.simulate.fleet import SimulatedFleet
from gslbdns.cli.simulate.run import ScenarioRun
from gslbdns.cli.simulate.scenario import Scenario
from gslbdns.cli.simulate.world import Member
from gslbdns.dns.steering import Whereabouts, choose
from gslbdns.documents.fields import quote
from gslbdns.model.answer import Answer, Pool, Route
from gslbdns.model.decision import Decision
from gslbdns.model.fault import BadValueError
from gslbdns.web.names import exists, match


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

    def __init__(self, production: SimulatedFleet, scenario: Scenario) -> None:
        self._stage = ScenarioRun(production, scenario)
        self._names = production.stand_ins.names
        self._members = self._stage.play()
        for member in self._members:
            twins, nodes = self._stage.twins.items(), member.nodes
            nodes.update({host: nodes[played] for host, played in twins if played in nodes})

    def ask(self, host: str, client: Client | None = None) -> list[Heard]:
        """Empty where no nameserver is left."""
        groups: dict[Reply, tuple[list[str], Decision | None]] = {}
        for member in self._members:
            reply, decision = self._reply(member, host, client)
            groups.setdefault(reply, ([], decision))[0].append(member.tag)
        return [Heard(tuple(tags), reply, _why(why)) for reply, (tags, why) in groups.items()]

    def _reply(
        self, member: Member, host: str, client: Client | None
    ) -> tuple[Reply, Decision | None]:
        zone = member.engine.config.zone_of(host)
        if zone is None:
            return Reply("REFUSED"), None
        name = match(host, zone.name, member.nodes)
        if not member.state.ready:
            return Reply("SERVFAIL"), None
        if not name:
            if host != zone.name and exists(host, member.nodes):
                return Reply("NOERROR"), None
            denial = "NOERROR" if host == zone.name else "NXDOMAIN"
            return Reply(denial if member.state.complete else "SERVFAIL"), None
        node = member.nodes[name]
        decision = member.engine.decisions.get(self._stage.twins.get(name, name))
        if node.answer is None:
            addresses = sorted(each.data for each in node.records if each.type in ("A", "AAAA"))
            cname = next((each.data for each in node.records if each.type == "CNAME"), "")
            return Reply("NOERROR", (), tuple(addresses), cname), None
        if node.answer.servfail or decision is None:
            return Reply("SERVFAIL"), decision
        return self._answered(_for_client(node.answer, client), decision), decision

    def _answered(self, answer: Answer, decision: Decision) -> Reply:
        pools = [*answer.pools, *(pool for route in answer.routes for pool in route.pools)]
        addresses = {address for pool in pools for address in pool.addresses}
        remark = {"FailOpen": "fail-open", "Fallback": "fallback"}.get(decision.mode, "")
        remark = "dead" if any(map(self._stage.is_dead, addresses)) else remark
        sites = {site for pool in pools for site in pool.sites}
        return Reply(
            "NOERROR",
            () if decision.mode == "Fallback" else tuple(sorted(sites)),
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
        return tuple(sorted({self._names.get(address, address) for address in addresses}))


def _for_client(answer: Answer, client: Client | None) -> Answer:
    if client is None or not answer.routes:
        return answer
    if not client.address:
        answer = replace(answer, routes=tuple(replace(r, networks=()) for r in answer.routes))
    return Answer(answer.ttl, choose(answer, client.address or "0.0.0.0", client.place).pools)


def _why(decision: Decision | None) -> dict[str, str]:
    return {
        each.name: each.state.health if each.role in ("Down", "FailedOpen") else each.role
        for each in (decision.sites if decision else ())
    }
