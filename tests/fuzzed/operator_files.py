"""What must hold for any key file, Corefile or Helm values. An input's first byte chooses which."""

import base64
import re
import tempfile
from pathlib import Path

import yaml

from gslbdns.config.chart_values import config_of_values
from gslbdns.config.consistency import mistakes
from gslbdns.config.tsig_keys import read_key
from gslbdns.dnssec.key_file import key_path, read_keys, write_keys
from gslbdns.documents.encoding import decode
from gslbdns.k8gb.migrate.convert_values import convert_values
from gslbdns.model.fault import FaultError
from gslbdns.multicluster.corefile import add_blocks, custom_blocks
from gslbdns.multicluster.directives import parse
from tests.acme.signing import SECRET, key_text
from tests.chart.helm import EVERYTHING
from tests.fuzzed.readers import check_faults
from tests.k8gb.test_values import CURRENT
from tests.lab.programs import ROOT

ZONE = "format-1.test"
_KEYS = (ROOT / f"tests/dnssec/{ZONE}.keys").read_bytes()
_PAIRS = read_keys(ROOT / "tests/dnssec", ZONE).pairs
_SECRETS = [
    SECRET,
    *re.findall(r"[A-Za-z0-9+/]{40,}", b"".join(p.private for p in _PAIRS).decode()),
]


def dnssec_keys(data, folder):
    """No damage yields another key, and what is read can be written and read again."""
    key_path(folder, ZONE).write_bytes(data)
    keys = read_keys(folder, ZONE)
    assert keys.pairs and set(keys.dnskeys) <= {pair.dnskey for pair in _PAIRS}
    write_keys(folder, keys)
    assert read_keys(folder, ZONE) == keys


def tsig_key(data, folder):
    """The key is the same in Knot's form."""
    (path := folder / "key").write_bytes(data)
    key = read_key(path)
    assert key.secret
    path.write_text(f"{key.algorithm}:{key.name}:{base64.b64encode(key.secret).decode()}")
    assert read_key(path) == key


def corefile(data, _):
    """The result has the blocks that were there, and a second run changes nothing."""
    text, settings = decode(data, "f"), ("f", "10.96.0.53:53", "cluster.local", 5399)
    try:
        parse(custom_blocks(text, *settings)[0], "f")
    except FaultError as error:
        check_faults(error.faults)
    once, _ = add_blocks(text, *settings)
    try:
        twice, after = add_blocks(once, *settings)[0], parse(once, "f")
    except FaultError as error:
        raise AssertionError("its own result is refused") from error
    assert twice == once
    if "# begin gslbdns" not in text:
        before = parse(re.sub(r"\r+\n", "\n", text).rstrip(), "f")
        assert after[: len(before)] == before and len(after) >= len(before) + 2


def chart_values(data, _):
    config, warnings = config_of_values([("f", data)])
    check_faults(warnings)
    assert not list(mistakes(config))


def k8gb_values(data, _):
    """The converted values are YAML, and never have a moved cluster act at once."""
    assert yaml.safe_load(convert_values([("f", data)], {}).as_yaml())["shadow"] is True


def _in_release(kind, api_version, spec):
    metadata = {"name": "gslbdns", "namespace": "gslbdns"}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


_COREFILE = (ROOT / "config/coredns/Corefile").read_text()
_HELM = {"valuesObject": EVERYTHING, "parameters": [{"name": "zones[0].ttl", "value": "5"}]}
_VALUES = [
    EVERYTHING,
    _in_release("HelmRelease", "helm.toolkit.fluxcd.io/v2", {"values": EVERYTHING}),
    _in_release(
        "Application", "argoproj.io/v1alpha1", {"source": {"chart": "gslbdns", "helm": _HELM}}
    ),
]
_GOOD = {
    dnssec_keys: [_KEYS.decode()],
    tsig_key: [f"# a comment\n{key_text()}", f"hmac-sha512:acme:{SECRET}\n"],
    corefile: [_COREFILE, _COREFILE.partition("# begin")[0] + "import custom/*.server\n"],
    chart_values: [yaml.safe_dump(values) for values in _VALUES],
    k8gb_values: [CURRENT],
}
SEEDS = [bytes([n]) + text.encode() for n, texts in enumerate(_GOOD.values()) for text in texts]


def check(data):
    """Returns whether the file is accepted. A fault has a remedy, and never quotes a key."""
    read = list(_GOOD)[int.from_bytes(data[:1]) % len(_GOOD)]
    with tempfile.TemporaryDirectory() as folder:
        try:
            read(data[1:], Path(folder))
        except FaultError as error:
            check_faults(error.faults)
            if read in (dnssec_keys, tsig_key):
                assert not any(secret[-12:] in str(error.faults) for secret in _SECRETS)
            return False
    return True
