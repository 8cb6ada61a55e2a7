import random

import pytest

from gslbdns.documents.typed import MAX_MISTAKES
from tests.lab.corpus import corpus
from tests.lab.kubeclient import load_manifests
from tests.multicluster import builders as b
from tests.multicluster.builders import FOO, FOO_SET
from tests.multicluster.rig import Rig

PRODUCERS = {
    "Karmada": (b.karmada("10.96.0.9", member1=["10.1.0.1"]), {"10.96.0.9"}),
    "mcs-api": (b.mcs_api("10.96.0.9", member1=["10.1.0.1"]), {"10.96.0.9"}),
    "Submariner": (b.submariner(member1=["10.97.0.5", "!10.97.0.6"]), {"10.97.0.5"}),
}


@pytest.mark.parametrize("producer", PRODUCERS)
def test_each_producers_import_has_its_own_name_until_it_is_deleted(producer):
    objects, addresses = PRODUCERS[producer]
    rig = Rig(*objects)
    assert rig.answer(FOO) == rig.answer(FOO_SET) == addresses
    assert (rig.view.producer, rig.view.clusters, rig.reasons) == (producer, ("member1",), [])
    assert rig.answer(f"derived-{FOO_SET}") == "NXDOMAIN"
    rig.delete(objects[0])
    assert rig.answer(FOO) == rig.answer(FOO_SET) == "NXDOMAIN"


@pytest.mark.parametrize(
    "own",
    [
        b.service("derived-foo", "10.96.0.7"),
        b.service("derived-foo", "10.96.0.7", selector=None),
        b.service("derived-foo", "10.96.0.7", labels={"karmada.io/managed": "true"}),
    ],
)
def test_a_users_own_derived_service_is_nobodys_import(own):
    rig = Rig(own, b.local_slice("10.2.0.1", of="derived-foo"))
    assert rig.answer(FOO_SET) == "NXDOMAIN"
    rig.put(b.service_import())
    assert rig.answer(FOO_SET) == set()


def test_an_import_may_itself_be_called_derived():
    rig = Rig(b.service_import("derived-foo", "10.96.0.9"))
    assert (rig.answer(f"derived-{FOO}"), rig.answer(FOO)) == ({"10.96.0.9"}, "NXDOMAIN")


def test_karmadas_headless_import_has_slices_but_no_service():
    rig = Rig(b.service_import(type="Headless"), b.karmada_slice("eu-foo-1", "db-0=10.1.0.1"))
    assert rig.answer(f"db-0.eu-foo-1.{FOO_SET}") == {"10.1.0.1"}


def test_a_slice_of_ours_that_karmada_exported_again_is_not_imported():
    again = b.karmada_slice("us", "10.3.0.1")
    again["metadata"]["name"] = "imported-us-import-foo-0123456789"
    rig = Rig(b.service_import(type="Headless"), b.karmada_slice("eu", "10.1.0.1"), again)
    assert rig.answer(FOO_SET) == {"10.1.0.1"}


def test_the_imports_that_mcs_api_publishes_are_read():
    files = ("serviceimport.yaml", "serviceimport-with-vip.yaml")
    rig = Rig(*(obj for name in files for obj in load_manifests(corpus("mcs-api", name))))
    assert rig.answer("serve-with-vip.demo.svc.clusterset.local") == {"1.2.3.4"}
    assert rig.answer("serve.demo.svc.clusterset.local") == set()


@pytest.mark.parametrize(
    ("broken", "field"),
    [
        (b.service_import("bad", "10.0.0.256"), "spec.ips[0]"),
        (b.service_import("bad", "fe80::1%eth0"), "spec.ips[0]"),
        (b.service_import("bad", type="ClusterIP"), "spec.type"),
        (b.service_import("bad", ports=[b.port(70000)]), "spec.ports[0].port"),
        (b.service_import("bad", ports=[b.port(80, "a.b c")]), "spec.ports[0].name"),
        (b.service_import("bad") | {"spec": "text"}, "spec"),
        (b.service_import("x.foo", "10.0.0.1"), "metadata.name"),
        (b.service_import("bad", "10.0.0.1", ns="*"), "metadata.namespace"),
        (b.mcs_slice("eu", "nonsense", of="bad"), "endpoints[0].addresses[0]"),
        (b.policy("Both"), "spec.mode"),
        (b.policy("LocalFirst", service=["foo"]), "spec.service"),
    ],
)
def test_a_malformed_object_is_named_and_affects_no_other(broken, field):
    rig = Rig(b.service_import("foo", "10.96.0.9"))
    assert rig.put(broken).nodes == {}
    (fault,) = rig.services.inventory.faults()
    assert broken["metadata"]["name"] in fault.place
    assert fault.place.endswith(field)
    rig.delete(broken)
    assert rig.services.inventory.faults() == []


@pytest.mark.parametrize(("wrong", "shown"), [(3, 3), (150, MAX_MISTAKES + 1)])
def test_an_objects_mistakes_are_reported_together_up_to_a_limit(wrong, shown):
    rig = Rig(b.mcs_slice("eu", *["nonsense"] * wrong))
    assert len(rig.services.inventory.faults()) == shown


def test_an_import_that_turns_malformed_keeps_its_last_answer():
    rig = Rig(b.service_import("foo", "10.96.0.9"))
    rig.put(b.service_import("foo", "10.96.0."))
    assert rig.answer(FOO) == {"10.96.0.9"}


def test_one_changed_endpoint_touches_only_its_own_records():
    rig = Rig(*(b.service_import(f"s{n}", type="Headless") for n in range(50)), writes=True)
    rig.put(*(b.mcs_slice("eu", "10.1.0.1", "10.1.0.2", of=f"s{n}") for n in range(50)))
    update = rig.put(b.mcs_slice("eu", "10.1.0.1", "!10.1.0.2", of="s7"))
    assert [str(name) for name in update.plans] == ["myspace/s7"]
    assert len(update.nodes) == 6  # the service, its port and the pod, in both domains


@pytest.mark.parametrize("seed", range(40))
def test_any_order_of_changes_ends_as_a_fresh_start_would(seed):
    pool = [
        *(obj for objects, _ in PRODUCERS.values() for obj in objects),
        b.service_import(type="Headless"),
        b.endpoints(
            "plain", "10.4.0.1", labels={"kubernetes.io/service-name": "derived-ppj5bcoohq"}
        ),
        b.karmada_slice("member2", "10.2.0.1"),
        b.service("foo", "10.96.0.2"),
        b.service("foo", "None", labels=b.OVERRIDE),
        b.local_slice("10.2.0.1"),
        b.local_slice("!10.2.0.1"),
        b.service_export(),
        b.namespace(),
        *(b.policy(mode) for mode in ("LocalAndRemote", "RemoteOnly", "LocalFirst")),
        b.policy("RemoteOnly", name="all", ns="gslbdns", allNamespaces=True),
    ]
    settings = {"writes": True, "objects": bool(seed % 2), "export": bool(seed % 3)}
    chance, rig, present = random.Random(seed), Rig(**settings), {}
    for _ in range(60):
        obj = chance.choice(pool)
        key = obj["kind"], obj["metadata"]["name"]
        if chance.random() < 0.3:
            present.pop(key, None)
            rig.delete(obj)
        else:
            present[key] = obj
            rig.put(obj)
        fresh = Rig(*present.values(), **settings)
        assert (rig.nodes, rig.plans) == (fresh.nodes, fresh.plans)
        assert rig.services.views() == fresh.services.views()
