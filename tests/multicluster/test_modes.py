import pytest

from gslbdns.multicluster.objects import Name
from tests.multicluster import builders as b
from tests.multicluster.builders import FOO, FOO_SET
from tests.multicluster.rig import Rig, conditions

HERE, VIP, POD_HERE, POD_THERE = "10.96.0.2", "10.96.0.9", "10.2.0.1", "10.1.0.1"
LOCAL = [b.service("foo", HERE, labels=b.OVERRIDE), b.local_slice(POD_HERE)]
UNREADY = b.local_slice(f"!{POD_HERE}")
REMOTE = b.karmada(VIP, member1=[POD_THERE])
BOTH = b.karmada(VIP, member1=[POD_THERE], member2=[POD_HERE])


def attached(rig, service="foo"):
    return sorted(
        member["addresses"][0]
        for body in rig.owned("EndpointSlice").values()
        if body["metadata"]["labels"]["kubernetes.io/service-name"] == service
        for member in body["endpoints"]
    )


def test_by_default_a_local_service_shadows_the_import():
    rig = Rig(*REMOTE, b.service("foo", HERE))
    assert (rig.answer(FOO), rig.answer(FOO_SET)) == ({HERE}, {VIP})
    assert (rig.view.shadowed, rig.reasons) == (True, ["Shadowed"])
    rig.delete(b.service("foo"))
    assert (rig.answer(FOO), rig.view.shadowed) == ({VIP}, False)


@pytest.mark.parametrize(
    ("mode", "while_ready", "while_down"),
    [
        ("LocalOnly", {HERE}, {HERE}),
        ("LocalAndRemote", {HERE, VIP}, {VIP}),
        ("RemoteOnly", {VIP}, {VIP}),
        ("LocalFirst", {HERE}, {VIP}),
    ],
)
def test_each_mode_by_dns(mode, while_ready, while_down):
    rig = Rig(*REMOTE, *LOCAL, b.policy(mode))
    assert rig.answer(FOO) == while_ready
    rig.put(UNREADY)
    assert rig.answer(FOO) == while_down


@pytest.mark.parametrize(
    ("mode", "while_ready", "while_down"),
    [
        ("LocalOnly", {POD_HERE}, "NXDOMAIN"),
        ("LocalAndRemote", {POD_HERE, POD_THERE}, {POD_THERE}),
        ("RemoteOnly", {POD_THERE}, {POD_THERE}),
        ("LocalFirst", {POD_HERE}, {POD_THERE}),
    ],
)
def test_each_mode_for_a_headless_service_whose_import_lags_behind(mode, while_ready, while_down):
    imported = [b.mcs_slice("member1", POD_THERE), b.mcs_slice("member2", POD_HERE, "10.2.0.99")]
    local = [b.service("foo", "None"), b.local_slice(POD_HERE)]
    rig = Rig(b.service_import(type="Headless"), *imported, *local, b.policy(mode))
    assert rig.answer(FOO) == while_ready
    rig.put(UNREADY)
    assert rig.answer(FOO) == while_down


def test_no_endpoint_is_counted_twice_where_the_import_holds_ours():
    assert Rig(*BOTH, *LOCAL, b.policy("LocalAndRemote")).answer(FOO) == {VIP}


def test_our_endpoints_are_known_by_address_where_the_producer_calls_us_otherwise():
    objects = b.submariner(member1=["10.97.0.5"], other=[HERE])
    assert Rig(*objects, *LOCAL, b.policy("RemoteOnly")).answer(FOO) == {"10.97.0.5"}


def test_a_remote_side_with_nothing_ready_gets_no_share():
    objects = b.karmada(VIP, member1=[f"!{POD_THERE}"])
    assert Rig(*objects, *LOCAL, b.policy("LocalAndRemote")).answer(FOO) == {HERE}


def test_remote_only_says_so_when_it_needs_a_second_service():
    rig = Rig(*BOTH, *LOCAL, b.policy("RemoteOnly"))
    assert rig.reasons == ["IncludesLocalEndpoints"]
    rig.put(b.karmada_slice("member1", POD_THERE, ports=[b.port(80)]))
    assert (rig.answer(FOO), rig.reasons) == ({POD_THERE}, [])


def test_a_condition_says_when_the_override_is_missing():
    rig = Rig(*REMOTE, b.service("foo", HERE), b.policy("RemoteOnly"), writes=True)
    status = rig.statuses("ImportPolicy")["policy"]
    assert conditions(status) == {"Ready": ("False", "OverrideMissing")}
    assert "kubectl label -n myspace service foo" in status["conditions"][0]["message"]
    rig.put(*LOCAL)
    assert conditions(rig.statuses("ImportPolicy")["policy"]) == {"Ready": ("True", "InEffect")}
    rig.services.set_override_state(Name("myspace", "foo"), False)
    rig.step()
    assert rig.reasons == ["OverrideMissing"]


def test_an_overridden_service_resolves_with_no_import_no_policy_and_no_cluster_local():
    assert Rig(*LOCAL, cluster_local=False).answer(FOO) == {HERE}


def test_a_service_that_karmada_claims_is_left_alone():
    claimed = b.service("foo", HERE, labels={"resourcetemplate.karmada.io/claimed-by": "foo"})
    rig = Rig(*REMOTE, claimed, b.policy("LocalAndRemote"), writes=True, objects=True)
    assert (rig.answer(FOO), rig.reasons, attached(rig)) == ({HERE}, ["ClaimedByKarmada"], [])


def test_an_external_name_keeps_its_name():
    alias = b.service("foo", type="ExternalName", externalName="db.example.org.")
    assert Rig(*REMOTE, alias, b.policy("RemoteOnly")).answer(FOO) == {"db.example.org."}


def test_the_narrowest_policy_wins_and_then_the_oldest():
    def made(year):
        return {"creationTimestamp": f"{year}-01-01T00:00:00Z"}

    ladder = [
        b.policy("LocalFirst", name="all", ns="gslbdns", allNamespaces=True),
        b.policy("RemoteOnly", name="namespace"),
        b.policy("LocalOnly", "foo", name="a-new", metadata=made(2025)),
        b.policy("LocalAndRemote", "foo", name="z-old", metadata=made(2020)),
    ]
    rig = Rig(*REMOTE, *LOCAL, writes=True)
    for each in ladder:
        rig.put(each)
        assert rig.view.mode == each["spec"]["mode"]
    assert conditions(rig.statuses("ImportPolicy")["a-new"]) == {"Ready": ("False", "Superseded")}


def test_a_tenant_cannot_set_the_clusters_policy():
    rig = Rig(*REMOTE, *LOCAL, b.policy("RemoteOnly", ns="other", allNamespaces=True), writes=True)
    assert rig.answer(FOO) == {HERE}
    assert conditions(rig.statuses("ImportPolicy")["policy"])["Ready"][1] == "WrongNamespace"


def test_without_the_switch_no_object_is_planned():
    rig = Rig(*REMOTE, *LOCAL, b.policy("LocalAndRemote"), writes=True)
    assert rig.owned("Service") == rig.owned("EndpointSlice") == {}


@pytest.mark.parametrize(
    ("mode", "while_ready", "while_down"),
    [
        ("LocalOnly", [], []),
        ("LocalAndRemote", [POD_THERE], [POD_THERE]),
        ("RemoteOnly", [], []),
        ("LocalFirst", [], [POD_THERE]),
    ],
)
def test_each_mode_in_objects(mode, while_ready, while_down):
    rig = Rig(*BOTH, *LOCAL, b.policy(mode), writes=True, objects=True)
    assert attached(rig) == while_ready
    rig.put(UNREADY)
    assert attached(rig) == while_down
    assert "foo" not in rig.owned("Service")


def test_ports_are_matched_by_name_and_a_mismatch_is_reported():
    local = b.service("foo", HERE, ports=[b.port(81), b.port(90, "admin")])
    ports = [b.port(9000, "metrics"), b.port(8080)]
    objects = [*REMOTE, b.karmada_slice("member1", POD_THERE, ports=ports), local]
    rig = Rig(*objects, b.policy("LocalAndRemote"), writes=True, objects=True)
    assert [body["ports"] for body in rig.owned("EndpointSlice").values()] == [[b.port(8080)]]
    assert rig.reasons == ["PortMismatch"]
    assert "admin 90/TCP" in rig.view.notices[0].message


def test_dns_does_not_send_clients_to_an_import_that_has_none_of_their_ports():
    local = b.service("foo", HERE, labels=b.OVERRIDE, ports=[b.port(81)])
    rig = Rig(*REMOTE, local, b.policy("RemoteOnly"))
    assert (rig.answer(FOO), rig.reasons) == ({HERE}, ["PortMismatch"])


def test_nothing_is_attached_to_a_service_that_karmada_would_export_with_it():
    objects = [*BOTH, b.service("foo", HERE), b.service_export(), b.policy("LocalAndRemote")]
    rig = Rig(*objects, writes=True, objects=True)
    assert (attached(rig), rig.reasons) == ([], ["WouldExportAgain", "OverrideMissing"])


def test_no_empty_service_hides_an_import_that_has_only_an_address():
    rig = Rig(b.service_import("foo", VIP), writes=True, objects=True)
    assert (rig.owned("Service"), rig.answer(FOO)) == ({}, {VIP})
