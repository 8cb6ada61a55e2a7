"""The manual's pages, and their blocks of code."""

import re

from tests.lab.programs import ROOT

README = ROOT / "README.md"
INDEX = ROOT / "docs/README.md"
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [README, *MANUAL]

_FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)


def name_of(page):
    return str(page.relative_to(ROOT))


def prose(text):
    return _FENCED.sub("", text)


def blocks(page, language):
    found = _FENCED.findall(page.read_text())
    return [code for _, name, code in found if name == language]
