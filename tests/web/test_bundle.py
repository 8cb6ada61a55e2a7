"""The support bundle: what is in it, what never is, and who gets it."""

import http.client
import json
import stat
import subprocess

import msgspec
import pytest

from gslbdns.claims.spec import GslbSpec
from gslbdns.documents.typed import convert
from gslbdns.model.fault import FaultError
from gslbdns.web.bundle.redaction import clean_object, clean_text, clean_value
from tests.cli.running import EU, ROUND_ROBIN, SHOP, cli, put, unpack
from tests.lab import objects
from tests.lab.replica import GSLBDNS, SYSTEM, ZONE, Fleet

SECRET = "hunter2"
PROBE = {
    "path": f"/health?key={SECRET}-path",
    "headers": {"X-Key": f"{SECRET}-header"},
    "bodyContains": f"{SECRET}-body",
}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    fleet = Fleet(tmp_path_factory.mktemp("pair"), ("eu", "us"), probes={"default": PROBE})
    eu = fleet["eu"]
    annotations = {
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps({"spec": {"probe": PROBE}}),
        "nginx.ingress.kubernetes.io/configuration-snippet": f"proxy_set_header K {SECRET};",
        "k8gb.io/exposed-ip-addresses": EU,
    }
    put(eu, "shop", ROUND_ROBIN, probe=PROBE, metadata={"annotations": annotations})
    put(fleet["us"], "theirs", ROUND_ROBIN, probe=PROBE)
    put(eu, "flat", ROUND_ROBIN, probe={"headers": f"X-Key: {SECRET}-quoted"})
    put(eu, "spaced", ROUND_ROBIN, probe={"path": f"/a b?{SECRET}", "X-Key": SECRET})
    eu.write("acme", objects.dns_endpoint("acme", (f"_acme.{ZONE}", "TXT", f"{SECRET}-txt")))
    with fleet:
        eu.wait_until(lambda: eu.http(f"{SYSTEM}/hosts/theirs.{ZONE}")[0] == 200)
        eu.wait_until(lambda: "spec.probe.headers" in eu.log())
        yield fleet


def test_it_holds_the_state_and_no_secret(pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cli("supportbundle", "--server", pair["eu"].url)
    [path] = tmp_path.glob("gslbdns-*.tar.gz")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    files = unpack(path)
    documents = {name: json.loads(text) for name, text in files.items() if name.endswith(".json")}
    assert documents["config.json"]["cluster"] == "eu"
    assert documents["config.json"]["probes"]["default"]["path"] == "/health?(redacted)"
    assert documents["peers.json"][0]["cluster"] == "us"
    assert SHOP in {decision["host"] for decision in documents["decisions.json"]}
    [theirs] = (entry for entry in documents["reports/us.json"] if "policy" in entry)
    assert theirs["policy"]["probe"]["headers"] == "(redacted)"
    gslbs = {g["metadata"]["name"]: g for g in documents["objects/gslbs.core.gslbdns.io.json"]}
    assert gslbs["shop"]["spec"]["strategy"] == ROUND_ROBIN
    assert gslbs["shop"]["metadata"]["annotations"]["k8gb.io/exposed-ip-addresses"] == EU
    assert SHOP in files["objects/ingresses.networking.k8s.io.json"]
    assert SHOP in files["metrics.txt"]
    assert "spec.probe.headers" in files["logs.txt"]

    key = (pair.credentials / "eu/tls.key").read_text().splitlines()[1]
    leaks = [line for text in files.values() for line in text.splitlines() if SECRET in line]
    assert leaks == []
    assert not any(key in text for text in files.values())
    assert "it exists" in cli("supportbundle", "--server", pair["eu"].url, "-f", path, code=1).err


def test_the_default_probe_reaches_the_peers_and_its_secrets_do_not_show(pair, tmp_path):
    host = put(pair["us"], "bare", ROUND_ROBIN)
    pair["eu"].wait_until(lambda: pair["eu"].http(f"{SYSTEM}/hosts/{host}")[0] == 200)
    cli("supportbundle", "--server", pair["eu"].url, "-f", tmp_path / "bundle")
    report = json.loads(unpack(tmp_path / "bundle")["reports/us.json"])
    [claim] = (entry for entry in report if entry.get("host") == host and "policy" in entry)
    assert claim["policy"]["probe"]["path"] == "/health?(redacted)"
    pair["us"].remove("bare")
    pair["eu"].wait_until(lambda: pair["eu"].http(f"{SYSTEM}/hosts/{host}")[0] != 200)


def test_it_can_go_to_standard_output(pair, tmp_path):
    with (tmp_path / "bundle").open("wb") as file:
        command = [*GSLBDNS, "supportbundle", "--server", pair["us"].url, "-f", "-"]
        subprocess.run(command, stdout=file, check=True)
    assert json.loads(unpack(tmp_path / "bundle")["info.json"])["cluster"] == "us"


def test_no_other_route_shows_a_probes_secret(pair):
    for path in ("hosts", f"hosts/{SHOP}", f"hosts/theirs.{ZONE}", "changes", "peers"):
        assert SECRET not in json.dumps(pair["eu"].system(path))


@pytest.mark.parametrize(
    ("source", "headers", "status"),
    [
        ("127.0.0.1", {"Host": "localhost:8080"}, 200),
        ("127.0.0.6", {}, 403),
        ("127.0.0.1", {"Host": "gslbdns.example.com"}, 403),
        ("127.0.0.1", {"X-Forwarded-For": "198.51.100.7"}, 403),
        ("127.0.0.1", {"Origin": "https://example.com"}, 403),
    ],
)
def test_it_is_handed_out_only_locally(pair, source, headers, status):
    connection = http.client.HTTPConnection(
        *pair["eu"].endpoint("http"), source_address=(source, 0)
    )
    connection.request("GET", f"{SYSTEM}/supportbundle", headers=headers)
    assert connection.getresponse().status == status
    connection.close()


@pytest.mark.parametrize(
    "spec",
    [
        {"rules": [{"filters": [{"requestHeaderModifier": {"set": [{"name": SECRET}]}}]}]},
        {"routes": [{"match": f"Host(`a`) && Header(`K`, `{SECRET}`)"}]},
        {"add_request_headers": {"host": SECRET}},
        {"service": f"https://user:{SECRET}@backend"},
        {"probe": {"haeders": {"name": SECRET}, f"X-Key {SECRET}": None}},
        {"probe": {"caBundle": SECRET}},
        {"probe": f"X-Key: {SECRET}"},
        {"aFieldOfNextYear": [SECRET]},
        {"conditions": [{"message": f"spec.probe.path: '{SECRET}' is not a path"}]},
    ],
)
def test_a_text_stays_only_where_it_is_known_to_be_harmless(spec):
    cleaned = clean_object(objects.resource("example.com/v1", "Thing", "kept", spec=spec))
    assert SECRET not in json.dumps(cleaned)
    assert cleaned["metadata"] == {"name": "kept", "namespace": "default"}


@pytest.mark.parametrize(
    "line",
    [
        f"bad request b'Authorization: Basic {SECRET}'",
        f"the plugin printed Bearer {SECRET}",
        f"-----BEGIN EC PRIVATE KEY-----\n{SECRET}\n-----END EC PRIVATE KEY-----",
        f"gslbdns.yaml:7: probes.default.port: '{SECRET}' is not a number",
        f"GET /x?token={SECRET} failed",
    ],
)
def test_secrets_in_a_log_line_are_cut(line):
    assert SECRET not in clean_text(line)
    assert clean_text(line)[:5] == line[:5]


def test_a_fault_about_a_dotted_probe_key_is_redacted():
    spec = {"strategy": ROUND_ROBIN, f"probe.headers.X-Key {SECRET}": None}
    with pytest.raises(FaultError, match=SECRET) as refused:
        convert(spec, GslbSpec, "shop.yaml", at=("spec",))
    assert SECRET not in json.dumps(clean_value(msgspec.to_builtins(refused.value.faults)))
