"""Real replicas that read a directory."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import dns.flags
import dns.rdatatype
import pytest

from tests.lab.replica import LOOPBACK, Fleet, Replica
from tests.multicluster import builders as b
from tests.multicluster.builders import FOO, FOO_SET

INTERNAL = {"listener": "clusterDns"}
PODS = [f"10.1.{n // 250}.{n % 250}" for n in range(600)]


@pytest.fixture(scope="module")
def replica(tmp_path_factory):
    replica = Replica(tmp_path_factory.mktemp("serving"), multicluster={"clusterLocal": True})
    replica.write("karmada", *b.karmada("10.96.0.9", member1=["10.1.0.1"]))
    replica.write(
        "big", b.service_import("big", type="Headless"), b.mcs_slice("us", *PODS, of="big")
    )
    replica.write("shadowed", b.service_import("own", "10.96.0.8"), b.service("own", "10.96.0.2"))
    replica.write("bad", b.service_import("bad", "10.96.0"))
    with replica:
        replica.expect(FOO, {"10.96.0.9"}, **INTERNAL)
        yield replica


def test_imports_are_never_served_on_the_delegated_listener(replica):
    assert replica.answer(FOO) == replica.answer(FOO_SET) == "REFUSED"
    assert replica.answer("cloud.example.com", "SOA", **INTERNAL) == "REFUSED"


def test_a_search_path_miss_is_denied_with_an_soa(replica):
    response = replica.ask("www.example.org.myspace.svc.cluster.local", **INTERNAL)
    (soa,) = response.authority
    assert (response.rcode(), soa.rdtype, soa.ttl) == (3, dns.rdatatype.SOA, 5)


def test_a_large_headless_answer_truncates_over_udp_and_is_whole_over_tcp(replica):
    name = "big.myspace.svc.clusterset.local"
    assert replica.ask(name, use_edns=0, payload=4096, **INTERNAL).flags & dns.flags.TC
    assert replica.answer(name, tcp=True, **INTERNAL) == set(PODS)
    assert len(replica.answer(name, "SRV", tcp=True, **INTERNAL)) == len(PODS)


def test_a_malformed_import_is_named_in_the_log_and_the_info(replica):
    (fault,) = replica.faults()
    assert "bad.json" in fault["place"]
    assert fault["problem"] in replica.log()


def test_metrics_count_imports_and_answers(replica):
    assert replica.metric("gslbdns_imports") == 3
    assert replica.metric("gslbdns_imports", producer="Karmada", type="ClusterSetIP") == 1
    assert replica.metric("gslbdns_imports_shadowed") == 1
    assert replica.metric("gslbdns_import_notices", reason="Shadowed") == 1
    assert replica.metric("gslbdns_import_endpoints") == len(PODS) + 1
    answered = {"listener": "cluster", "type": "A", "rcode": "NOERROR"}
    replica.wait_until(lambda: replica.metric("gslbdns_dns_queries_total", **answered))


@contextmanager
def application():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.hosts.append(self.headers["Host"])
            self.send_error(server.status)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.hosts = 404, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_lost_link_keeps_endpoints_and_a_dead_cluster_does_not(tmp_path):
    settings = {"multicluster": {"clusterLocal": True, "export": True}}
    fleet = Fleet(tmp_path, ("eu", "us"), proxied=True, probes={"allow": LOOPBACK}, **settings)
    eu, us = fleet
    with application() as app:
        ports = [b.port(app.server_port)]
        pods = b.local_slice("127.0.0.1", "127.0.0.2", ports=ports)
        eu.write("foo", b.service(ports=ports), pods, b.service_export())
        us.write("namespace", b.namespace())
        with fleet:
            us.expect(FOO, {"127.0.0.1", "127.0.0.2"}, **INTERNAL)
            assert app.hosts == []
            fleet.cut("eu", "us")
            us.expect(FOO, {"127.0.0.1"}, **INTERNAL)  # nothing listens at the other
            assert app.hosts[0].startswith(FOO_SET)
            app.status = 503
            us.expect(FOO, set(), **INTERNAL)
            fleet.mend("eu", "us")
            us.expect(FOO, {"127.0.0.1", "127.0.0.2"}, **INTERNAL)
