"""Signed answers of a real replica, beside CoreDNS's `dnssec` plugin and Knot's mod-onlinesign.

Each serves 1,000 hosts of three addresses on one core, and signs with one ECDSA P-256 key. Every
query has DO, and has been asked once before the measurement, so the caches of signatures are
warm. Knot has none. Metrics are on, and the rate limit is counted but too high to reach.

The last figure is the p99 of 1,000 queries a second for those hosts, while 20,000 a second ask
for names that never repeat. Both loads are open loops on the other core, and a lost query counts
as 2 s. gslbdns truncates the flood's responses past its default budget, and the flood does not
come back over TCP. The other two try to sign them all.

All of it runs in a network namespace of its own, which takes root or `unshare -rn`.
"""

import os
import random
import re
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from time import sleep

import dns.dnssec
import dns.edns
import dns.message
import dns.name
import dns.query

from benchmarks.baselines.dnsperf import load, write_queries
from benchmarks.baselines.latency import Latency, SteadyLoad
from benchmarks.baselines.servers import Server, signing_coredns, signing_knot
from benchmarks.figures import Figure
from tests.lab.netns import private_network
from tests.lab.objects import gslb
from tests.lab.replica import ZONE, Replica, direct, gslbdns

PORT = 53
HOSTS = [f"host-{n}.{ZONE}" for n in range(1000)]
ADDRESSES = ["127.1.0.1", "127.1.0.2", "127.1.0.3"]
QUERIES = 10_000
RUNS = 3
SECONDS = 3
HOST_RATE, FLOOD_RATE, FLOOD_SECONDS = 1000, 20_000, 10
BUDGET = 2000
"""The default of `dns.signaturesPerSecond`."""
LIMITED = "gslbdns_dns_signing_limited_total"


def run() -> list[Figure]:
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        stack.enter_context(private_network())
        replica = stack.enter_context(_replica(folder / "gslbdns"))
        hosts = dict.fromkeys(HOSTS, ADDRESSES)
        servers = [Server("gslbdns", replica.process.pid, PORT)]
        for start in signing_coredns, signing_knot:
            servers.append(stack.enter_context(start(folder / start.__name__, ZONE, hosts)))
        for server in servers:
            _check_signatures(server)
        figures = [_measure(*traffic, servers, folder / "queries") for traffic in _traffic()]
        assert replica.metric(LIMITED) == replica.metric("gslbdns_dns_truncated_total") == 0
        figures.append(_measure_flood(replica, servers))
        assert replica.metric("gslbdns_dns_rate_limited_total") == 0
        return figures


def _measure(
    title: str, queries: list[dns.message.Message], servers: list[Server], path: Path
) -> Figure:
    write_queries(path, queries)
    for server in servers:
        for query in queries:
            response = dns.query.udp(query, "127.0.0.1", 60, server.port)
            assert any(r.rdtype.name == "RRSIG" for r in response.answer or response.authority)
    misses = _cache_misses(servers[1])
    rates: dict[Server, list[float]] = {server: [] for server in servers}
    for _ in range(RUNS):  # In turn, so that a noisy spell falls on all alike.
        for server in servers:
            result = load(server, path, SECONDS)
            assert set(result.rcodes) == {"NOERROR"}, (server, result)
            assert result.lost <= result.rcodes["NOERROR"] / 100, (server, result)
            rates[server].append(result.per_cpu_second)
    assert _cache_misses(servers[1]) == misses, "CoreDNS's cache was not warm"
    ours, core, knot = (statistics.median(rates[server]) for server in servers)
    beside = (
        f"{ours:,.0f} per CPU-second; {servers[1].name} {core:,.0f}; {servers[2].name} {knot:,.0f}"
    )
    return Figure(title, ours / core, "x CoreDNS", at_least=3, beside=beside)


def _measure_flood(replica: Replica, servers: list[Server]) -> Figure:
    results = [_flooded(server) for server in servers]
    hosts, flood = results[0]
    assert hosts.failed == hosts.truncated == 0, hosts
    assert hosts.signed == hosts.sent - hosts.lost, hosts
    assert flood.signed + flood.truncated == flood.sent - flood.lost, flood
    assert flood.signed >= BUDGET * flood.seconds / 2, flood
    assert replica.metric(LIMITED) >= flood.truncated >= flood.sent / 2, flood
    beside = "; ".join(
        f"{server.name} {hosts.p99:,.1f} ms, {hosts.lost / hosts.sent:.1%} lost, "
        f"{flood.signed / flood.seconds:,.0f} denials signed a second"
        for server, (hosts, flood) in zip(servers, results, strict=True)
    )
    return Figure("p99 of known hosts in a flood", hosts.p99, "ms", at_most=5, beside=beside)


def _flooded(server: Server) -> tuple[Latency, Latency]:
    """How the hosts fared, and the flood. `load` has put the server on the last core."""
    chance = random.Random(2)
    names = [f"{chance.randbytes(8).hex()}.{ZONE}" for _ in range(2 * FLOOD_RATE * FLOOD_SECONDS)]
    with (
        _on_the_first_core(),
        SteadyLoad(server.port, names, FLOOD_RATE, do=True) as flood,
        SteadyLoad(server.port, HOSTS, HOST_RATE, do=True) as hosts,
    ):
        sleep(FLOOD_SECONDS)
    assert flood.result.sent <= len(names), "the flood repeated its names"
    assert flood.result.rate >= FLOOD_RATE * 0.9, (server, flood.result)
    return hosts.result, flood.result


@contextmanager
def _on_the_first_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _traffic() -> Iterator[tuple[str, list[dns.message.Message]]]:
    chance = random.Random(1)
    names = chance.choices(HOSTS, k=QUERIES - len(HOSTS)) + HOSTS
    yield "signed answers", [_query(name, "A") for name in names]

    # Half of the resolvers have a cookie of ours to verify, and half need one made.
    cookies = [[dns.edns.GenericOption(10, chance.randbytes(8))] for _ in range(200)]
    cookies[::2] = [_ask(PORT, ZONE, "SOA", options=cookie).options for cookie in cookies[::2]]
    as_resolvers = [
        _query(
            "".join(chance.choice((letter, letter.upper())) for letter in name),
            chance.choices(("A", "AAAA", "HTTPS"), (5, 3, 2))[0],
            options=chance.choice(cookies),
        )
        for name in names
    ]
    yield "signed, as resolvers ask", as_resolvers


def _replica(folder: Path) -> Replica:
    replica = Replica(
        folder,
        zones=[{"name": ZONE, "dnssec": {"keys": "keys"}}],
        listen={"dns": f"127.0.0.1:{PORT}"},
        dns={"rateLimit": {"responsesPerSecond": 10**9, "exempt": []}},
    )
    gslbdns("dnssec", "init", "--out", folder / "keys", ZONE)
    targets = [{"name": "paris", "addresses": ADDRESSES}]
    replica.write("hosts", *(gslb(h.split(".")[0], hosts=[h], targets=targets) for h in HOSTS))
    return replica


def _check_signatures(server: Server) -> None:
    """The server signs a host's addresses once, validly, and with algorithm 13."""
    keys = _ask(server.port, ZONE, "DNSKEY").resolve_chaining().answer
    answer = _ask(server.port, HOSTS[-1], "A").answer
    addresses, signatures = sorted(answer, key=lambda rrset: rrset.rdtype)
    assert {record.address for record in addresses} == set(ADDRESSES), server
    assert [signature.algorithm for signature in signatures] == [13], server
    dns.dnssec.validate(addresses, signatures, {dns.name.from_text(ZONE): keys})


def _cache_misses(coredns: Server) -> float:
    with direct.open(f"http://127.0.0.1:{coredns.metrics_port}/metrics", timeout=30) as response:
        metrics = response.read().decode()
    [count] = re.findall(r"^coredns_dnssec_cache_misses_total\S* (\S+)", metrics, re.MULTILINE)
    return float(count)


def _query(name: str, kind: str, **options: object) -> dns.message.Message:
    return dns.message.make_query(name, kind, flags=0, want_dnssec=True, **options)


def _ask(port: int, name: str, kind: str, **options: object) -> dns.message.Message:
    return dns.query.udp(_query(name, kind, **options), "127.0.0.1", 60, port)
