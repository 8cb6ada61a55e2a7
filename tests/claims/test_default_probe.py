"""The config's `probes.default`, and the hosts that do not get it."""

import json
from pathlib import Path

import pytest

from gslbdns.claims import quota
from gslbdns.config.probe import ProbeSpec
from gslbdns.config.reader import parse_config
from gslbdns.config.schema import ProbesConfig
from gslbdns.model.fault import FaultError
from gslbdns.model.policy import Check
from tests.claims import ingresses
from tests.claims.policies import CA, RIGHT, WRONG_POLICIES
from tests.claims.world import ADDRESSES, HOST, ZONE, World, edited
from tests.lab.objects import K8GB, K8GB_OLD, application, gslb, key_of, rule, service

GSLB, INGRESS, *BACKEND = application("app", HOST, ADDRESSES)
DEFAULT = ProbesConfig(default=ProbeSpec(path="/up"))
CHECK = Check("HTTP", 80, "/up")
OPTED_IN = edited(INGRESS, "metadata.labels", {"gslb": "true"})
MADE_FOR_IT = gslb("app", metadata={"ownerReferences": [{"kind": "Ingress", "name": "app"}]})
TARGETS = [{"name": "dc", "addresses": ["198.51.100.1"]}]


def probed(*objects, probes=DEFAULT):
    return World(INGRESS, *BACKEND, *objects, probes=probes)


def annotated(obj, value):
    return edited(obj, "metadata.annotations", {"gslbdns.io/probe": value})


def configured(default):
    config = {"cluster": "eu", "zones": [{"name": ZONE}], "source": {"directory": "."}}
    text = json.dumps(config | {"probes": {"default": default}})
    return parse_config(text.encode(), Path("gslbdns.yaml")).probes


def ports(*listed):
    exposed = [{"port": port, "protocol": protocol} for protocol, port in listed]
    return service("app", addresses=ADDRESSES, ports=exposed)


@pytest.mark.parametrize(
    "objects",
    [
        [GSLB],
        [gslb("app", api_version=K8GB)],
        [gslb("app", api_version=K8GB_OLD, ingress={"rules": [rule(HOST, "app")]})],
        [OPTED_IN],
        [OPTED_IN, MADE_FOR_IT],
        [gslb("app", hosts=[HOST], targets=TARGETS)],
        [annotated(GSLB, "true")],
        [GSLB, annotated(INGRESS, "false")],
    ],
)
def test_a_host_with_no_probe_gets_the_default(objects):
    world = probed(*objects)
    assert (world.claim().policy.probe, world.claim().valid, world.faults) == (CHECK, True, "")


def test_it_follows_a_reload_and_outlasts_a_missing_ingress():
    world = World(GSLB, INGRESS)
    world.configure(probes=DEFAULT)
    world.delete(INGRESS)
    assert world.claim().policy.probe == CHECK
    world.configure(probes=configured({"path": "/up", "enabled": False}))
    assert world.claim().policy.probe is None


@pytest.mark.parametrize(
    ("objects", "probe"),
    [
        ([gslb("app", probe={"port": 81})], Check("HTTP", 81)),
        ([annotated(gslb("app", probe={}), "false")], Check("HTTP", 80)),
        ([gslb("app", probe={"enabled": False})], None),
        ([annotated(gslb("app", api_version=K8GB), "false")], None),
        ([annotated(OPTED_IN, "False")], None),
        ([annotated(OPTED_IN, "false"), MADE_FOR_IT], None),
    ],
)
def test_a_gslb_replaces_it_or_opts_out(objects, probe):
    world = probed(*objects)
    assert (world.claim().policy.probe, world.faults) == (probe, "")


@pytest.mark.parametrize("owner", [GSLB, OPTED_IN], ids=["Gslb", "Ingress"])
def test_a_wrong_annotation_is_reported_and_opts_out(owner):
    world = probed(annotated(owner, "never"))
    assert (world.claim().policy.probe, world.reasons(owner)) == (None, ["InvalidSpec"])
    assert "gslbdns.io/probe: 'never' is neither true nor false; write true or" in world.faults


@pytest.mark.parametrize("wrong", [gslb("app", probe={"port": 0}), gslb("app", prboe={})])
@pytest.mark.parametrize(
    ("earlier", "probe"),
    [
        ([], None),
        ([GSLB], CHECK),
        ([gslb("app", probe={"port": 81})], Check("HTTP", 81)),
        ([gslb("app", probe={"enabled": False})], None),
    ],
)
def test_it_does_not_take_the_place_of_a_wrong_probe(wrong, earlier, probe):
    world = probed(*earlier)
    world.apply(wrong)
    assert (world.claim().policy.probe, world.reasons(GSLB)) == (probe, ["InvalidSpec"])


@pytest.mark.parametrize(
    ("objects", "applies"),
    [
        ([ports(("TCP", 22), ("TCP", 80))], True),
        ([ports(("TCP", 5432))], False),
        ([ports(("UDP", 80))], False),
        ([ingresses.route("TCPRoute", []), ingresses.gateway(ingresses.listener("TCP", 80))], True),
        (
            [ingresses.route("TCPRoute", []), ingresses.gateway(ingresses.listener("TCP", 25))],
            False,
        ),
        ([ingresses.route("TCPRoute", [], parents=[{"name": "absent"}])], False),
        ([ingresses.route("TLSRoute"), ingresses.gateway(ingresses.listener("TLS", 443))], False),
        (
            [ingresses.route("UDPRoute", []), ingresses.gateway(ingresses.listener("UDP", 80))],
            False,
        ),
        ([ingresses.route(), ingresses.gateway(ingresses.listener("HTTPS", 443))], True),
        ([ingresses.virtual_service()], True),
        ([ingresses.virtual_service(), ingresses.istio_gateway(protocol="TCP", number=25)], False),
    ],
)
def test_below_http_it_needs_an_ingress_that_has_its_port(objects, applies):
    world = ingresses.behind(*objects, hosts=[HOST], targets=TARGETS)
    world.configure(probes=DEFAULT)
    assert world.claim().policy.probe == (CHECK if applies else None)


def test_a_default_that_finds_no_room_costs_a_gslb_nothing_of_its_own(monkeypatch):
    monkeypatch.setattr(quota, "CLUSTER_BYTES", 30_000)
    regions = [{"sites": ["eu"], "countries": ["DE"]}]
    owner = gslb("app", strategy={"type": "geoip", "regions": regions})
    first = application("first", f"first.{ZONE}", ADDRESSES)
    bulky = configured({"protocol": "HTTPS", "caBundle": CA * (20_000 // len(CA))})
    world = World(*first, probes=bulky)
    world.apply(owner, INGRESS, *BACKEND)
    claim = world.claim()
    assert (claim.policy.probe, len(claim.policy.regions), claim.valid) == (None, 1, True)
    assert world.reasons(owner) == ["DefaultProbeTooLarge"]
    assert key_of(owner) in world.delete(*first).gslbs
    assert world.claim().policy.probe.protocol == "HTTPS"


@pytest.mark.parametrize(
    ("probe", "policy"),
    [(obj["spec"]["probe"], policy) for obj, policy in RIGHT if "probe" in obj["spec"]],
)
def test_it_means_what_a_gslbs_probe_means(probe, policy):
    assert probed(GSLB, probes=configured(probe)).claim().policy == policy


@pytest.mark.parametrize(
    "probe",
    [obj["spec"]["probe"] for obj, place in WRONG_POLICIES if place.startswith("spec.probe")]
    + ["https://example.com/?token=hush", {"headers": "X-Key: hush"}, {"path": "up?token=hush"}],
)
def test_it_is_refused_in_the_same_words(probe):
    with pytest.raises(FaultError) as refusal:
        configured(probe)
    [fault], [own] = refusal.value.faults, World(gslb("app", probe=probe)).catalog.faults()
    assert str(fault).split("probes.default")[1] == str(own).split("spec.probe")[1]
    assert "hush" not in str(fault)
