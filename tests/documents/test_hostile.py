"""Files past a limit are refused by a process whose memory and processor time are capped."""

import subprocess
import sys

import pytest

from tests.lab.programs import ROOT

MEMORY_BYTES, CPU_SECONDS = 400 * 2**20, 8
PROGRAM = f"""
import resource, sys
from gslbdns.kube.directory import read_manifests

resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_BYTES}, {MEMORY_BYTES}))
resource.setrlimit(resource.RLIMIT_CPU, ({CPU_SECONDS}, {CPU_SECONDS}))
print(*read_manifests(sys.stdin.buffer.read(), "f")[1])
"""
ROW = b"[" + b"{}," * 1000 + b"],"


@pytest.mark.parametrize(
    ("start", "unit", "cause"),
    [
        (b"[", ROW, "commas, colons"),
        (b'{"kind": "List", "items": [', ROW, "commas, colons"),
        (b"", b"- - x\n" + b"  - some-text-here\n" * 1000 + b"  - - - - - x\n" * 500, "commas"),
        (b"", b"\n", "lines"),
        (b'{"a": "', b"\x7f", "control character"),
        (b'{"a": "\\ud83d\\ude00', b"\\\\", "invalid Unicode character escape"),
        (b'{"a": 1}', b"\n{}", "lines"),
        (b'{"a": 1}', b"{}".ljust(20), "documents"),
    ],
    ids=["flow", "json", "block", "lines", "controls", "escapes", "stream", "one line"],
)
def test_a_file_of_nearly_the_largest_size_is_refused_within_the_caps(start, unit, cause):
    data = start + unit * (63 * 2**20 // len(unit))
    command = [sys.executable, "-c", PROGRAM]
    done = subprocess.run(command, input=data, capture_output=True, cwd=ROOT, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
    assert cause in done.stdout.decode()
