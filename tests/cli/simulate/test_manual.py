import re
from pathlib import Path

from gslbdns.cli.simulate.command import command
from tests.cli.simulate.git import simulate
from tests.lab.programs import ROOT

PAGE = (ROOT / "docs/guides/simulate.md").read_text()


def test_the_examples_print_what_the_page_shows():
    for text, name in re.findall(r"```yaml\n(# (\S+)\n.*?)```", PAGE, re.DOTALL):
        Path(name).write_text(text)
    examples = re.findall(r"^\$ gslbdns simulate (.*)\n((?:[^$`].*\n)*)", PAGE, re.MULTILINE)
    assert len(examples) == PAGE.count("$ gslbdns") > 0
    for words, shown in examples:
        result = simulate(words, status=int("miss: " in shown))
        assert (result.output if "assumed: " in shown else result.stdout) == shown


def test_every_flag_is_on_the_page():
    flags = [each.opts[0] for each in command.params if each.name != "clusters"]
    assert [flag for flag in flags if f"`{flag}" not in PAGE] == []
