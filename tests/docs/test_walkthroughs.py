"""The contributing page's two walkthroughs, followed in a copy of the source."""

import re
import shutil
import sys

import pytest
import yaml

from tests.docs.pages import blocks
from tests.lab import objects
from tests.lab.processes import run
from tests.lab.programs import ROOT

PAGE = ROOT / "docs/contributing/README.md"
HOST = "shop.cloud.example.com"


def apply_diff(root, diff):
    """`--- PATH` starts a file's hunks, and `@@` separates them."""
    parts = re.split(r"(?m)^--- (\S+)\n", diff)[1:]
    for path, hunks in zip(parts[::2], parts[1::2], strict=True):
        text = (root / path).read_text()
        for hunk in hunks.split("@@\n"):
            lines = hunk.splitlines(keepends=True)
            old, new = ("".join(line[1:] for line in lines if line[0] != sign) for sign in "+-")
            assert text.count(old) == 1, f"{path} does not have exactly one {old!r}"
            text = text.replace(old, new)
        (root / path).write_text(text)


def python(root, *arguments):
    env = {"PYTHONPATH": str(root)}
    return run(sys.executable, *arguments, cwd=root, env=env).stdout


def simulate(root, manifests):
    """The host's answer in two clusters: normally, without eu, and without us."""
    (root / "shop.yaml").write_text(yaml.safe_dump_all(manifests))
    printed = python(root, "-m", "gslbdns", "simulate", "eu,us=shop.yaml", "--strict")
    [row] = (line.split() for line in printed.splitlines() if line.startswith(HOST))
    return row[1:]


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    root = tmp_path_factory.mktemp("walkthroughs")
    for folder in ("gslbdns", "config", "docs"):
        shutil.copytree(ROOT / folder, root / folder)
    for code in blocks(PAGE, "python"):
        path = code.partition("\n")[0].removeprefix("# ")
        (root / path).write_text(code)
    for diff in blocks(PAGE, "diff"):
        apply_diff(root, diff)
    python(root, "config/gslb_crd.py")
    python(root, "config/reference.py")
    return root


def test_the_new_step_is_documented_and_steers(extended):
    assert "`spec.strategy.maxSites`" in (extended / "docs/resources.md").read_text()
    strategy = {"type": "roundRobin", "maxSites": 1}
    manifests = objects.application("shop", HOST, ["192.0.2.1"], strategy=strategy)
    assert simulate(extended, manifests)[0] == "eu"


def test_the_new_kind_is_documented_and_served(extended):
    assert "`WebRoute`" in (extended / "docs/resources.md").read_text()
    route = {"host": HOST, "service": "shop"}
    proxy = {"type": "LoadBalancer", "selector": {"app.kubernetes.io/name": "web-proxy"}}
    manifests = [
        objects.gslb("shop", resourceRef={"kind": "WebRoute", "name": "shop"}),
        objects.resource("example.com/v1", "WebRoute", "shop", spec=route),
        objects.resource("v1", "Service", "shop", spec={"selector": {"app": "shop"}}),
        objects.resource("v1", "Service", "proxy", spec=proxy),
    ]
    assert simulate(extended, manifests) == ["eu+us", "us", "eu"]
