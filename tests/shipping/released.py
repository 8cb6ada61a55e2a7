"""The released version, 0.1.0, from this repository's history."""

import json

import pytest

from tests.lab.processes import run
from tests.lab.programs import find
from tests.lab.replica import GSLBDNS
from tests.lab.skips import NO_HISTORY

VERSION = "0.1.0"
COMMIT = "eef58758b3b95b1ba1cf34d1207cccef7b4a67b7"


def export(checkout, folder, commit=COMMIT):
    """Put the commit's source in `folder`, or skip the test."""
    # Without --git-dir, git refuses a checkout that another user owns, as in a CI container.
    git = "git", f"--git-dir={checkout}/.git"
    if not find("git") or run(*git, "cat-file", "-e", commit, check=False).returncode:
        pytest.skip(NO_HISTORY)
    folder.mkdir()
    run(*git, "archive", "--output", folder / "source.tar", commit)
    run("tar", "-xf", "source.tar", cwd=folder)
    return folder


def programs(python):
    """The command of each version. -I keeps the checkout off the released one's import path."""
    return {"old": (python, "-I", "-m", "gslbdns"), "new": GSLBDNS}


def saved_state(replica):
    return json.loads((replica.folder / "state/state.json").read_text())["state"]
