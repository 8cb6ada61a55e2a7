"""The demo as a user meets it: installed from a wheel, and run far from the checkout."""

import os
import pty
import re
import shlex
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest

from gslbdns.cli.demo import fleet
from gslbdns.cli.demo.console import Console
from tests.lab.processes import run
from tests.lab.programs import ROOT
from tests.lab.replica import direct
from tests.lab.waiting import wait_for
from tests.lab.wheels import install


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return install(ROOT, tmp_path_factory.mktemp("wheel"))


class Demo:
    def __init__(self, process, source, scratch):
        self.process, self.scratch = process, scratch
        self.output, self._seen, self._children = "", 0, set()
        self._reader = threading.Thread(target=self._read, args=[source], daemon=True)
        self._reader.start()

    def _read(self, source):
        with suppress(OSError):  # A terminal ends with EIO.
            while data := os.read(source, 4096):
                self.output += data.decode().replace("\r", "")

    def expect(self, pattern):
        """Wait for text that follows the last match."""

        def search():
            ended = not self._reader.is_alive()
            match = re.compile(pattern).search(self.output, self._seen)
            assert match or not ended, self.output
            return match

        match = wait_for(search, pattern, timeout=200)
        self._seen = match.end()
        with suppress(psutil.NoSuchProcess):
            self._children.update(psutil.Process(self.process.pid).children(recursive=True))
        return match

    def leaves_nothing(self, status):
        assert len(self._children) >= 3
        assert self.process.wait(60) == status, self.output
        wait_for(lambda: not any(map(_alive, self._children)), "its processes to end")
        assert list(self.scratch.iterdir()) == []
        assert "Traceback" not in self.output


def _alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def demo(python, scratch, redirection="", *, terminal=None):
    command = f"exec {shlex.quote(str(python))} -m gslbdns demo --no-browser {redirection}"
    with subprocess.Popen(
        ["/bin/sh", "-c", command],
        stdin=terminal[1] if terminal else subprocess.PIPE,
        stdout=terminal[1] if terminal else subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=scratch,
        env={**os.environ, "TMPDIR": str(scratch), "VIRTUAL_ENV": str(python.parents[1])},
        start_new_session=True,
    ) as process:
        try:
            yield Demo(process, terminal[0] if terminal else process.stdout.fileno(), scratch)
        finally:
            if process.poll() is None:
                # After a skip or a failure. Its replicas hold ports that the next test needs.
                children = psutil.Process(process.pid).children(recursive=True)
                process.kill()
                wait_for(lambda: not any(map(_alive, children)), "its processes to end")


def test_in_a_terminal_it_fails_over_takes_commands_and_stops_at_ctrl_c(python, tmp_path):
    with ExitStack() as stack:
        keyboard, screen = terminal = pty.openpty()
        stack.callback(os.close, keyboard)
        running = stack.enter_context(demo(python, tmp_path, terminal=terminal))
        os.close(screen)

        def shows(command, text):
            words = shlex.split(command)
            wait_for(lambda: text in run(*words, check=False, cwd=python.parent).stdout, command)

        def enter(line, pattern):
            os.write(keyboard, line.encode() + b"\n")
            running.expect(pattern)
            running.expect("demo> ")

        running.expect(r"shop\S+ +eu \(127.0.0.11\) -> us \(127.0.0.12\)")
        running.expect(r"shop\S+ +us \(127.0.0.12\) -> eu \(127.0.0.11\)")
        running.expect("Try these")
        dig, dig_import, explain = (running.expect(r"  (\S.*)\n")[1] for _ in range(3))
        url = running.expect(r"Status page: (http://[\d.:]+/)")[1]
        running.expect("demo> ")
        shows(dig, "127.0.0.11")
        shows(dig_import, "10.2.0.1")
        shows(explain, "127.0.0.11 (eu)")
        assert b"main.js" in direct.open(url).read()
        assert b"poll()" in direct.open(url + "assets/main.js").read()

        enter("break eu ingress", r"-> us \(127.0.0.12\)")
        shows(dig, "127.0.0.12")
        enter("break us cluster", r"Every nameserver \(eu, ap\)")
        shows(dig, "127.0.0.13")
        enter("break ap", "they fail open")
        enter("break mars", "Unknown command: break mars")
        enter("mend us", r"Every nameserver \(eu, us, ap\)")
        shows(dig, "127.0.0.12")

        os.killpg(running.process.pid, signal.SIGINT)  # As the terminal does.
        running.leaves_nothing(0)


def test_with_input_closed_and_ports_taken_it_serves_until_sigterm(python, tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as occupant:
        with suppress(OSError):  # Taken already.
            occupant.bind(("127.0.0.1", 5303))
        with demo(python, tmp_path, "<&-") as running:
            dig = running.expect(r"(dig .* -p (\d+) .*)\n")
            running.expect("serves until Ctrl-C or SIGTERM")
            assert dig[2] != "5303"
            wait_for(lambda: run(*dig[1].split(), check=False).stdout == "127.0.0.11\n")
            assert "\x1b" not in running.output
            running.process.terminate()
            running.leaves_nothing(0)


@pytest.mark.parametrize("ending", ["quit", "kill"])
def test_it_reads_commands_from_a_pipe_and_cleans_up_however_it_ends(python, tmp_path, ending):
    with demo(python, tmp_path) as running:
        keys = running.process.stdin.fileno()
        os.write(keys, b"\xff\x1b[2J\r\nBREAK eu\r\nstatus\n")
        running.expect("Unknown command")
        running.expect("Broken in eu: pods")
        assert "\x1b" not in running.output
        if ending == "quit":
            os.write(keys, b"quit\n")
        else:
            running.process.kill()
        running.leaves_nothing(0 if ending == "quit" else -signal.SIGKILL)


# In this file, so that no two demos start at once and race for the same ports.
def test_where_loopback_has_one_address_every_ingress_can_still_be_broken(monkeypatch, capsys):
    monkeypatch.setattr(fleet, "has_site_addresses", lambda: False)
    with fleet.running_fleet() as running:
        console = Console(running)
        for line in ("break eu ingress", "break us ingress", "break ap ingress", "mend us"):
            console.execute(line)
    output = capsys.readouterr().out
    assert "ap (127.0.0.13) -> no address" in output
    assert output.count("so they answer SERVFAIL") == 1
    assert "no address -> us (127.0.0.12)" in output
