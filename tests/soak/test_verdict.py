"""Each of the soak's checks can fail."""

import mmap
import os
import re
import socket
import sys
import time
from contextlib import ExitStack

import psutil
import pytest

from soak.growth import Sample, lasting_descriptors, measure
from soak.judge import Judge
from soak.load import Load
from soak.model import Model
from soak.report import report
from soak.script import HOSTS, SITES
from tests.lab.netns import private_network
from tests.lab.objects import gslb
from tests.lab.processes import run
from tests.lab.programs import ROOT, require
from tests.lab.replica import Replica
from tests.lab.waiting import wait_for

FLAT = [Sample(second, 60 + second % 2, 40, 40 + 9 * (second % 5 == 0)) for second in range(30)]
BEFORE = {"API connections": 13, "other descriptors": 40}
SAME = tuple(BEFORE.values())


@pytest.mark.parametrize(
    ("right", "lost", "samples", "descriptors", "verdict"),
    [
        (5000, 1, FLAT, (21, 44), "PASSED"),
        (5000, 0, [Sample(s, 60 + min(s, 9), 40, 40) for s in range(30)], SAME, "PASSED"),
        (5000, 0, [Sample(s, 60 + s / 3, 40, 40) for s in range(30)], SAME, "growth in megabytes"),
        (5000, 0, [Sample(s, 60, 40 + s / 3, 40) for s in range(30)], SAME, "growth in megabytes"),
        (5000, 0, FLAT, (13, 45), "growth in other descriptors"),
        (5000, 0, FLAT, (22, 40), "growth in API connections"),
        (
            5000,
            0,
            [Sample(s, 70 if s > 23 or s == 15 else 60, 40, 40) for s in range(30)],
            SAME,
            "PASSED",
        ),
        (5000, 10, FLAT, SAME, "lost queries"),
        (0, 0, FLAT, SAME, "lost queries"),
    ],
    ids=[
        "steady",
        "warming-up",
        "main",
        "workers",
        "files",
        "connections",
        "busy",
        "lossy",
        "mute",
    ],
)
def test_the_verdict(capsys, right, lost, samples, descriptors, verdict):
    judge = Judge(Model().views, 0)
    judge.right, judge.lost = right, lost
    assert report(judge, samples, BEFORE, dict(zip(BEFORE, descriptors, strict=True))) == (
        verdict != "PASSED"
    )
    assert capsys.readouterr().out.endswith(f"{verdict}\n")


def test_growth_is_placed_in_the_main_process_or_the_workers(capsys):
    report(
        Judge(Model().views, 0), [Sample(s, 60, 40 + s / 2, 40) for s in range(30)], BEFORE, BEFORE
    )
    assert re.search(r"main process, in MB +0\n.*workers, in MB +5.0\n", capsys.readouterr().out)


def test_a_real_leak_is_seen(capsys):
    """The pages are mapped anew, since the heap may hold free ones that are resident already."""
    samples, processes = [], [psutil.Process()]
    with ExitStack() as leaked:
        api = leaked.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()
        before = lasting_descriptors(processes, api[1], 0)
        for second in range(3):
            for _ in range(10):
                leaked.callback(os.close, os.open(os.devnull, os.O_RDONLY))
                leaked.enter_context(socket.create_connection(api))
                leaked.enter_context(mmap.mmap(-1, 4 << 20)).write(bytes(4 << 20))
            samples.append(measure(processes, second))
        after = lasting_descriptors(processes, api[1], 0.2)
    report(Judge(Model().views, 0), samples, before, after)
    verdict = capsys.readouterr().out.splitlines()[-1]
    assert re.findall(r"growth in ([\w ]+)", verdict) == ["megabytes", *BEFORE]


def test_a_real_nameserver_that_ignores_the_strategies_is_caught(tmp_path, capsys):
    replica = Replica(tmp_path, "other")
    targets = [{"name": site, "addresses": [address]} for site, address in SITES.items()]
    replica.write("all", *(gslb(h.label, hosts=[h.name], targets=targets) for h in HOSTS))
    judge = Judge(Model().views, time.monotonic())
    wrong = {host for host in HOSTS if host.strategy != "all"}
    with replica, Load(judge, {"eu-0": replica.endpoint()}):
        wait_for(lambda: judge.right > 100 and {m.host for m in list(judge.mistakes)} >= wrong)
    assert {mistake.host for mistake in judge.mistakes} == wrong
    assert report(judge, FLAT, BEFORE, BEFORE) == 1
    assert "FAILED: wrong answers" in capsys.readouterr().out


def test_the_command_takes_a_step_on_a_real_fleet(tmp_path):
    """Its verdict is about time, so it is left to a quiet machine."""
    require("kube-apiserver")
    with private_network():
        command = sys.executable, "-m", "soak", "--minutes", 0.01, "--seed", 3
        result = run(*command, check=False, cwd=ROOT, env={"TMPDIR": str(tmp_path)}, timeout=280)
    assert result.stderr == ""
    assert re.search(r"^lose-behind-balancer +1\b", result.stdout, re.MULTILINE)
    assert re.search(r"^restore-ingress +1\b", result.stdout, re.MULTILINE)
    assert re.search(r"^Before the faults: API connections +[1-9]", result.stdout, re.MULTILINE)
    assert re.search(r"^Right answers +[1-9]", result.stdout, re.MULTILINE)
    assert re.search(r"^  signed and validated +[1-9]", result.stdout, re.MULTILINE)
    assert result.returncode == (0 if result.stdout.endswith("PASSED\n") else 1)
