"""The GitOps guide's commands, on its files."""

import shlex
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from gslbdns.cli.main import cli
from gslbdns.model.fault import FaultError
from tests.docs.pages import blocks
from tests.lab.objects import gslb, ingress, service
from tests.lab.programs import ROOT

GUIDE = ROOT / "docs/guides/gitops.md"
HOST = "shop.cloud.example.com"


def exit_codes(host=HOST, primary="eu"):
    for name, text in zip(("common", "eu", "us"), blocks(GUIDE, "yaml"), strict=True):
        Path(f"{name}.yaml").write_text(text)
    owner = gslb("shop", strategy={"type": "failover", "primaryGeoTag": primary})
    Path("apps").mkdir()
    Path("apps/shop.yaml").write_text(
        yaml.safe_dump_all([owner, ingress("shop", host), service("shop")])
    )
    [script] = blocks(GUIDE, "sh")
    results = [CliRunner().invoke(cli, shlex.split(line)[1:]) for line in script.splitlines()]
    print(*(each.output for each in results))
    for each in results:  # A crash exits with 1 too.
        assert isinstance(each.exception, FaultError | SystemExit | None), each.exception
    return [each.exit_code for each in results]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, [0, 0, 0]),
        ({"primary": "ue"}, [1, 1, 1]),
        ({"host": "shop.example.org"}, [1, 1, 1]),
    ],
)
def test_the_checks_pass_a_right_change_and_fail_a_wrong_one(
    change, expected, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert exit_codes(**change) == expected


def test_a_release_whose_other_values_are_not_given_is_not_trusted():
    release = yaml.safe_load(blocks(GUIDE, "yaml")[1])
    release["spec"]["values"]["zones"] = [{"name": "cloud.example.com"}]
    for command in (["check", "--strict", "-"], ["simulate", "-"]):
        result = CliRunner().invoke(cli, command, yaml.safe_dump(release))
        assert result.exit_code == 1
        assert "ConfigMap common were not read" in result.stderr + str(result.exception)
