"""Child processes whose output is kept, and shown when a test fails."""

import atexit
import contextlib
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import psutil

from tests.lab.programs import require, search_path
from tests.lab.waiting import Errors, wait_for

started: list["Process"] = []
"""Those that are running, or ran during the current test."""


class Process:
    """Starts at once. Both output streams are appended to `log`."""

    def __init__(
        self,
        command: Sequence[object],
        log: Path,
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> None:
        self.name = Path(str(command[0])).name
        self.log = log
        with log.open("ab") as output:
            self.popen = subprocess.Popen(
                _resolve(command),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=_environment(env),
                cwd=cwd,
            )
        self.pid = self.popen.pid
        started.append(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        return self.popen.poll() is None

    def output(self) -> str:
        return self.log.read_text(errors="replace") if self.log.exists() else ""

    def tail(self, lines: int = 30) -> str:
        return "\n".join(line[:400] for line in self.output().splitlines()[-lines:])

    def wait_until(
        self,
        condition: Callable[[], Any],
        what: str = "",
        *,
        timeout: float = 60,
        ignore: Errors = (),
    ) -> Any:
        """`wait_for`, but it gives up as soon as the process ends."""

        def check() -> Any:
            if not self.running:
                raise RuntimeError(f"{self.name} exited {self.popen.returncode}:\n{self.tail()}")
            return condition()

        return wait_for(check, what or f"{self.name} to start", timeout=timeout, ignore=ignore)

    def stop(self, how: signal.Signals = signal.SIGTERM, timeout: float = 20) -> int:
        """Signal the process, kill what is left of it and its children, and return its status."""
        if self.running:
            children = psutil.Process(self.pid).children(recursive=True)
            self.popen.send_signal(how)
            self.popen.send_signal(signal.SIGCONT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.popen.wait(timeout)
            for process in (self.popen, *children):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        return self.popen.wait()

    def kill(self) -> None:
        self.stop(signal.SIGKILL)


class StartsOnEntry:
    """Makes a context manager of a class with `start` and `stop`. A failed start is undone."""

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def run(
    *command: object,
    input: str | None = None,
    check: bool = True,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float = 120,
) -> subprocess.CompletedProcess[str]:
    """Run a program to its end. With `check`, a failure shows what it printed."""
    __tracebackhide__ = True
    result = subprocess.run(
        _resolve(command),
        input=input or "",
        capture_output=True,
        text=True,
        env=_environment(env),
        cwd=cwd,
        timeout=timeout,
    )
    if check and result.returncode:
        raise AssertionError(
            f"{' '.join(result.args)} exited {result.returncode}:\n{result.stdout}{result.stderr}"
        )
    return result


def _resolve(command: Sequence[object]) -> list[str]:
    program, *arguments = map(str, command)
    return [program if "/" in program else require(program), *arguments]


def _environment(extra: Mapping[str, str] | None) -> dict[str, str]:
    return {**os.environ, "PATH": search_path(), **(extra or {})}


@atexit.register
def _kill_leftovers() -> None:
    for process in started:
        process.kill()
