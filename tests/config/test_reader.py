"""The config file: what it means, and how its mistakes are reported."""

from pathlib import Path

import pytest
import yaml

from gslbdns.config.reader import parse_config, read_config
from gslbdns.config.schema import KubernetesConfig
from gslbdns.config.section import Endpoint
from gslbdns.model.fault import FaultError

BASE = {"cluster": "eu", "zones": [{"name": "cloud.example.com"}], "source": {"directory": "m"}}
FLEET = "listen: {fleet: ':8443'}\nfleet: {credentials: c, peers: %s}\n"
FULL = """\
cluster: eu                      # this cluster's tag
zones:
  - name: cloud.example.com
    parent: example.com
    nameservers:
      ns1.example.com: [192.0.2.53]
nameserver:
  addresses: [192.0.2.53]
listen:
  dns: 127.0.0.1:5353
  http: 127.0.0.1:8080
  fleet: 127.0.0.1:8443
  clusterDns: 127.0.0.1:5354
source:
  directory: manifests
stateDirectory: state
fleet:
  credentials: fleet/eu
  peers:
    us: 127.0.0.1:8444
multicluster:
  clusterLocal: true
"""


def load(text):
    """Read `text`, with the keys of BASE that it leaves out."""
    rest = {key: value for key, value in BASE.items() if key not in yaml.safe_load(text)}
    data = f"{text}\n{yaml.safe_dump(rest) if rest else ''}".encode()
    return parse_config(data, Path("/etc/g/config.yaml"))


def faults_of(text):
    with pytest.raises(FaultError) as refused:
        load(text)
    return [str(fault).removeprefix("/etc/g/config.yaml") for fault in refused.value.faults]


def test_paths_are_relative_to_the_file(tmp_path, monkeypatch):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/config.yaml").write_text(FULL)
    monkeypatch.chdir(tmp_path)
    config = read_config(Path("etc/config.yaml"))
    assert config.source.directory == f"{tmp_path}/etc/manifests"
    assert config.fleet.credentials == f"{tmp_path}/etc/fleet/eu"
    assert config.fleet.peers == {"us": (Endpoint("127.0.0.1", 8444),)}
    assert config.zones[0].nameservers == {"ns1.example.com": ("192.0.2.53",)}
    assert config.multicluster.cluster_local


@pytest.mark.parametrize("tag", ["no", "on", "1", "010", "1e3", "true", "2026-01-02"])
def test_a_tag_is_text(tag):
    assert load(f"cluster: {tag}").cluster == tag
    assert load(FLEET % f"{{{tag}: 'a:1'}}").peers == (tag,)


def test_names_are_made_canonical():
    config = load("cluster: EU\nzones: {name: Cloud.Example.COM., parent: example.com.}")
    assert config.nameservers(config.zones[0]) == ("gslb-ns-eu-cloud.example.com",)


def test_listen_shorthands():
    listen = load("listen: {dns: [':53', '[0::0]:53', '0.0.0.0:53'], http: localhost:80}").listen
    assert [str(endpoint) for endpoint in listen.dns] == ["0.0.0.0:53", "[::]:53"]
    assert listen.http == Endpoint("127.0.0.1", 80)


def test_a_shared_list_of_peers_may_name_this_cluster():
    assert load(FLEET % "{eu: 'a:1', us: 'b:1'}").peers == ("us",)


def test_naming_a_section_switches_it_on():
    config = load("zones: []\nsource:\n  kubernetes:\nmulticluster:\nlisten: {clusterDns: ':54'}")
    assert config.source.kubernetes == KubernetesConfig() and config.multicluster
    assert load("source: {directory: m, kubernetes: null}\nfleet:").source.kubernetes is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("listen:\n  htp: ':80'", ":2: listen.htp: unknown key 'htp'; did you mean 'http'?"),
        ("source: {}", ":1: source: no source is set"),
        ("source: {directory: m, kubernetes: {}}", "both directory and kubernetes"),
        ("zones: []", "nothing to serve"),
        ("zones:\n- name: a.org\n  parent: a.org", ":3: zones[0].parent: a.org is not above"),
        ("zones: {name: myexample.org, parent: example.org}", "is not above"),
        ("zones: [{name: a.org}, {name: A.org.}]", "zones[1].name: the zone a.org is listed twice"),
        ("zones: {name: svc.cluster.local}", "for a cluster's own use"),
        ("zones: {name: clusterset.local}", "for a cluster's own use"),
        ("zones: {name: a.org, nameservers: {ns.a.org: }}", "ns.a.org lies in a.org and has no"),
        (f"zones: {{name: {'a' * 60}.org, parent: org}}", "is too long for DNS"),
        ("fleet: {credentials: c}", "a fleet needs listen.fleet"),
        ("multicluster: {}", "multicluster needs listen.clusterDns"),
        (FLEET % "{us: 'a:1'}" + "k8gb: {peers: {us: '192.0.2.1:53'}}", "in fleet.peers too"),
        (FLEET % "{us: }", "fleet.peers.us: us has no address"),
        (FLEET % "{us: ':1'}", ":1 has no host"),
        (FLEET % "{us: 'https://a:1'}", "is not host:port"),
        ("listen: {dns: 'ns.a.org:53'}", "ns.a.org is a name, not an address"),
        ("listen: {dns: '::1:53'}", "is not host:port"),
        ("listen: {dns: '127.0.0.256:53'}", "is not an IP address"),
        ("listen: {dns: '127.0.0.1:65536'}", "use one from 1 to 65535"),
        ("listen: {dns: ':8080'}", "127.0.0.1:8080 is taken by listen.dns"),
        ("listen: {dns: []}", "the zones have no listener"),
        ("resolvers: 'dns.a.org:53'", "give the resolver's address"),
        ("probes: {allow: 10.0.0.1/8}", "has host bits set; did you mean 10.0.0.0/8?"),
        ("namespace: My_Space", "not a namespace's name"),
        ("apiVersion: v1\nkind: Service", "a Kubernetes manifest, not a config file"),
    ],
)
def test_a_mistake_is_named(text, expected):
    [fault] = faults_of(text)
    assert expected in fault


def test_an_outside_nameserver_needs_no_address():
    config = load("zones: {name: a.org, nameservers: {ns.b.org: }}")
    assert config.nameservers(config.zones[0]) == ("ns.b.org",)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (None, "cannot read the config file"),
        (b"# to do\n", "has no settings"),
        (b"- a\n", "a list is not a mapping"),
        (b"a: 1\n---\nb: 1\n", "config.yaml:3: a second document"),
        (b"#" * 2**21, "larger than 1 MiB"),
    ],
    ids=["missing", "empty", "list", "two documents", "huge"],
)
def test_a_file_that_is_no_config(tmp_path, data, expected):
    if data is not None:
        (tmp_path / "config.yaml").write_bytes(data)
    with pytest.raises(FaultError, match=expected):
        read_config(tmp_path / "config.yaml")
