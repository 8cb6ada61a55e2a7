"""The poller and a real engine, on one event loop, against a server that misbehaves to order."""

import asyncio
import time
from collections import Counter
from contextlib import asynccontextmanager

import dns.message
import dns.rcode
import dns.rrset
import pytest
from msgspec.structs import replace

from gslbdns.config.k8gb import K8gbConfig
from gslbdns.config.schema import Config, SourceConfig, ZoneConfig
from gslbdns.config.section import Endpoint
from gslbdns.engine.engine import Engine
from gslbdns.k8gb.peers import poller
from gslbdns.k8gb.peers.feature import K8gbPeers
from gslbdns.k8gb.peers.wire import NoAnswerError, local_targets
from gslbdns.model.policy import Policy
from tests.lab.virtual import ADDRESS, SYNCED, ZONE, claim
from tests.lab.waiting import async_wait_for

US_FIRST = Policy("failover", tiers=(("us",),))
HOSTS = [f"app-{n}.{ZONE}" for n in range(100)]


class Server(asyncio.DatagramProtocol):
    """Like k8gb's, it does not set AA. `rule` gives a name's addresses, an rcode, or None."""

    def __init__(self):
        self.rule = lambda name: [ADDRESS["us"]]
        self.asked = Counter()

    def connection_made(self, transport):
        self.transport = transport
        self.endpoint = Endpoint(*transport.get_extra_info("sockname"))

    def datagram_received(self, data, source):
        query = dns.message.from_wire(data)
        name = query.question[0].name.to_text(omit_final_dot=True)
        self.asked[name] += 1
        said, reply = (
            self.rule(name.removeprefix("localtargets-")),
            dns.message.make_response(query),
        )
        if said == "referral":
            reply.authority.append(dns.rrset.from_text(f"{ZONE}.", 30, "IN", "NS", "ns.example."))
        elif isinstance(said, str):
            reply.set_rcode(dns.rcode.from_text(said))
        elif said:
            reply.answer.append(dns.rrset.from_text(f"{name}.", 30, "IN", "A", *said))
        if said is not None:
            self.transport.sendto(reply.to_wire(), source)


class Member:
    """As much of a replica as the feature needs. `given` is every answer since it was ready."""

    def __init__(self, server):
        peers = K8gbConfig({"us": (server.endpoint,)}, queries_per_second=20)
        zones = (ZoneConfig(ZONE),)
        self.config = Config(cluster="eu", zones=zones, source=SourceConfig("."), k8gb=peers)
        self.engine = Engine(self.config, "boot", time.monotonic())
        self.engine.publish({each.key: each for each in (claim("eu", h, US_FIRST) for h in HOSTS)})
        self.engine.set_source(SYNCED)
        self.feature = K8gbPeers(self)
        self.given = set()

    def wake(self):
        pass

    def serving(self):
        return {decision.serving for decision in self.engine.view.decisions.values()}

    def contact(self):
        return self.engine.view.cluster("us").contact

    async def drive(self):
        while True:
            self.feature.react(self.engine.step(time.monotonic(), time.time()), frozenset())
            if self.engine.view.state.ready:
                self.given |= self.serving()
            await asyncio.sleep(0.005)


@pytest.fixture
async def server():
    loop = asyncio.get_running_loop()
    transport, protocol = await loop.create_datagram_endpoint(Server, ("127.0.0.1", 0))
    yield protocol
    transport.close()


@asynccontextmanager
async def running(server):
    member = Member(server)
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(member.drive()), group.create_task(member.feature.run())]
        yield member
        for task in tasks:
            task.cancel()


@pytest.mark.parametrize("said", ["SERVFAIL", "REFUSED", "referral", None])
async def test_only_an_answer_is_taken_for_one(server, said):
    server.rule = lambda name: said
    with pytest.raises(NoAnswerError, match=str(server.endpoint)):
        await local_targets(server.endpoint, "localtargets-x", 5 if said else 0.05)


@pytest.mark.parametrize("said", ["NXDOMAIN", [], ["0.0.0.0"]])
async def test_no_address_is_a_no(server, said):
    server.rule = lambda name: said
    assert await local_targets(server.endpoint, "localtargets-x", 30) == ()


async def test_a_standby_is_never_answered_at_the_start_though_queries_are_lost(server):
    def lose_each_first(name):
        return [ADDRESS["us"]] if server.asked[f"localtargets-{name}"] > 1 else None

    server.rule = lambda name: lose_each_first(name) if name in HOSTS[::4] else [ADDRESS["us"]]
    async with running(server) as member:
        await async_wait_for(lambda: member.given)
        assert member.given == {("us",)}


async def test_hosts_are_asked_about_together_up_to_a_limit(server, monkeypatch):
    monkeypatch.setattr(poller, "TIMEOUTS", (300.0,))
    server.rule = lambda name: None
    async with running(server):
        await async_wait_for(lambda: len(server.asked) > poller.CONCURRENCY)
        assert sum("app-" in name for name in server.asked) == poller.CONCURRENCY


async def test_a_cluster_that_returns_does_not_bring_back_its_old_results(server):
    async with running(server) as member:
        await async_wait_for(lambda: member.given and member.serving() == {("us",)})
        server.rule = lambda name: "REFUSED"
        await async_wait_for(lambda: member.contact() == "lost" and member.serving() == {("eu",)})
        member.given.clear()
        server.rule = lambda name: "NXDOMAIN"
        await async_wait_for(lambda: member.contact() == "heard")
        assert member.given == {("eu",)}


async def test_peers_follow_the_config(server):
    async with running(server) as member:
        await async_wait_for(lambda: member.serving() == {("us",)})
        with_peer = member.config
        for config, site in (replace(with_peer, k8gb=K8gbConfig()), "eu"), (with_peer, "us"):
            member.config = config
            member.engine.configure(config)
            await async_wait_for(lambda site=site: member.serving() == {(site,)})
