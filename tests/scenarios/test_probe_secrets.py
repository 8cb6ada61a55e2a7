"""Mounted headers and CA bundles reach the sites that a HostPolicy allows, and nothing else."""

import asyncio
import json

import pytest

from gslbdns.health.probes import secrets
from gslbdns.model.policy import Check
from tests.cli.running import cli, unpack
from tests.fleet.certificates import issue, mount
from tests.health.probes.sites import HOST, OK, Site
from tests.lab import objects
from tests.lab.replica import LOOPBACK, Fleet
from tests.steering.rig import Rig

TOKEN = "s3cr3t-t0ken"


async def test_the_values_are_sent_to_the_site_and_are_in_no_report(tmp_path):
    mounted, root = tmp_path / "mounted", issue("root", ca=True)
    mounted.mkdir()
    mount(tmp_path, issue("site", root, names=[HOST]), [root])
    (mounted / "corp.crt").write_text((tmp_path / "ca.crt").read_text())
    (mounted / "token").write_bytes(f"\ufeff# Ours\r\nAuthorization: {TOKEN}\r\n".encode())
    probes = {"allow": LOOPBACK, "secretsDirectory": str(mounted)}
    fleet = Fleet(tmp_path, ("eu", "us"), probes=probes, stateDirectory="state")
    eu, us = fleet

    def scenario(site):
        probe = {"protocol": "HTTPS", "port": site.port, "intervalSeconds": 0.5}
        probe |= {"headersFrom": "token", "caBundleFrom": "corp.crt"}
        eu.write("app", *objects.application("app", HOST, ["127.0.0.1"], probe=probe))
        with fleet:
            assert "ProbeSecretForbidden" in cli("explain", HOST, "--server", eu.url).out
            assert site.requests == []
            grant = {
                "hosts": [HOST],
                "namespaces": ["default"],
                "probeSecrets": ["token", "corp.crt"],
            }
            eu.write("policy", objects.host_policy("app", **grant))
            us.wait_until(
                lambda: "from us: pass, HTTP 200" in json.dumps(us.system(f"hosts/{HOST}"))
            )
            cli("supportbundle", "--server", us.url, "-f", tmp_path / "bundle.tgz")
            (mounted / "token").unlink()
            us.wait_until(lambda: "names the file token" in str(us.faults()))
            us.wait_until(lambda: "from us: abstains" in json.dumps(us.system(f"hosts/{HOST}")))
            assert us.answer(HOST) == {"127.0.0.1"}

    async with Site(OK, credentials=tmp_path) as site:
        await asyncio.to_thread(scenario, site)
    assert f"Authorization: {TOKEN}\r\n".encode() in site.requests[0]
    saved = [(replica.folder / "state/state.json").read_text() for replica in fleet]
    assert all('"headersFrom":"token"' in each for each in saved)
    for text in (*saved, eu.log(), us.log(), *unpack(tmp_path / "bundle.tgz").values()):
        assert TOKEN not in text
        assert "BEGIN CERTIFICATE" not in text


def test_a_site_whose_own_cluster_grants_nothing_is_not_sent_the_winners_secret():
    rig = Rig(probe={"headersFrom": "token"})
    grant = {"hosts": [HOST], "namespaces": ["default"], "probeSecrets": ["token"]}
    rig.apply("eu", objects.host_policy("app", **grant))
    rig.fleet.run(3)
    assert {probe.address for _, probe in rig.fleet.tried} == {"192.0.2.1", "2001:db8::1"}
    assert "ProbeSecretForbidden" in rig.reasons()


def test_a_site_whose_own_gslb_names_no_secret_yet_is_still_probed():
    grant = {"hosts": [HOST], "namespaces": ["default"], "probeSecrets": ["token"]}
    each = {"eu": {"probe": {"headersFrom": "token"}}}
    rig = Rig(probe={}, each=each, more=[objects.host_policy("app", **grant)])
    rig.fleet.status["192.0.2.2"] = 503
    rig.fleet.run(25)
    assert rig.says() == "ap eu"


@pytest.mark.parametrize("text", [TOKEN, f"Bad {TOKEN}: x", f"A: {TOKEN}\x7f", "", "Connection: x"])
async def test_a_file_with_a_mistake_keeps_the_last_value_and_is_not_quoted(
    tmp_path, monkeypatch, text
):
    monkeypatch.setattr(secrets, "REREAD_SECONDS", 0)
    reader, check = secrets.ProbeSecrets(str(tmp_path)), Check("HTTP", 80, headers_from="token")
    for content in ("A: good", text):
        (tmp_path / "token").write_text(content)
        assert (await reader.filled_in(check)).headers == (("A", "good"),)
    [fault] = reader.faults()
    assert TOKEN not in str(fault)


async def test_a_name_from_a_peer_cannot_leave_the_directory(tmp_path):
    (tmp_path / "outside").write_text("A: b")
    (tmp_path / "in").mkdir()
    reader = secrets.ProbeSecrets(str(tmp_path / "in"))
    assert await reader.filled_in(Check("HTTP", 80, headers_from="../outside")) is None
