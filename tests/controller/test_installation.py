import json
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import Mock

import pytest
from msgspec import inspect
from msgspec.structs import replace

from gslbdns.claims.parsers import CATALOG_PARSERS
from gslbdns.config.controller import ControllerConfig, ResolversConfig
from gslbdns.config.probe import ProbeSpec
from gslbdns.config.reader import parse_config
from gslbdns.config.schema import FleetConfig, ProbesConfig, ZoneConfig
from gslbdns.controller.kinds import RESOLVER
from gslbdns.controller.plan import Removal
from gslbdns.controller.planners.drains import DrainPlanner
from gslbdns.controller.planners.external_dns import plan_delegations
from gslbdns.controller.planners.installation import PARSERS, InstallationPlanner
from gslbdns.controller.planners.replicas import ReplicaStates, info_body, info_digest, info_name
from gslbdns.controller.planners.resolvers import (
    DeclaredResolver,
    ResolverSpec,
    all_in_zones,
    refusals,
)
from gslbdns.controller.planners.workload import plan_workload
from gslbdns.controller.writing.backlog import Backlog
from gslbdns.kube.kinds import key_for
from gslbdns.kube.objects.parsing import parse_changes
from gslbdns.model.entries import Drain
from gslbdns.model.fault import Fault
from gslbdns.model.info import Info, PeerInfo, ReplicaInfo
from gslbdns.model.objects import Change, Key
from tests.controller.plane import CRDS
from tests.lab import objects
from tests.lab.kubeclient import load_manifests

ZONE = ZoneConfig("cloud.example.com", "example.com")
RUNS_AS = ResolversConfig("registry.example/gslbdns:1")
KEY = Key("clusterinformation.gslbdns.io", "ResolverInfo", "gslbdns", "a")


def config_of(cluster="eu", **fields):
    peers = {tag: "127.0.0.1:1" for tag in ("eu", "us") if tag != cluster}
    document = {
        "cluster": cluster,
        "zones": [{"name": ZONE.name, "parent": ZONE.parent}],
        "source": {"kubernetes": {}},
        "listen": {"fleet": "127.0.0.1:8443"},
        "fleet": {"credentials": "fleet", "peers": peers},
    }
    return replace(parse_config(json.dumps(document).encode(), Path("/config.yaml")), **fields)


def records(config, zone, addresses):
    return [
        (each["dnsName"], each["recordType"], *each["targets"])
        for plan in plan_delegations(config, [zone], addresses)
        for each in plan.body["spec"]["endpoints"]
    ]


def test_every_cluster_writes_the_same_ns_set_and_its_own_glue():
    eu, us = "gslb-ns-eu-cloud.example.com", "gslb-ns-us-cloud.example.com"
    assert records(config_of("eu"), ZONE, ["2001:db8::1", "192.0.2.2", "192.0.2.1"]) == [
        (ZONE.name, "NS", eu, us),
        (eu, "A", "192.0.2.1", "192.0.2.2"),
        (eu, "AAAA", "2001:db8::1"),
    ]
    assert records(config_of("us"), ZONE, ["192.0.2.3"]) == [
        (ZONE.name, "NS", eu, us),
        (us, "A", "192.0.2.3"),
    ]


def test_no_delegation_is_planned_without_a_parent_or_an_address():
    assert records(config_of(), ZONE, []) == []
    assert records(config_of(), replace(ZONE, parent=None), ["192.0.2.1"]) == []


def test_two_zones_with_one_object_name_are_both_delegated():
    zones = [ZoneConfig(name, "example.com") for name in ("a-b.example.com", "a.b.example.com")]
    [plan] = plan_delegations(config_of(), zones, ["192.0.2.1"])
    delegated = [e["dnsName"] for e in plan.body["spec"]["endpoints"] if e["recordType"] == "NS"]
    assert delegated == [zone.name for zone in zones]


def test_a_fixed_ns_set_gets_glue_only_inside_the_parent():
    fixed = {"ns1.example.com": ("192.0.2.1",), "ns2.example.org": ("192.0.2.2",)}
    assert records(config_of(), replace(ZONE, nameservers=fixed), []) == [
        (ZONE.name, "NS", "ns1.example.com", "ns2.example.org"),
        ("ns1.example.com", "A", "192.0.2.1"),
    ]


def parsed(key, obj):
    [change] = parse_changes([Change(key, obj)], CATALOG_PARSERS | PARSERS)
    return change


def declare(name, *zones, created="2030", **spec):
    metadata = {"uid": name, "creationTimestamp": f"{created}-01-01T00:00:00Z"}
    spec["zones"] = [{"name": zone} for zone in zones]
    return parsed(key_for(RESOLVER, "gslbdns", name), {"metadata": metadata, "spec": spec}).value


def test_no_name_gets_two_resolvers():
    declared = [
        declare("newer", "a.internal.example", created="2031"),
        declare("older", "internal.example"),
        declare("inside", "x.cloud.example.com"),
        declare("around", "example.com"),
        declare("default", "free.example"),
        declare("wrong", "no spaces.example"),
        declare("local", "svc.cluster.local"),
        declare("left", "left.example", installed=True),
    ]
    refused = refusals(config_of(controller=ControllerConfig(resolvers=RUNS_AS)), declared)
    assert {name: notice.reason for name, notice in refused.items()} == {
        "newer": "ZoneTaken",
        "inside": "ZoneTaken",
        "around": "ZoneTaken",
        "default": "NameTaken",
        "wrong": "InvalidSpec",
        "local": "InvalidSpec",
        "left": "NotInstalled",
    }


def test_declared_resolvers_are_off_by_default():
    assert refusals(config_of(), [declare("a", "a.example")])["a"].reason == "Disabled"


def test_a_gslb_is_a_declared_resolver_s_only_with_all_its_hosts():
    assert all_in_zones(["a.example"], ["x.a.example", "*.a.example"])
    assert not all_in_zones(["a.example"], ["x.a.example", "x.ba.example"])
    assert not all_in_zones(["a.example"], [])


@pytest.mark.parametrize(
    "spec",
    [{}, {"addresses": ["192.0.2.1"], "fleet": {"secretName": "s", "peers": {"us": ["[::1]:1"]}}}],
)
def test_a_declared_resolver_s_config_is_one_that_the_program_reads(spec):
    config_map = plan_workload(config_of(), RUNS_AS, declare("inner", "a.example", **spec))[0]
    config = parse_config(config_map.body["data"]["config.yaml"].encode(), Path("/config.yaml"))
    assert [zone.name for zone in config.zones] == ["a.example"]
    assert (config.controller.resolver, config.controller.declared) == ("inner", True)
    assert config.peers == (("us",) if spec else ())
    assert config.nameserver.services == (() if spec else ("gslbdns-resolver-inner",))


def test_a_declared_resolver_inherits_the_default_probe_and_the_time_to_lose_a_cluster():
    default = ProbeSpec("HTTPS", statuses=("200-399",), headers={"X-Key": "k"})
    fleet = FleetConfig("fleet", lost_after_seconds=1.5)
    installed = config_of(probes=ProbesConfig(default=default), fleet=fleet)
    resolver = declare("inner", "a.example", fleet={"secretName": "s"})
    text = plan_workload(installed, RUNS_AS, resolver)[0].body["data"]["config.yaml"]
    config = parse_config(text.encode(), Path("/config.yaml"))
    assert (config.probes.default, config.fleet.lost_after_seconds) == (default, 1.5)

    # An image that predates these keys would refuse them.
    plain = plan_workload(config_of(fleet=FleetConfig("fleet")), RUNS_AS, resolver)[0]
    settings = json.loads(plain.body["data"]["config.yaml"])
    assert {"default", "lostAfterSeconds"}.isdisjoint([*settings["probes"], *settings["fleet"]])


def info_of(silent=0.1, **fields):
    peer = PeerInfo("us", "heard", False, 1, True, (ReplicaInfo("b", True, False, silent, "us"),))
    info = Info(
        "eu", "My_Box.local", "b1", "1", "", True, True, False, False, 1, (), (), (peer,), ()
    )
    return replace(info, **fields)


def test_two_replicas_on_one_machine_have_their_own_valid_names():
    names = {info_name(info_of(boot=boot)) for boot in "ab"}
    assert len(names) == 2
    assert all(name.startswith("my-box-local-") for name in names)


def test_only_a_real_change_is_written_ahead_of_the_heartbeat():
    def digest_of(**fields):
        return info_digest(info_body(info_of(**fields), ControllerConfig(), False))

    assert digest_of(silent=0.4) == digest_of()
    assert digest_of(faults=(Fault("a", "b", "c"),)) != digest_of()


def heartbeat(version):
    body = info_body(info_of(), ControllerConfig(heartbeat_seconds=10), False)
    return body | {"metadata": {"uid": "u", "resourceVersion": version}}


def test_a_replica_is_dead_after_three_missed_heartbeats():
    replicas = ReplicaStates()
    replicas.accept(parsed(KEY, heartbeat("1")), 0)
    replicas.accept(parsed(KEY, heartbeat("2")), 10)
    replicas.accept(parsed(KEY, heartbeat("2")), 30)
    assert replicas.removals(40) == []
    [replica] = replicas.alive(40)
    assert [(peer.cluster, peer.heard) for peer in replica.info.peers] == [("us", True)]
    assert [(plan.key, plan.uid) for plan in replicas.removals(41)] == [(KEY, "u")]
    assert replicas.alive(41) == []


def test_a_running_resolver_keeps_its_gslbs_though_its_object_is_gone():
    planner = InstallationPlanner(Backlog().planner("test", (), ()), "gslbdns")
    running = heartbeat("1") | {"resolver": "inner"}
    running["info"]["zones"] = ["a.example"]
    planner.accept([parsed(KEY, running)], 0)
    planner.plan_resolvers(config_of(), (), (), 0)
    assert planner.declared == (DeclaredResolver("inner", ("a.example",), ready=True),)


def test_the_crd_has_the_fields_that_the_code_reads():
    def in_code(kind):
        if isinstance(kind, inspect.UnionType):
            return in_code(kind.types[0])
        if isinstance(kind, inspect.VarTupleType):
            return in_code(kind.item_type)
        is_struct = isinstance(kind, inspect.StructType)
        return {f.encode_name: in_code(f.type) for f in kind.fields} if is_struct else {}

    def in_crd(schema):
        return {
            name: in_crd(s) for name, s in schema.get("items", schema).get("properties", {}).items()
        }

    def part(file, name):
        [crd] = load_manifests(CRDS / file)
        return in_crd(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"])[name]

    spec = part("core.gslbdns.io_gslbresolvers.yaml", "spec")
    read = in_code(inspect.type_info(ResolverSpec))
    del read["zones"]["dnssec"]  # A declared resolver's pods mount no key file, so cannot sign.
    assert spec == read
    info = part("clusterinformation.gslbdns.io_resolverinfos.yaml", "info")
    assert info.keys() == set(Info.__struct_encode_fields__)


def test_an_api_outage_marks_no_replica_dead():
    replicas = ReplicaStates()
    replicas.accept(parsed(KEY, heartbeat("1")), 0)
    replicas.restart_timeouts(100)
    assert replicas.removals(120) == []


def drain_plans(now, state=None, uid="u", **spec):
    obj = objects.drain("d", metadata={"uid": "u"}, expires="2030-01-01T01:00:00+01:00", **spec)
    entry = Drain("eu", "gslbdns", "d", "us", uid=uid, epoch=3, state=state)
    unix_time = datetime(2030, 1, 1, tzinfo=UTC).timestamp() + now
    ledger = {entry.key: entry} if state else {}
    key = objects.key_of(obj)
    plans = Mock()
    planner = DrainPlanner(plans, emit=Mock())
    planner.accept([parsed(key, obj)])
    planner.plan("eu", ledger, {}, unix_time)
    return plans.set.call_args.args[1]


@pytest.mark.parametrize(
    ("now", "state", "shown"),
    [(-1, "active", "Active"), (-1, "lifted", "Lifted"), (0, "lifted", "Expired")],
)
def test_a_drain_shows_its_state(now, state, shown):
    [plan] = drain_plans(now, state, site="us")
    assert (plan.status["state"], plan.status["id"]) == (shown, "drain/eu/gslbdns/d@3")


def test_a_drain_does_not_show_the_state_of_an_earlier_drain_of_its_name():
    assert drain_plans(-1, "lifted", uid="earlier", site="us") == []


def test_a_drain_with_an_empty_list_of_lifts_is_no_lift():
    [plan] = drain_plans(0, "active", site="us", lift=[])
    assert plan.status["state"] == "Expired"


def test_a_lift_is_deleted_when_it_expires():
    assert drain_plans(-1, lift=["x"]) == []
    [plan] = drain_plans(0, lift=["x"])
    assert isinstance(plan, Removal)
    assert plan.uid == "u"
