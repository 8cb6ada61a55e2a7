"""Failover as an HTTP client meets it: two clusters behind Traefik, a BIND parent and Unbound.

Only a request that began after a deadline can miss it, and each deadline is put off by as long as
the machine was seen to stall. `pytest -n0 -s` prints the times.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from tests.lab.dnsworld import dns_world
from tests.lab.programs import require
from tests.lab.replica import ZONE, Fleet
from tests.lab.stalls import Stalls
from tests.lab.traefik import NO_ROUTE, get
from tests.lab.waiting import wait_for
from tests.scenarios.clients import INTERVAL, Clients, visit
from tests.scenarios.sites import App, Site

NAMESERVERS = {"eu": "192.0.2.1", "us": "192.0.2.2"}
INGRESSES = {"eu": "203.0.113.1", "us": "203.0.113.2"}
PODS = {"eu": "10.1.0.1", "us": "10.2.0.1"}

TTL = 2
CACHED = TTL + 1
"""Unbound counts whole seconds, and still gives a record in the second in which its TTL is 0."""
RETRIES = 1.5
"""Unbound doubles its timeout for a dead nameserver, and shuns it once that is 0.4 s above the
other's. The longest series starts from the 376 ms that it gives an unknown one: 376 + 752 ms."""

# Detection: the seconds from a failure until every running nameserver answers with the standby.
BY_REPORT = 1.0
"""As soak/script.py allows for a change of readiness."""
BY_PROBE = 3.0
"""Two failures in a row, at jittered intervals of a second."""
BY_SILENCE = 4.5
"""The default of `fleet.lostAfterSeconds`, and the time to act on it."""

FAILOVER = {"strategy": {"type": "failover", "primaryGeoTag": "eu", "dnsTtlSeconds": TTL}}
UNPROBED = [
    App("shop", "/", "/", FAILOVER),
    App("root-is-404", "/", "/v1/orders", FAILOVER),
    App("under-a-path", "/docs", "/docs", FAILOVER),
]
PROBED = [
    app._replace(
        name=f"{app.name}-probed",
        spec=FAILOVER | {"probe": {"path": app.page, "intervalSeconds": 1, "timeoutSeconds": 5}},
    )
    for app in UNPROBED
]
APPS = UNPROBED + PROBED


class TraefikFleet:
    def __init__(self, world, primary, fleet, stalls):
        self.world, self.primary, self.fleet, self.stalls = world, primary, fleet, stalls
        self.resolver = None

    def fail_back(self):
        """Mend everything, and wait until the clients of the same resolver are back in eu."""
        self.primary.repair()
        self.fleet.mend("eu", "us")
        if not self.fleet["eu"].process.running:
            self.fleet["eu"].start()
        self.expect_contact("heard", at="us")
        self.expect_contact("heard", at="eu")
        for app in APPS:
            self.fleet.expect(app.host, {INGRESSES["eu"]})
        for app in APPS:
            wait_for(lambda a=app: visit(self.resolver, a).outcome == "eu", app.host, interval=0.2)

    def expect_contact(self, contact, at):
        replica, peer = self.fleet[at], "us" if at == "eu" else "eu"
        replica.wait_until(lambda: replica.peers()[peer]["contact"] == contact, contact)

    def elapsed(self, start, end):
        """The seconds between two moments, less those for which the machine stalled."""
        return end - start - self.stalls.between(start, end)

    @contextmanager
    def clients(self, apps, nameservers):
        with Clients(self.resolver, [self.fleet[tag] for tag in nameservers], apps) as clients:
            assert {each.outcome for each in clients.wait_for_round()} == {"eu"}
            yield clients

    def watch(self, clients, seconds):
        """Let clients come for this long, and then one more for each host."""
        began = time.monotonic()
        wait_for(lambda: self.elapsed(began, time.monotonic()) > seconds, timeout=120, interval=0.2)
        clients.wait_for_round()

    @contextmanager
    def failing_over(self, detection, *, apps=APPS, nameservers=("eu", "us")):
        """The block breaks eu. `nameservers` are those that outlive it."""
        with self.clients(apps, nameservers) as clients:
            yield
            failed = time.monotonic()
            self.watch(clients, detection + CACHED + 1)
        retries = RETRIES * (len(nameservers) < len(NAMESERVERS))
        for app in apps:
            queries, visits = clients.queries[app.host], clients.visits[app.host]
            self._check_failover(app.host, queries, visits, failed, detection, retries)

    def _check_failover(self, host, queries, visits, failed, detection, retries):
        queries, visits = _since(failed, queries), _since(failed, visits)
        stale = [q for q in queries if q.outcome != INGRESSES["us"]]
        late = [q for q in stale if self.elapsed(failed, q.began) > detection]
        assert not late, f"{host}: a nameserver has not changed after {detection} s"

        # From here on every nameserver is known to answer with the standby.
        settled = _since(stale[-1].began if stale else failed, queries)
        changed = max(
            min(q.ended for q in settled if q.nameserver == tag)
            for tag in {q.nameserver for q in queries}
        )
        unserved = [v for v in visits if v.outcome != "us"]
        late = [
            v for v in unserved if v.began > changed and self.elapsed(changed, v.began) > CACHED
        ]
        assert not late, f"{host}: a client has not followed within the TTL"
        assert {v.ttl for v in visits} <= set(range(TTL + 1)), f"{host}: no address, or a long TTL"

        served = min(v.ended for v in _since(unserved[-1].began if unserved else failed, visits))
        print(
            f"\n{host}: nameservers {changed - failed:.1f} s, client {served - failed:.1f} s,"
            f" of which stalls {self.stalls.between(failed, served):.1f} s",
            end="",
        )
        assert self.elapsed(failed, served) <= detection + CACHED + retries + INTERVAL, host

    @contextmanager
    def staying(self, nameservers):
        """From before the block until well after it, every client is served by eu."""

        def changes():
            """The logged changes show a move that fell between two queries."""
            replicas = [self.fleet[tag] for tag in nameservers]
            return [
                c for r in replicas for a in APPS for c in r.system(f"hosts/{a.host}")["changes"]
            ]

        known = changes()
        with self.clients(APPS, nameservers) as clients:
            yield
            self.watch(clients, BY_PROBE + CACHED)
        for app in APPS:
            assert {q.outcome for q in clients.queries[app.host]} == {INGRESSES["eu"]}, app.host
            assert {v.outcome for v in clients.visits[app.host]} == {"eu"}, app.host
        assert [c for c in changes() if c not in known and c["after"] != ["eu"]] == []


def _since(moment, requests):
    return [request for request in requests if request.began > moment]


@pytest.fixture(scope="module")
def started_fleet(tmp_path_factory):
    require("traefik")
    with ExitStack() as stack:
        world = stack.enter_context(dns_world(tmp_path_factory.mktemp("world")))
        world.delegate(ZONE, {f"gslb-ns-{tag}-{ZONE}": [a] for tag, a in NAMESERVERS.items()})
        world.network.add(*INGRESSES.values(), *PODS.values())
        sites = {
            tag: stack.enter_context(Site(tmp_path_factory.mktemp(tag), tag, a, PODS[tag], APPS))
            for tag, a in INGRESSES.items()
        }
        with ThreadPoolExecutor() as pool:
            list(pool.map(Site.deploy, sites.values()))
        each = {
            tag: {
                "source": {"kubernetes": {"kubeconfig": str(sites[tag].kubeconfig)}},
                "listen": {"dns": f"{address}:53"},
                "nameserver": {"addresses": [address]},
                "env": {"POD_NAME": "first"},
            }
            for tag, address in NAMESERVERS.items()
        }
        fleet = Fleet(
            tmp_path_factory.mktemp("fleet"),
            tuple(sites),
            each=each,
            proxied=True,
            zones=[{"name": ZONE, "parent": "example.com"}],
            probes={"networks": ["203.0.113.0/24"]},
        )
        yield TraefikFleet(
            world, sites["eu"], stack.enter_context(fleet), stack.enter_context(Stalls())
        )


@pytest.fixture
def app_fleet(started_fleet):
    """With a new resolver, which has not learnt to shun a nameserver that died in another test."""
    started_fleet.resolver = started_fleet.world.unbound(settings=["use-caps-for-id: no"])
    try:
        started_fleet.fail_back()
        yield started_fleet
        started_fleet.fail_back()
    finally:
        started_fleet.resolver.stop()


def test_two_of_the_applications_have_a_404_at_their_root(app_fleet):
    roots = [get(INGRESSES["eu"], app.host, "/") for app in UNPROBED]
    assert roots == [(200, "eu"), (404, "no such page"), NO_ROUTE]


def test_clients_move_when_the_pods_fail(app_fleet):
    with app_fleet.failing_over(BY_REPORT):
        app_fleet.primary.stop_pod()
        app_fleet.primary.set_ready(False)


def test_clients_of_a_probed_host_move_when_the_ingress_fails(app_fleet):
    with app_fleet.failing_over(BY_PROBE, apps=PROBED):
        app_fleet.primary.traefik.kill()


def test_clients_move_when_gslbdns_dies_and_then_the_pods(app_fleet):
    with app_fleet.failing_over(BY_PROBE, nameservers=["us"]):
        app_fleet.fleet["eu"].kill()
        app_fleet.expect_contact("lost", at="us")
        # The pod stops last, so that no 502 gives the failure away before Traefik's own 404.
        app_fleet.primary.set_ready(False)
        app_fleet.primary.expect_no_routes()
        app_fleet.primary.stop_pod()


def test_clients_move_when_the_whole_cluster_fails(app_fleet):
    network = app_fleet.world.network
    with ExitStack() as outage, app_fleet.failing_over(BY_SILENCE, nameservers=["us"]):
        # As in a power cut, nothing is closed or refused.
        outage.enter_context(network.dropping(NAMESERVERS["eu"]))
        outage.enter_context(network.dropping(INGRESSES["eu"], ports="80, 443"))
        for link in app_fleet.fleet.proxies.values():
            link.freeze()
        app_fleet.fleet["eu"].kill()
        app_fleet.primary.traefik.kill()
        app_fleet.primary.stop_pod()
        app_fleet.primary.cluster.stop()


def test_clients_stay_when_only_gslbdns_dies(app_fleet):
    with app_fleet.staying(nameservers=["us"]):
        app_fleet.fleet["eu"].kill()
        app_fleet.expect_contact("lost", at="us")


def test_clients_stay_when_only_the_link_is_cut(app_fleet):
    with app_fleet.staying(nameservers=["eu", "us"]):
        app_fleet.fleet.cut("eu", "us")
        app_fleet.expect_contact("lost", at="us")
        app_fleet.expect_contact("lost", at="eu")
