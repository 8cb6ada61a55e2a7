"""Finding the API server, and authenticating to it."""

import asyncio
import base64
import json
import shutil
import sys

import click
import pytest
import yaml
from click.testing import CliRunner

from gslbdns.cli.kube import kube_options, open_store
from gslbdns.config.schema import KubernetesConfig
from gslbdns.kube.api import login
from gslbdns.kube.api.store import KubernetesStore
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import FaultError
from gslbdns.model.objects import Kind
from tests.lab.kubepki import Authority
from tests.lab.processes import run
from tests.lab.waiting import async_wait_for
from tests.lab.widgets import store_for

REVIEW = Kind("authentication.k8s.io", "SelfSubjectReview", "selfsubjectreviews", ("v1",), False)
PLUGIN_API = "client.authentication.k8s.io/v1"
TWO_CONTEXTS = """\
current-context: eu
contexts:
- {name: eu, context: {cluster: eu, user: me, namespace: shop}}
- {name: us, context: {cluster: us, user: me}}
clusters:
- {name: eu, cluster: {server: "https://127.0.0.1:1/"}}
- {name: us, cluster: {server: "https://127.0.0.1:2"}}
users:
- {name: me, user: {token: hush}}
"""


@pytest.fixture(autouse=True)
def no_ambient_cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(login, "SERVICE_ACCOUNT", tmp_path / "account")
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT"):
        monkeypatch.delenv(name, raising=False)


async def who(store):
    return (await store.create(REVIEW, {}))["status"]["userInfo"]["username"].split(":")[-1]


async def who_once(kubeconfig):
    async with open_store(str(kubeconfig)) as store:
        return await who(store)


async def becomes(store, name):
    async def has_become():
        return await who(store) == name

    await async_wait_for(has_become, f"to be {name}", interval=0.2, ignore=StoreError)


def token_of(cluster, name):
    cluster.limited_user(name, [])
    return cluster.service_account_token(name)


def plugin(cluster, name, script):
    path = cluster.directory / name
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return cluster.write_kubeconfig({"exec": {"apiVersion": PLUGIN_API, "command": f"./{name}"}})


def credential(**status):
    return json.dumps({"apiVersion": PLUGIN_API, "kind": "ExecCredential", "status": status})


async def test_a_client_certificate_may_be_inline(cluster):
    pems = (base64.b64encode(path.read_bytes()).decode() for path in cluster.authority.issue("in"))
    user = dict(zip(("client-certificate-data", "client-key-data"), pems, strict=True))
    assert await who_once(cluster.write_kubeconfig(user)) == "in"


async def test_a_rotated_certificate_is_taken_up_and_a_broken_one_is_not(
    cluster, monkeypatch, caplog
):
    monkeypatch.setattr(login, "REREAD_SECONDS", 0)
    files = cluster.authority.issue("first")
    user = {"client-certificate": files[0].name, "client-key": files[1].name}
    async with open_store(str(cluster.write_kubeconfig(user))) as store:
        assert await who(store) == "first"
        certificate, key = cluster.authority.issue("second")
        shutil.copy(certificate, files[0])

        async def has_fault():
            assert await who(store) == "first"
            return "keeping the last" in caplog.text

        await async_wait_for(has_fault, interval=0.2)
        shutil.copy(key, files[1])
        await becomes(store, "second")


async def test_a_refused_token_is_read_again(cluster, tmp_path):
    (token := tmp_path / "token").write_text("expired\n")
    async with open_store(str(cluster.write_kubeconfig({"tokenFile": str(token)}))) as store:
        with pytest.raises(StoreError, match="credentials were refused") as refused:
            await who(store)
        assert refused.value.status == 401
        token.write_text(token_of(cluster, "fresh") + "\n")
        async with asyncio.timeout(login.REREAD_SECONDS - 10):
            await becomes(store, "fresh")


async def test_a_pod_follows_its_rotating_token(cluster, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(cluster.port))
    monkeypatch.setattr(login, "REREAD_SECONDS", 0)
    with pytest.raises(FaultError, match="automountServiceAccountToken"):
        KubernetesStore(KubernetesConfig())
    (account := login.SERVICE_ACCOUNT).mkdir()
    shutil.copy(cluster.ca_file, account / "ca.crt")
    (account / "namespace").write_text("dns")
    (account / "token").write_text(token_of(cluster, "before"))
    async with open_store(None) as store:
        assert (store.server, store.namespace, await who(store)) == (cluster.url, "dns", "before")
        (account / "token").write_text(token_of(cluster, "after"))
        await becomes(store, "after")


async def test_a_plugin_is_run_again_when_its_credential_expires(cluster, tmp_path):
    output, past = tmp_path / "output", "2001-01-01T00:00:00Z"
    output.write_text(credential(token=token_of(cluster, "brief"), expirationTimestamp=past))
    async with open_store(str(plugin(cluster, "login", f"cat '{output}'"))) as store:
        assert await who(store) == "brief"
        certificate, key = (path.read_text() for path in cluster.authority.issue("certified"))
        output.write_text(credential(clientCertificateData=certificate, clientKeyData=key))
        await becomes(store, "certified")


async def test_a_failing_plugin_is_quoted(cluster):
    with pytest.raises(StoreError, match=r"plugin '\./broken' failed: .*session expired"):
        await who_once(plugin(cluster, "broken", "echo session expired >&2; exit 1"))


async def test_a_server_under_another_ca_is_refused(cluster, tmp_path):
    kubeconfig, stranger = cluster.write_kubeconfig(), Authority(tmp_path).certificate
    kubeconfig.write_text(kubeconfig.read_text().replace(str(cluster.ca_file), str(stranger)))
    with pytest.raises(StoreError, match="certificate is not trusted"):
        await who_once(kubeconfig)


async def test_a_running_store_never_moves_to_another_cluster(tmp_path):
    (path := tmp_path / "config").write_text(TWO_CONTEXTS)
    found = login.find_login(KubernetesConfig(kubeconfig=str(path)))
    path.write_text(TWO_CONTEXTS.replace("current-context: eu", "current-context: us"))
    assert (await found.load())[0].host == "https://127.0.0.1:1"
    path.write_text(TWO_CONTEXTS.replace(":1/", ":3"))
    with pytest.raises(FaultError, match="the server has changed"):
        await found.load()


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        ([], "https://127.0.0.1:2 default"),
        (["--context", "eu"], "https://127.0.0.1:1 shop"),
        (["--kubeconfig", "both", "-n", "bank"], "https://127.0.0.1:1 bank"),
    ],
)
def test_options_and_files_are_ranked_as_by_kubectl(tmp_path, monkeypatch, arguments, printed):
    @click.command()
    @kube_options
    def where(kubeconfig, context, namespace):
        async def show():
            async with open_store(kubeconfig, context) as store:
                click.echo(f"{store.server} {namespace or store.namespace}")

        asyncio.run(show())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KUBECONFIG", "missing:empty:choice:both")
    (tmp_path / "empty").touch()
    (tmp_path / "choice").write_text("current-context: us")
    (tmp_path / "both").write_text(TWO_CONTEXTS, encoding="utf-8-sig", newline="\r\n")
    assert CliRunner().invoke(where, arguments, catch_exceptions=False).output.strip() == printed


@pytest.mark.parametrize(
    ("text", "context", "expected_text"),
    [
        (None, None, "No such file"),
        ("", None, "is empty"),
        ("users:\n- token: hush: x", None, "bad YAML at line 2"),
        ("[hush]", None, "wrong type"),
        (TWO_CONTEXTS, "asia", "no context 'asia'; choose one of eu, us"),
        (TWO_CONTEXTS.replace("current-context: eu", ""), None, "choose one of eu, us"),
        (TWO_CONTEXTS.replace("cluster: eu", "cluster: gone"), None, "name gone"),
        (TWO_CONTEXTS.replace("user: me", "user: gone"), None, "no user 'gone'"),
        (TWO_CONTEXTS.replace("https://", ""), None, "is not a URL"),
    ],
)
def test_a_bad_kubeconfig_is_explained_without_its_secrets(tmp_path, text, context, expected_text):
    path = tmp_path / "config"
    if text is not None:
        path.write_text(text)
    with pytest.raises(FaultError) as refused:
        store_for(path, context)
    assert refused.value.faults[0].place == str(path)
    assert expected_text in str(refused.value)
    assert "hush" not in str(refused.value).replace(str(path), "")


async def test_a_malformed_user_is_explained_without_its_secrets(tmp_path):
    document = yaml.safe_load(TWO_CONTEXTS) | {"users": [{"name": "me", "token": "hush"}]}
    (path := tmp_path / "config").write_text(yaml.safe_dump(document))
    with pytest.raises(FaultError, match="Expected key user") as refused:
        await who_once(path)
    assert "hush" not in str(refused.value)


def test_with_no_cluster_in_sight_the_ways_to_name_one_are_given():
    with pytest.raises(FaultError, match="name one, set KUBECONFIG, or run in a pod"):
        KubernetesStore(KubernetesConfig())


def test_the_kubernetes_package_is_not_loaded_until_a_store_is_made():
    code = "import sys, gslbdns.kube.api.store; print('kubernetes' in sys.modules)"
    assert run(sys.executable, "-c", code).stdout == "False\n"
