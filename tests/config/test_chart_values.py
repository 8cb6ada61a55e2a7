"""The config that `check` and `simulate` make from the chart's values is the one Helm makes."""

import json
from pathlib import Path

import pytest
import yaml
from msgspec.structs import replace

from gslbdns.cli.config_files import config_of, form_of
from gslbdns.config.chart_values import WORKLOAD_KEYS, config_of_values
from gslbdns.config.reader import parse_config
from gslbdns.config.schema import Config
from gslbdns.model.fault import FaultError
from tests.chart.helm import CHART, EVERYTHING, LEAST, config_text, helm, render
from tests.documents.releases import application, forms

DEFAULTS = yaml.safe_load((CHART / "values.yaml").read_text())
EXAMPLES = [yaml.safe_load(path.read_text()) for path in sorted(CHART.glob("examples/*.yaml"))]
VARIED = [
    {"multicluster": {"enabled": True}, "shadow": True, "shutdownSeconds": 5},
    {"multicluster": {"enabled": False, "clusterLocal": True}, "k8gb": None},
    {"multicluster": {"cleanUp": True}, "probes": {"default": {"protocol": "HTTP"}}},
    {"fleet": {"secretName": "s", "lostAfterSeconds": 1, "peers": {"us": "a.b:1", "ap": None}}},
    {"exposedAddresses": ["192.0.2.1"], "nameserver": {"addresses": ["192.0.2.53"]}},
    {
        "dns": {"signaturesPerSecond": 50},
        "zones": [
            {"name": "a.example.com", "dnssec": {"secretName": "keys", "keys": ""}},
            {"name": "b.example.com"},
            {"name": "c.example.com", "dnssec": {"secretName": "", "keys": "/vault/secrets"}},
            {"name": "d.example.com", "dnssec": {"keys": "../dnssec/keys"}},
        ],
    },
]


def config_from(*texts):
    return config_of_values([(f"{n}.yaml", text.encode()) for n, text in enumerate(texts)])[0]


def without_pod_settings(config):
    """These come from values that bear on no answer."""
    dns = replace(config.dns, cookie_secret_file=None)
    return replace(config, dns=dns, controller=replace(config.controller, resolvers=None))


@pytest.mark.parametrize("extra", [{}, EVERYTHING, DEFAULTS | LEAST, *EXAMPLES, *VARIED])
def test_it_equals_what_helm_renders(extra):
    text = config_text(render(LEAST | extra))
    rendered = parse_config(text.encode(), Path("/etc/gslbdns/config/config.yaml"))
    assert config_from(json.dumps(LEAST | extra)) == without_pod_settings(rendered)


def test_every_value_of_the_chart_is_a_config_key_or_known_not_to_be():
    schema = json.loads((CHART / "values.schema.json").read_text())
    assert schema["properties"].keys() - set(Config.__struct_encode_fields__) == set(
        WORKLOAD_KEYS[()].split()
    )


@pytest.mark.parametrize("text", forms("gslbdns", EVERYTHING).values())
def test_every_form_is_recognised(text):
    data = text.encode()
    found = config_of(data, Path("a.yaml"), form_of(data, "a.yaml"), ())
    assert found == (config_from(json.dumps(EVERYTHING)), [])


def test_another_charts_release_is_a_manifest():
    assert form_of(yaml.safe_dump(application("shop", values="cluster: eu")).encode(), "a") is None


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("cluster: eu\nzones: [{name: a.b}]\nreplica: 3\n", "0.yaml:3: replica"),
        ("gslbdns:\n  cluster: eu\n  zones:\n  - name: a b\n", "0.yaml:4: zones[0].name"),
        ("cluster: eu\nzones: [{name: a.b}]\nfleet:\n  peers: {us: 'a:1'}", "no certificate"),
        ("cluster: eu\nzones: [{name: a.b}]\nfleet: x", "0.yaml:3: fleet: it is not a mapping"),
    ],
)
def test_a_mistake_names_its_line(text, fault):
    with pytest.raises(FaultError) as raised:
        config_from(text)
    assert fault in str(raised.value.faults[0])


@pytest.mark.parametrize(
    ("dnssec", "problem"),
    [
        ("{secretName: s, keys: /keys}", "it has both secretName and keys"),
        ("{}", "it has neither secretName nor keys"),
        ("{secretName: '', keys: ' '}", "it has neither secretName nor keys"),
    ],
)
def test_a_signed_zone_needs_one_source_of_keys_as_in_helm(dnssec, problem):
    text = f"cluster: eu\nzones:\n- name: a.b\n- name: c.d\n  dnssec: {dnssec}\n"
    with pytest.raises(FaultError) as raised:
        config_from(text)
    [fault] = raised.value.faults
    assert (fault.place, fault.problem) == ("0.yaml:5: zones[1].dnssec", problem)
    refused = helm("template", CHART, values=text, check=False)
    assert f"\nzones[1].dnssec: {problem}; {fault.remedy}\n" in refused.stderr


@pytest.mark.parametrize("dnssec", ["null", "true", "{secret: s}", "{keys: [a]}"])
def test_a_malformed_dnssec_section_is_refused_as_in_helm(dnssec):
    text = f"cluster: eu\nzones: [{{name: a.b, dnssec: {dnssec}}}]\n"
    with pytest.raises(FaultError) as raised:
        config_from(text)
    assert all("zones[0].dnssec" in fault.place for fault in raised.value.faults)
    assert "at '/zones/0/dnssec" in helm("template", CHART, values=text, check=False).stderr
