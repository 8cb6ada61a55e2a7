"""Plugins, proxies and the choice among credentials behave as they do for kubectl."""

import asyncio
import base64
import json
import os
from pathlib import Path

import psutil
import pytest
import yaml
from aiohttp import web
from aiohttp.test_utils import TestServer

from gslbdns.kube.api import exec_plugin
from gslbdns.kube.api.client import Api, ApiError, ApiRequest
from gslbdns.kube.api.login import KubeconfigLogin, proxy_for
from gslbdns.kube.api.resources import is_rbac_refusal
from gslbdns.model.fault import Fault, FaultError
from tests.lab.waiting import async_wait_for

VERSION = "client.authentication.k8s.io/v1"
HANG = "sleep 600 & echo $$ $! > pids.new; mv pids.new pids; wait"


@pytest.fixture(autouse=True)
def in_tmp_path_with_no_proxy(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


def login_as(user, server="https://127.0.0.1:1", **cluster):
    document = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": {"server": server, **cluster}}],
        "users": [{"name": "u", "user": user}],
    }
    (path := Path("config").absolute()).write_text(yaml.safe_dump(document))
    return KubeconfigLogin([path], None)


def running(script, **settings):
    return {"exec": {"apiVersion": VERSION, "command": "sh", "args": ["-c", script], **settings}}


def printing(**status):
    credential = {"apiVersion": VERSION, "kind": "ExecCredential", "status": status}
    return f"echo '{json.dumps(credential)}'"


async def token_of(login):
    return (await login.load())[0].api_key.get("BearerToken")


async def hung_processes():
    await async_wait_for(Path("pids").exists)
    return [psutil.Process(int(pid)) for pid in Path("pids").read_text().split()]


async def all_end(processes):
    def have_ended():
        return all(not p.is_running() or p.status() == psutil.STATUS_ZOMBIE for p in processes)

    await async_wait_for(have_ended, ignore=psutil.NoSuchProcess)


async def test_a_plugin_that_times_out_is_ended_with_its_children(monkeypatch):
    limits, timeout = [], asyncio.timeout
    monkeypatch.setattr(asyncio, "timeout", lambda s: limits.append(timeout(s)) or limits[-1])
    loading = asyncio.create_task(login_as(running(HANG)).load())
    processes = await hung_processes()
    await async_wait_for(lambda: limits)
    limits[0].reschedule(0)
    with pytest.raises(FaultError, match=f"did not finish in {exec_plugin.PLUGIN_SECONDS:g} s"):
        await loading
    await all_end(processes)


async def test_a_plugin_outlives_an_impatient_request_but_not_the_store():
    api = Api(login_as(running(HANG)))
    request = asyncio.create_task(api.request(ApiRequest("GET", "/")))
    processes = await hung_processes()
    request.cancel()
    await asyncio.wait([request])
    assert all(process.status() != psutil.STATUS_ZOMBIE for process in processes)
    await api.close()
    await all_end(processes)


async def test_requests_go_on_while_a_renewal_hangs():
    class Hanging(KubeconfigLogin):
        loads = 0

        async def load(self):
            self.loads += 1
            if self.loads > 1:
                await asyncio.Future()
            return (await super().load())[0], 0

    async def answer(request):
        return web.json_response({"answered": True})

    (app := web.Application()).router.add_get("/", answer)
    async with TestServer(app) as server, asyncio.timeout(60):
        login_as({}, str(server.make_url("")))
        api = Api(login := Hanging([Path("config")], None))

        async def is_answered_during_renewal():
            is_renewing = login.loads > 1
            assert await api.request(ApiRequest("GET", "/")) == {"answered": True}
            return is_renewing

        await async_wait_for(is_answered_during_renewal, interval=0.1)
        await api.close()


async def test_a_plugin_may_write_much_to_stderr_and_is_told_that_nobody_is_there():
    script = (
        f'head -c 1000000 /dev/zero >&2; echo "$KUBERNETES_EXEC_INFO" > $TO; {printing(token="t")}'
    )
    user = running(script, env=[{"name": "TO", "value": "told"}])
    assert await token_of(login_as(user)) == "Bearer t"
    assert json.loads(Path("told").read_text())["spec"] == {"interactive": False}


async def test_a_plugin_may_give_both_a_token_and_a_certificate():
    script = printing(token="t", clientCertificateData="C", clientKeyData="K")
    settings, _ = await login_as(running(script)).load()
    pems = [Path(file).read_text() for file in (settings.cert_file, settings.key_file)]
    assert (settings.api_key["BearerToken"], pems) == ("Bearer t", ["C", "K"])


@pytest.mark.parametrize(
    ("user", "expected_text"),
    [
        (running("echo hush"), "did not print an ExecCredential"),
        (running(printing(clientKeyData="hush")), "nor a certificate with its key"),
        (running(printing(token="hush"), apiVersion="v0"), "its entry asks for v0"),
        (running(printing(token="hush"), interactiveMode="Always"), "needs a terminal"),
        (running("", command="./absent"), "'./absent' failed: .*No such file"),
        ({"token": "hush", "as": "viewer"}, "impersonation"),
    ],
)
async def test_a_user_that_cannot_be_served_is_explained(user, expected_text):
    with pytest.raises(FaultError, match=expected_text) as refused:
        await login_as(user).load()
    assert "hush" not in str(refused.value)


async def test_a_token_file_comes_before_a_token_and_both_before_a_plugin():
    Path("token").write_text("filed")
    user = running(printing(token="printed")) | {"token": "inline"}
    assert await token_of(login_as(user)) == "Bearer inline"
    assert await token_of(login_as(user | {"tokenFile": "token"})) == "Bearer filed"
    pem = base64.b64encode(b"pem").decode()
    user = running("exit 1") | {"client-certificate-data": pem, "client-key-data": pem}
    assert await token_of(login_as(user)) is None


async def test_no_credential_is_sent_in_the_clear():
    assert await token_of(login_as({"token": "hush"}, "http://127.0.0.1:1")) is None


async def test_a_socks_proxy_is_refused_by_name():
    with pytest.raises(FaultError, match="not an HTTP one"):
        await login_as({}, **{"proxy-url": "socks5://127.0.0.1:2"}).load()


@pytest.mark.parametrize(
    ("host", "proxied"),
    [
        ("api.example.com", True),
        ("127.example.com", True),
        ("198.51.100.1", True),
        ("192.0.2.7:6443", False),
        ("[2001:db8::1]:6443", False),
        ("api.example.net:6443", False),
        ("one.example.org:6443", False),
        ("one.example.org:443", True),
        ("127.0.0.2", False),
    ],
)
async def test_no_proxy_takes_ranges_domains_and_ports(monkeypatch, host, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:2")
    monkeypatch.setenv("NO_PROXY", "192.0.2.0/24, 2001:db8::/32,.example.net,one.example.org:6443")
    settings, _ = await login_as({}, f"https://{host}").load()  # This connects to nothing.
    expected = "http://127.0.0.1:2" if proxied else None
    assert (proxy_for(f"https://{host}"), settings.proxy) == (expected, expected)


def test_an_admission_policy_that_says_cannot_is_not_taken_for_rbac():
    def refusal(message):
        return ApiError(Fault("server", message, ""), 403)

    assert is_rbac_refusal(refusal('User "u" cannot patch resource "leases" in API group ""'))
    assert not is_rbac_refusal(refusal("admission webhook denied it: you cannot use this class"))
