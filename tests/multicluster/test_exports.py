import pytest
from msgspec.structs import replace

from gslbdns.health.liveness import MAX_RUNNING, TCP_ONLY_SECONDS
from gslbdns.model.keys import ExportKey
from gslbdns.model.probe import Outcome
from gslbdns.multicluster import exporting
from gslbdns.multicluster.metrics import ImportsCollector
from gslbdns.multicluster.objects import Name
from gslbdns.multicluster.unheard import FIRST_RESULT_SECONDS
from tests.lab.objects import load_balancer
from tests.multicluster import builders as b
from tests.multicluster.builders import FOO, FOO_SET
from tests.multicluster.rig import Rig, conditions

NAME, KEY = Name("myspace", "foo"), ExportKey("myspace", "foo")


def exporter(cluster, *pods, year=2020, network="Flat", export_spec=None, **spec):
    ports = spec.get("ports", [b.port()])
    export_spec = b.service_export(created=f"{year}-01-01T00:00:00Z", **(export_spec or {}))
    objects = [b.namespace(), b.service(**spec), b.local_slice(*pods, ports=ports), export_spec]
    return Rig(*objects, cluster=cluster, export=True, network=network, writes=True)


def importer(*exporters, rig=None):
    rig = rig or Rig(b.namespace(), export=True)
    for each in exporters:
        rig.fleet_exports.set_contact(each.config.cluster, "heard", 0)
        rig.fleet_exports.set_all_exports(each.config.cluster, {NAME: each.published[KEY]})
    rig.step()
    return rig


def export_conditions(rig):
    return conditions(rig.statuses("ServiceExport")["foo"])


def test_ready_pods_of_every_exporter_are_imported_only_where_the_namespace_exists():
    rig = importer(exporter("eu", "10.1.0.1", "!10.1.0.2"), exporter("us", "10.3.0.1"))
    assert rig.answer(FOO) == {"10.1.0.1", "10.3.0.1"}
    rig.delete(b.namespace())
    assert rig.answer(FOO) == "NXDOMAIN"


def test_nothing_is_exported_without_the_switch():
    assert Rig(b.service(), b.service_export()).published == {}


@pytest.mark.parametrize(
    "manager", ["import.gslbdns.io", "endpointslice-dispatch-controller.karmada.io"]
)
def test_an_imported_slice_is_never_exported_again(manager):
    rig = exporter("eu", "10.1.0.1")
    labels = {
        "kubernetes.io/service-name": "foo",
        "endpointslice.kubernetes.io/managed-by": manager,
    }
    rig.put(b.endpoints("import-foo-1", "10.3.0.1", labels=labels))
    assert importer(rig).answer(FOO) == {"10.1.0.1"}


def test_a_load_balancer_stands_for_the_pods_while_any_is_ready():
    status = load_balancer(["192.0.2.1"], ["lb.example.org"])
    eu = exporter("eu", "10.1.0.1", network="LoadBalancer", status=status)
    eu.services.resolved("lb.example.org", ("192.0.2.2",))
    eu.step()
    assert importer(eu).answer(FOO) == {"192.0.2.1", "192.0.2.2"}
    eu.put(b.local_slice("!10.1.0.1"))
    assert importer(eu).answer(FOO) == set()


def test_a_restarted_exporter_keeps_its_load_balancers_addresses_until_the_name_is_denied():
    status = load_balancer(hostnames=["lb.example.org"])
    before, after = (
        exporter("eu", "10.1.0.1", network="LoadBalancer", status=status) for _ in "12"
    )
    before.services.resolved("lb.example.org", ("192.0.2.2",))
    before.step()
    assert export_conditions(after)["Ready"] == ("False", "Pending")
    rig = importer(after, rig=importer(before))
    assert rig.answer(FOO) == {"192.0.2.2"}
    after.services.resolved("lb.example.org", ())
    after.step()
    assert importer(after, rig=rig).answer(FOO) == set()


def test_a_hostname_that_returns_is_not_exported_with_its_old_addresses():
    status = load_balancer(hostnames=["lb.example.org"])
    eu = exporter("eu", "10.1.0.1", network="LoadBalancer", status=status)
    eu.services.resolved("lb.example.org", ("192.0.2.2",))
    eu.step()
    eu.delete(b.service())
    eu.put(b.service(status=status))
    assert importer(eu).answer(FOO) == set()
    eu.services.resolved("lb.example.org", ("192.0.2.3",))
    eu.step()
    assert importer(eu).answer(FOO) == {"192.0.2.3"}


def test_a_headless_service_needs_a_flat_network():
    rig = exporter("eu", "10.1.0.1", network="LoadBalancer", ip="None")
    assert (rig.published, export_conditions(rig)["Valid"]) == ({}, ("False", "InvalidServiceType"))


def test_endpoints_past_the_limit_are_not_exported(monkeypatch):
    monkeypatch.setattr(exporting, "MAX_ENDPOINTS", 2)
    rig = exporter("eu", "10.1.0.1", "10.1.0.2", "10.1.0.3")
    assert importer(rig).answer(FOO) == {"10.1.0.1", "10.1.0.2"}
    assert export_conditions(rig)["Ready"] == ("False", "Failed")


@pytest.mark.parametrize(
    ("difference", "reason"),
    [
        ({}, "NoConflicts"),
        ({"ip": "None"}, "TypeConflict"),
        ({"ports": [b.port(81)]}, "PortConflict"),
        ({"sessionAffinity": "ClientIP"}, "SessionAffinityConflict"),
        ({"internalTrafficPolicy": "Local"}, "InternalTrafficPolicyConflict"),
        ({"trafficDistribution": "PreferClose"}, "TrafficDistributionConflict"),
        ({"ipFamilies": ["IPv6"]}, "IPFamilyConflict"),
        ({"export_spec": {"exportedLabels": {"a": "b"}}}, "LabelsConflict"),
        ({"export_spec": {"exportedAnnotations": {"a": "b"}}}, "AnnotationsConflict"),
    ],
)
def test_the_oldest_export_wins_and_both_show_the_conflict(difference, reason):
    old, new = exporter("us", "10.3.0.1"), exporter("eu", "10.1.0.1", year=2024, **difference)
    alone = old.owned("ServiceImport")
    for rig in (importer(new, rig=old), importer(old, rig=new)):
        assert export_conditions(rig)["Conflict"] == (str(bool(difference)), reason)
        assert rig.owned("ServiceImport") == alone


def test_each_reason_of_a_conflict_is_counted_by_itself():
    differing = exporter("eu", "10.1.0.1", year=2024, ip="None", ports=[b.port(81)])
    rig = importer(exporter("us", "10.3.0.1"), differing)
    assert rig.reasons == ["TypeConflict,PortConflict"]
    metrics = {each.name: each.samples for each in ImportsCollector(rig.services).collect()}
    counted = {each.labels["reason"]: each.value for each in metrics["gslbdns_import_notices"]}
    assert counted == {"TypeConflict": 1, "PortConflict": 1}


def test_a_port_leads_only_to_the_clusters_that_expose_it():
    rig = importer(
        exporter("eu", "a=10.1.0.1", ip="None"),
        exporter("us", "a=10.3.0.1", ip="None", year=2024, ports=[b.port(81), b.port(9, "extra")]),
    )
    assert rig.answer(f"_http._tcp.{FOO_SET}", "SRV") == {f"0 100 80 a.eu.{FOO_SET}."}
    assert rig.answer(f"_extra._tcp.{FOO_SET}", "SRV") == {f"0 100 9 a.us.{FOO_SET}."}


def test_pods_on_other_ports_than_their_service_are_reported_where_nothing_translates():
    eu = exporter("eu")
    eu.put(b.local_slice("10.1.0.1", ports=[b.port(8080)]))
    rig = importer(eu)
    assert rig.reasons == ["PortsNotTranslated"]
    assert rig.answer(FOO, "SRV") == {f"0 100 8080 {FOO}."}


def test_an_unheard_peer_makes_unknown_imports_fail_but_never_a_search_path():
    rig = importer(exporter("eu", "10.1.0.1"))
    rig.fleet_exports.set_contact("us", "unknown", 0)
    rig.step()
    unknown = ("bar.myspace.svc.clusterset.local", "bar.other.svc.clusterset.local")
    assert [rig.answer(name) for name in unknown] == ["SERVFAIL", "SERVFAIL"]
    assert rig.answer(f"_http._tcp.{unknown[0]}", "SRV") == "SERVFAIL"
    assert (rig.answer("bar.myspace.svc.cluster.local"), rig.answer(FOO_SET)) == (
        "NXDOMAIN",
        {"10.1.0.1"},
    )
    rig.fleet_exports.set_all_exports("us", {})
    rig.step()
    assert [rig.answer(name) for name in unknown] == ["NXDOMAIN", "NXDOMAIN"]


def losing(eu, *contacts):
    rig = importer(eu)
    for contact in contacts:
        rig.fleet_exports.set_contact("eu", contact, 0)
        rig.step()
    return rig


def report(rig, *passing):
    """Finish the running probes, advance one second, and return the answer."""
    passed, refused = Outcome(True, "connected"), Outcome(False, "refused", cause="Refused")
    for probe in rig.probes:
        rig.fleet_exports.record(probe, passed if probe.address in passing else refused, rig.now)
    rig.now += 1
    rig.step()
    return rig.answer(FOO)


def test_a_lost_cluster_keeps_the_endpoints_that_answer_and_only_while_they_do():
    both = {"10.1.0.1", "10.1.0.2"}
    rig = losing(exporter("eu", *both), "silent")
    assert {(p.host, p.check.protocol, p.check.port) for p in rig.probes} == {(FOO_SET, "HTTP", 80)}
    assert report(rig, "10.1.0.1") == both
    rig.fleet_exports.set_contact("eu", "lost", 4)
    assert report(rig, "10.1.0.1") == {"10.1.0.1"}
    assert report(rig) == {"10.1.0.1"}
    assert report(rig) == set()
    rig.fleet_exports.set_contact("eu", "heard", 20)
    rig.step()
    assert (rig.answer(FOO), rig.probes) == (both, set())


def test_a_probe_that_never_reports_holds_its_endpoint_only_briefly():
    rig = losing(exporter("eu", "10.1.0.1"), "lost")
    assert rig.answer(FOO) == {"10.1.0.1"}
    rig.now = FIRST_RESULT_SECONDS
    rig.step()
    assert rig.answer(FOO) == set()
    assert report(rig, "10.1.0.1") == {"10.1.0.1"}


def test_bare_tcp_holds_endpoints_for_a_bounded_time():
    rig = losing(exporter("eu", "10.1.0.1", ports=[b.port(5432, "sql")]), "lost")
    assert report(rig, "10.1.0.1") == {"10.1.0.1"}
    rig.now = TCP_ONLY_SECONDS - 1
    assert report(rig, "10.1.0.1") == report(rig, "10.1.0.1") == {"10.1.0.1"}
    report(rig, "10.1.0.1")
    assert report(rig, "10.1.0.1") == set()


@pytest.mark.parametrize(
    ("address", "port"), [("10.1.0.1", b.port(53, "dns", "UDP")), ("169.254.0.1", b.port())]
)
def test_what_cannot_or_may_not_be_probed_is_dropped(address, port):
    rig = losing(exporter("eu", address, ports=[port]), "lost")
    assert (rig.probes, rig.answer(FOO)) == (set(), set())


def test_in_a_large_cluster_the_endpoints_not_yet_tried_follow_those_that_were():
    pods = [f"10.1.{n // 200}.{n % 200}" for n in range(2000)]
    rig = losing(exporter("eu", *pods), "lost")
    rig.now = FIRST_RESULT_SECONDS
    dead = min(probe.address for probe in rig.probes)
    living = set(pods) - {dead}
    assert report(rig, *living) == living
    assert 0 < len(rig.probes) <= MAX_RUNNING
    assert len(report(rig)) > 1000
    assert [report(rig) for _ in range(3)][-1] == set()


def test_endpoints_that_hang_hold_up_no_others():
    pods = {f"10.1.0.{n}" for n in range(150)}
    rig = losing(exporter("eu", *pods), "silent")
    rig.now = 0.1
    rig.step()
    assert {probe.address for probe in rig.probes} == pods


def test_probes_follow_the_exports_of_a_cluster_that_is_not_heard():
    rig = losing(exporter("eu", "10.1.0.1", "10.1.0.2"), "lost")
    rig.fleet_exports.set_export("eu", NAME, exporter("eu", "10.1.0.2", "10.1.0.3").published[KEY])
    rig.step()
    assert {probe.address for probe in rig.probes} == {"10.1.0.2", "10.1.0.3"}
    assert report(rig, "10.1.0.3") == {"10.1.0.3"}
    rig.fleet_exports.set_export("eu", NAME, None)
    rig.step()
    assert (rig.probes, rig.fleet_exports.is_probing) == (set(), False)


def test_a_removed_peer_takes_its_exports_along():
    rig = losing(exporter("eu", "10.1.0.1"), "lost")
    rig.fleet_exports.forget("eu")
    rig.step()
    assert (rig.answer(FOO), rig.probes) == ("NXDOMAIN", set())


def test_turning_the_switch_off_withdraws_the_exports():
    rig = exporter("eu", "10.1.0.1")
    off = replace(rig.config.multicluster, export=False)
    rig.services.configure(replace(rig.config, multicluster=off))
    rig.step()
    assert (rig.published, rig.plans) == ({KEY: None}, {})
