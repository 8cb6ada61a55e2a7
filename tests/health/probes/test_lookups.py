import asyncio
import subprocess
import sys
from collections import Counter
from contextlib import asynccontextmanager, suppress

import pytest
from dnslib import QTYPE, RCODE, RR, DNSRecord

from gslbdns.config.section import Endpoint
from gslbdns.health.probes import addresses, resolver
from gslbdns.health.probes.addresses import Addresses, FamilyAddresses
from gslbdns.health.probes.lookups import Lookups
from tests.fleet.loops import on_both_loops
from tests.lab.ports import free_port
from tests.lab.waiting import async_wait_for


class Server(asyncio.DatagramProtocol):
    """`answers[name, type]` is zone text or an rcode. Names that start with `hung` get nothing."""

    def __init__(self):
        self.endpoint = Endpoint("127.0.0.1", free_port())
        self.answers, self.asked = {}, Counter()

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, data, source):
        query = DNSRecord.parse(data)
        question = str(query.q.qname).rstrip("."), QTYPE[query.q.qtype]
        self.asked[question] += 1
        reply, answer = query.reply(), self.answers.get(question, "")
        if isinstance(answer, int):
            reply.header.rcode = answer
        else:
            reply.add_answer(*RR.fromZone(answer))
        if not question[0].startswith("hung"):
            self.transport.sendto(reply.pack(), source)

    async def asked_again(self, *question):
        goal = self.asked[question] + 3
        await async_wait_for(lambda: self.asked[question] >= goal)


@asynccontextmanager
async def looking_up(*names, system=False):
    server, reports = Server(), []
    loop = asyncio.get_running_loop()
    transport, _ = await loop.create_datagram_endpoint(lambda: server, tuple(server.endpoint))
    lookups = Lookups(() if system else [server.endpoint], lambda *report: reports.append(report))
    lookups.want(names)
    task = asyncio.create_task(lookups.run())
    try:
        yield server, lookups, reports
    finally:
        transport.close()
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


@pytest.fixture
def quickly(monkeypatch):
    monkeypatch.setattr(addresses, "MIN_REFRESH_SECONDS", 0.02)
    monkeypatch.setattr(addresses, "MAX_RETRY_SECONDS", 0.02)


@on_both_loops
async def test_changes_are_reported_and_failures_are_not(quickly):
    async with looking_up("lb.test") as (server, lookups, reports):
        alias = "lb.test. 0 CNAME real.test.\n"
        server.answers["lb.test", "A"] = alias + "real.test. 300 A 127.0.0.2"
        server.answers["lb.test", "AAAA"] = "lb.test. 300 AAAA ::1"
        assert not lookups.settled
        await async_wait_for(lambda: lookups.settled)
        assert reports == [("lb.test", ("127.0.0.2", "::1"))]

        for rcode in (RCODE.SERVFAIL, RCODE.NXDOMAIN, RCODE.REFUSED):
            server.answers = dict.fromkeys(server.answers, rcode)
            await server.asked_again("lb.test", "A")
        server.answers["lb.test", "A"] = "lb.test. 0 A 127.0.0.4\nlb.test. 0 A 127.0.0.3"
        await server.asked_again("lb.test", "A")
        assert reports[1:] == [("lb.test", ("127.0.0.3", "127.0.0.4", "::1"))]


async def test_a_hung_name_holds_up_no_other(quickly, monkeypatch):
    monkeypatch.setattr(resolver, "LOOKUP_SECONDS", 600)
    hung = [f"hung{n}.test" for n in range(20)]
    async with looking_up(*hung, "lb.test") as (server, lookups, reports):
        server.answers["lb.test", "A"] = "lb.test. 0 A 127.0.0.2"
        await server.asked_again("lb.test", "A")
        assert reports == [("lb.test", ("127.0.0.2",))] and not lookups.settled
        lookups.want(["lb.test"])
        assert lookups.settled


async def test_a_name_that_fails_counts_as_tried(monkeypatch):
    monkeypatch.setattr(resolver, "LOOKUP_SECONDS", 0.1)
    async with looking_up("hung.test", "a..b", "x" * 300) as (_, lookups, reports):
        await async_wait_for(lambda: lookups.settled)
    assert reports == []


async def test_a_name_that_is_wanted_again_is_reported_again():
    async with looking_up("lb.test") as (server, lookups, reports):
        server.answers["lb.test", "A"] = "lb.test. 300 A 127.0.0.2"
        await async_wait_for(lambda: reports)
        lookups.want([])
        lookups.want(["lb.test"])
        await async_wait_for(lambda: lookups.settled)
    assert reports == [("lb.test", ("127.0.0.2",))] * 2


async def test_without_resolvers_the_hosts_file_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(resolver, "HOSTS", tmp_path / "hosts")
    monkeypatch.setattr(resolver, "RESOLV_CONF", tmp_path / "absent")
    resolver.HOSTS.write_text("# note\n\n127.0.0.1\tme LocalHost # lb.test\n::1 localhost\nx y\n")
    async with looking_up("localhost", "lb.test", system=True) as (_, lookups, reports):
        await async_wait_for(lambda: lookups.settled)
    assert reports == [("localhost", ("127.0.0.1", "::1"))]


def test_dnspython_is_not_imported_without_a_name():
    script = """if True:
        import asyncio, sys
        from gslbdns.health.probes.lookups import Lookups
        async def main():
            await asyncio.wait([asyncio.create_task(Lookups((), print).run())], timeout=0.1)
        asyncio.run(main())
        print("dns" in sys.modules)
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


FOUR, SIX = FamilyAddresses(frozenset(["127.0.0.2"])), FamilyAddresses(frozenset(["::1"]))
NONE, FAILED = FamilyAddresses(frozenset()), FamilyAddresses(None)


@pytest.mark.parametrize(("ttl", "wait"), [(0, 1), (7, 7), (86400, 30)])
def test_the_ttl_is_followed_within_bounds(ttl, wait):
    assert Addresses().update([FOUR._replace(ttl=ttl), NONE], 0) == wait


def test_failures_keep_addresses_for_ever_and_denials_for_a_minute():
    name = Addresses()
    name.update([FOUR, SIX], 0)
    assert [name.update([FAILED, FAILED], now) for now in (1, 2, 3, 9999)] == [1, 2, 4, 5]
    assert name.current == ("127.0.0.2", "::1")
    name.update([FOUR, NONE], 10_000)
    for now in (10_001, 10_060):
        name.update([NONE, NONE], now)
        assert name.current == ("127.0.0.2",)
    name.update([NONE, NONE], 10_061)
    assert name.current == ()


def test_a_new_name_is_known_to_have_no_address_after_a_minute_of_denials():
    name = Addresses()
    for now, replies in [(0, [FAILED, NONE]), (100, [FAILED, NONE]), (101, [NONE, NONE])]:
        name.update(replies, now)
    name.update([NONE, NONE], 160)
    assert not name.known
    name.update([NONE, NONE], 161)
    assert (name.known, name.current) == (True, ())


async def test_a_new_name_that_is_denied_is_reported_once(quickly, monkeypatch):
    monkeypatch.setattr(addresses, "DENIAL_SECONDS", 0.05)
    async with looking_up("gone.test", "failing.test") as (server, _, reports):
        server.answers["gone.test", "A"] = RCODE.NXDOMAIN
        server.answers["failing.test", "A"] = RCODE.SERVFAIL
        await async_wait_for(lambda: reports)
        await server.asked_again("gone.test", "A")
        await server.asked_again("failing.test", "A")
    assert reports == [("gone.test", ())]
