"""A temporary folder and child processes that are cleaned up even if the demo is killed."""

import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

# This script waits for the end of its stdin, which comes when the demo exits. It leads the process
# group of every replica, so `kill 0` ends them all.
_CLEANUP_SCRIPT = 'trap "" HUP INT TERM; read _; rm -rf -- "$1"; kill -s KILL 0'
_GRACE_SECONDS = 5


class Sandbox:
    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="gslbdns-demo-"))
        self._processes: list[subprocess.Popen[bytes]] = []
        self._cleanup = subprocess.Popen(
            ["/bin/sh", "-c", _CLEANUP_SCRIPT, "gslbdns-demo-cleanup", self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.pathsep.join([*os.get_exec_path(), os.defpath])},
            process_group=0,
        )

    def gslbdns(self, *arguments: str | Path, log: Path) -> subprocess.Popen[bytes]:
        """Start gslbdns with this interpreter and import path, however it was installed."""
        import_path = os.pathsep.join(str(Path(entry).absolute()) for entry in sys.path)
        with log.open("ab") as output:
            process = subprocess.Popen(
                [sys.executable, "-m", "gslbdns", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=self.folder,
                env={**os.environ, "PYTHONPATH": import_path},
                process_group=self._cleanup.pid,
            )
        self._processes.append(process)
        return process

    def close(self) -> None:
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GRACE_SECONDS)
        self._cleanup.communicate()
