"""Single reads and writes against kube-apiserver."""

import pytest
from msgspec.structs import replace

from gslbdns.kube.api import client as api
from gslbdns.kube.store import StoreError
from gslbdns.model.objects import Key
from tests.lab.ports import free_port
from tests.lab.widgets import config_map, config_maps, crd_of, may, store_for, widget, widgets

MAPS = config_maps("")


@pytest.fixture
async def store(cluster):
    opened = store_for(cluster.kubeconfig)
    yield opened
    await opened.close()


@pytest.fixture
def key(namespace):
    return Key("", "ConfigMap", namespace, "a")


def bare(key, data=None, **metadata):
    return {"metadata": {"name": key.name, "namespace": key.namespace, **metadata}, "data": data}


async def refusal(call):
    with pytest.raises(StoreError) as refused:
        await call
    return refused.value


async def test_an_object_is_created_once_and_deleted_any_number_of_times(store, key):
    assert await store.get(MAPS, key) is None
    created = await store.create(MAPS, bare(key, {"n": "1"}))
    assert await store.get(MAPS, key) == created
    assert await store.list(MAPS, key.namespace) == [created]
    again = await refusal(store.create(MAPS, bare(key)))
    assert again.status == 409
    assert str(again).startswith(f"ConfigMap {key.namespace}/a: cannot create: ")
    await store.delete(MAPS, key)
    await store.delete(MAPS, key)
    assert await store.get(MAPS, key) is None


async def test_apply_takes_its_own_fields_and_leaves_the_rest(cluster, store, key):
    cluster.client.apply(config_map("a", key.namespace, theirs="1", both="theirs"))
    await store.apply(MAPS, bare(key, {"both": "ours", "dropped": "1"}))
    await store.apply(MAPS, bare(key, {"other": "1"}), manager="second")
    applied = await store.apply(MAPS, bare(key, {"both": "ours"}))
    assert applied["data"] == {"theirs": "1", "both": "ours", "other": "1"}


async def test_any_text_survives_a_write(store, key):
    data = {"text": "é \U0001f600 \x7f \x85 \u2028 \ufeff \uffff \x01 \"'\\ / : #\n\t"}
    assert (await store.create(MAPS, bare(key, data)))["data"] == data
    await store.delete(MAPS, key)
    assert (await store.apply(MAPS, bare(key, data)))["data"] == data


async def test_an_old_version_or_a_recreated_object_is_not_overwritten(store, key):
    first = (await store.apply(MAPS, bare(key, {"n": "1"}, resourceVersion="1")))["metadata"]
    version, uid = first["resourceVersion"], first["uid"]
    await store.apply(MAPS, bare(key, {"n": "2"}, resourceVersion=version, uid=uid))
    assert (await refusal(store.apply(MAPS, bare(key, resourceVersion=version)))).status == 409
    await store.delete(MAPS, key, uid=uid)
    assert (await refusal(store.apply(MAPS, bare(key, uid=uid)))).status == 409
    replacement = await store.create(MAPS, bare(key, {"n": "3"}))
    assert (await refusal(store.apply(MAPS, bare(key, uid=uid)))).status == 409
    assert (await refusal(store.delete(MAPS, key, uid=uid))).status == 409
    assert await store.get(MAPS, key) == replacement


async def test_status_is_written_apart_and_never_creates(cluster, store):
    cluster.client.install_crds(crd_of(kind := widgets()))
    update = {"metadata": {"name": "a"}, "spec": {"size": 2}, "status": {"ok": True}}
    assert (await refusal(store.apply(kind, update, status=True))).status == 404
    cluster.client.apply(widget(kind, "a", size=1))
    written = await store.apply(kind, update, status=True)
    assert (written["spec"], written["status"]) == ({"size": 1}, {"ok": True})
    for precondition in {"uid": "another"}, {"resourceVersion": "1"}:
        outdated = {"metadata": {"name": "a"} | precondition, "status": {"ok": False}}
        assert (await refusal(store.apply(kind, outdated, status=True))).status == 409


async def test_a_status_field_can_be_replaced_whole_whoever_wrote_it(cluster, store):
    cluster.client.install_crds(crd_of(kind := widgets()))
    made = cluster.client.apply(widget(kind, "a"))

    def overwrite(uid=made["metadata"]["uid"], **status):
        return store.overwrite_status(
            kind, {"metadata": {"name": "a", "uid": uid}, "status": status}
        )

    assert (await refusal(overwrite("another", hosts={}))).status == 409
    assert (await overwrite(hosts={"ours": 1}))["status"] == {"hosts": {"ours": 1}}
    cluster.client.patch_status(made, {"hosts": {"theirs": 1}, "kept": True})
    assert (await refusal(overwrite("another", hosts={}))).status == 409
    assert (await overwrite(hosts={}))["status"] == {"hosts": {}, "kept": True}
    cluster.client.delete(made)
    assert (await refusal(overwrite(hosts={}))).status == 404


async def test_calls_follow_a_crd_as_it_appears_and_changes_version(cluster, store):
    kind = widgets()
    key = Key(kind.group, kind.name, "default", "a")
    assert await store.get(kind, key) is None
    await store.delete(kind, key)
    for call in store.list(kind), store.create(kind, bare(key)), store.apply(kind, bare(key)):
        error = await refusal(call)
        assert (error.status, str(error).rpartition("; ")[2]) == (404, "install its CRD")
    cluster.client.install_crds(crd_of(kind))
    assert (await store.create(kind, bare(key)))["apiVersion"] == f"{kind.group}/v1"
    cluster.client.install_crds(crd_of(kind, served="v2"))
    assert (await store.get(kind, key))["apiVersion"] == f"{kind.group}/v2"


@pytest.mark.parametrize("name", ["", ".", "..", "../configmaps", "a%2f"])
async def test_a_name_never_reaches_another_path(store, key, name):
    await store.create(MAPS, bare(key))
    assert (await refusal(store.delete(MAPS, replace(key, name=name)))).status == 422
    await store.delete(MAPS, replace(key, name="a?b#c"))
    assert await store.get(MAPS, key)


async def test_a_forbidden_write_names_the_rule_to_add(cluster, key):
    store = store_for(cluster.limited_user(key.namespace, [may("get", MAPS)]))
    error = await refusal(store.apply(MAPS, bare(key)))
    await store.close()
    assert error.status == 403
    assert str(error).endswith(
        'add the rule {apiGroups: [""], resources: [configmaps], verbs: [create, patch]} '
        f"to this account's Role in {key.namespace}"
    )


async def test_an_unreachable_server_is_not_a_missing_object(cluster, key):
    server = f"https://127.0.0.1:{free_port()}"
    store = store_for(cluster.write_kubeconfig(server=server))
    for call in store.get(MAPS, key), store.delete(MAPS, key), store.list(widgets()):
        error = await refusal(call)
        assert error.status == 0
        assert f"{server}: cannot be reached" in str(error)
    await store.close()


async def test_any_path_can_be_read_whole(cluster, store, namespace, monkeypatch):
    monkeypatch.setattr(api, "PAGE_SIZE", 2)
    for name in "abcde":
        cluster.client.apply(config_map(name, namespace))
    path, query = f"/api/v1/namespaces/{namespace}/configmaps", "metadata.name!=c"
    items = await store.items(path, {"fieldSelector": query})
    assert [item["metadata"]["name"] for item in items] == list("abde")
    assert (await store.request("/version"))["major"] == "1"
    assert (await refusal(store.request("/apis/metrics.k8s.io/v1beta1/nodes"))).status == 404
    assert "not a Kubernetes API's" in str(await refusal(store.request("/livez")))
