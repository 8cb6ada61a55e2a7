"""The reference lists every command and route, and the guides' examples print what they show."""

import doctest
import re
import shlex

from gslbdns.model.info import SYSTEM_API
from gslbdns.web.system import system_routes
from tests.cli.running import cli
from tests.cli.test_conventions import every_command
from tests.lab.programs import ROOT
from tests.lab.waiting import wait_for

PAGE = (ROOT / "docs/reference/cli.md").read_text()
GUIDES = "".join(
    (ROOT / f"docs/guides/{name}.md").read_text()
    for name in ("explain", "maintenance", "failover", "outage")
)
WRITING_COMMANDS = ("drain", "undrain", "failback")


def test_every_command_and_route_is_listed_and_no_other():
    commands = re.findall(r"^\| \[?`gslbdns (\w+)", PAGE, re.MULTILINE)
    assert set(commands) == {path[0] for path in every_command()}
    routes = re.findall(r"^\| `GET ([\w/{}]+)", PAGE, re.MULTILINE)
    assert {f"{SYSTEM_API}/{route}" for route in routes} == {r.path for r in system_routes(None)}


def test_the_examples_run(fleet, monkeypatch):
    monkeypatch.setenv("GSLBDNS_SERVER", fleet["eu"].url)
    monkeypatch.chdir(fleet["eu"].folder)
    wait_for(lambda: cli("explain", "shop.cloud.example.com").out.count(" agrees.") == 2)
    blocks = "".join(re.findall(r"```console\n(.*?)```", GUIDES + PAGE, re.DOTALL))
    examples = [example.split("\n", 1) for example in blocks.split("$ gslbdns ")[1:]]
    assert len(examples) >= 6
    for command, shown in examples:
        words = shlex.split(command)
        if words[0] in WRITING_COMMANDS:  # This fleet has directories in place of API servers.
            words += ["--directory", "manifests"]
        result = cli(*words, code=None)
        printed = result.out + result.err
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed
        assert result.code == ("error: " in shown)
