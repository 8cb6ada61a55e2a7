"""The lab's own promises."""

import socket
import sys

import pytest

from tests.lab import ports
from tests.lab.processes import run
from tests.lab.programs import ROOT
from tests.lab.skips import NO_CORPUS, NO_HISTORY

PASSES = "def test_passes(): pass\n"
NEEDS_A_PROGRAM = "from tests.lab.programs import require\ndef test_needs(): require('no-such')\n"


def run_pytest(folder, ci, *sources, workers=0, corpus=""):
    for number, source in enumerate((PASSES, *sources)):
        (folder / f"test_{number}.py").write_text(source)
    plugins = "-p", "tests.conftest", "-p", "xdist", "-n", workers
    env = {"CI": ci, "PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    env["GSLBDNS_CORPUS"] = corpus
    return run(sys.executable, "-m", "pytest", *plugins, cwd=folder, env=env, check=False)


def test_outside_ci_the_run_says_how_to_get_what_it_lacked(tmp_path):
    result = run_pytest(tmp_path, "", NEEDS_A_PROGRAM)
    assert result.returncode == 0, result.stdout
    assert "1 skipped: no-such is not installed; run .ci/install-lab" in result.stdout


def test_in_ci_a_skip_of_any_kind_fails_the_run(tmp_path):
    result = run_pytest(
        tmp_path,
        "true",
        "import pytest\ndef test_skips(): pytest.skip('one test')\n",
        "import pytest\npytest.skip('a whole file', allow_module_level=True)\n",
        "import pytest\n@pytest.mark.xfail\ndef test_known(): assert False\n",
        workers=1,
    )
    assert result.returncode == pytest.ExitCode.TESTS_FAILED
    for reason in ("one test", "a whole file", "marked xfail"):
        assert f"1 skipped: {reason}" in result.stdout


def test_in_ci_an_absent_corpus_fails_the_run_only_if_it_was_named(tmp_path):
    needs_corpus = (
        "from tests.lab import corpus\n"
        "def test_needs(tmp_path):\n"
        "    corpus.CORPUS = tmp_path / 'absent'\n"
        "    corpus.corpus('k8gb')\n"
    )
    result = run_pytest(tmp_path, "true", needs_corpus)
    assert result.returncode == 0, result.stdout
    assert f"1 skipped: {NO_CORPUS}" in result.stdout
    result = run_pytest(tmp_path, "true", needs_corpus, corpus="/misspelt")
    assert result.returncode == pytest.ExitCode.TESTS_FAILED
    assert "GSLBDNS_CORPUS is /misspelt, which is not a folder" in result.stdout


def test_in_ci_the_skip_for_want_of_history_passes_and_excuses_no_other(tmp_path):
    needs_history = (
        "from tests.shipping.released import export\n"
        "def test_needs(tmp_path): export(tmp_path, tmp_path / 'source')\n"
    )
    result = run_pytest(tmp_path, "true", needs_history, workers=1)
    assert result.returncode == 0, result.stdout
    assert f"1 skipped: {NO_HISTORY}" in result.stdout
    result = run_pytest(tmp_path, "true", needs_history, "import pytest\ndef test(): pytest.skip()")
    assert result.returncode == pytest.ExitCode.TESTS_FAILED


def test_a_port_that_another_run_has_reserved_is_not_handed_out():
    script = f"from tests.lab import ports; ports._candidates[:] = [{ports.free_port()}]\n"
    result = run(sys.executable, "-c", script + "ports.free_port()", cwd=ROOT, check=False)
    assert "no free port is left" in result.stderr


def test_a_port_that_is_in_use_for_udp_alone_is_not_handed_out(monkeypatch):
    free, bound = ports.free_port(), ports.free_port()
    monkeypatch.setattr(ports, "_candidates", [free, bound])
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", bound))
        assert ports.free_port() == free
