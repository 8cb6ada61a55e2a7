"""The feeder's end of one answering process."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from itertools import islice

import msgspec

from gslbdns.aio.waiting import next_tick, wait_until_set
from gslbdns.dns.table import encode_changes
from gslbdns.model.answer import Node, TableState
from gslbdns.nameserver.channel import (
    HEARTBEAT_SECONDS,
    Commit,
    Nodes,
    Report,
    Settings,
    Start,
    frame,
    read_frame,
)

_SLICE = 250
_TURN_SECONDS = 0.02
_BUSY_SECONDS = 0.05
"""The heartbeat while many hosts are asked for, so that no report is large enough to stall."""
_START_SECONDS = 60
_PATIENCE_SECONDS = 10


class Feed:
    """Changes pile up here while the process is busy, and go out together as one commit."""

    def __init__(self, on_report: Callable[[Report], None]) -> None:
        self.report: Report | None = None
        self.applied = -1
        """The last version that the process is known to serve."""
        self.pid: int | None = None
        self._on_report = on_report
        self._version = 0
        self._nodes: dict[str, Node | None] = {}
        self._state: TableState | None = None
        self._settings: Settings | None = None
        self._changed = asyncio.Event()

    def push(
        self,
        version: int,
        nodes: Mapping[str, Node | None],
        state: TableState | None,
        settings: Settings | None,
    ) -> None:
        self._version = version
        self._nodes.update(nodes)
        self._state = state or self._state
        self._settings = settings or self._settings
        self._changed.set()

    async def run(self, start: Callable[[int], Start]) -> str:
        """Start the process and feed it. Returns why it ended; it never outlives this call."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                process = _spawn(start(theirs.fileno()))
            self.pid = process.pid
            try:
                await self._converse(ours)
            except TimeoutError:
                return "stopped responding"
            except (EOFError, OSError):
                pass
            finally:
                process.kill()
                process.wait()
        return f"ended with status {process.returncode}"

    async def _converse(self, channel: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=channel)
        try:
            while True:
                version = await self._send(writer)
                data = await _patiently(
                    reader, _PATIENCE_SECONDS if self.report else _START_SECONDS
                )
                self.report = msgspec.msgpack.decode(data, type=Report)
                self.applied = version
                self._on_report(self.report)
                if len(self.report.counts.answers) > _SLICE:
                    await wait_until_set(self._changed, _BUSY_SECONDS)
                else:
                    await next_tick(HEARTBEAT_SECONDS, self._changed)
        finally:
            writer.transport.abort()

    async def _send(self, writer: asyncio.StreamWriter) -> int:
        """Needs no flow control: at most one commit, so at most the table, is ever in flight."""

        def send(message: Settings | Nodes | Commit) -> None:
            if writer.is_closing():
                raise EOFError
            writer.write(frame(message))

        version, nodes, state, settings = self._version, self._nodes, self._state, self._settings
        self._nodes, self._state, self._settings = {}, None, None
        self._changed.clear()
        if settings:
            send(settings)
        items, began = iter(nodes.items()), time.monotonic()
        for _ in range((len(nodes) - 1) // _SLICE):
            send(Nodes(encode_changes(islice(items, _SLICE))))
            # By time, not by slice: in an outage each turn of the loop is long.
            if time.monotonic() - began > _TURN_SECONDS:
                await asyncio.sleep(0)
                began = time.monotonic()
        send(Commit(encode_changes(items), state))
        return version


def _spawn(start: Start) -> subprocess.Popen[bytes]:
    """The process imports from where this one does, and not from the working directory."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "gslbdns.nameserver", msgspec.json.encode(start).decode()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        pass_fds=(start.channel, *start.sockets),
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
    )


async def _patiently(reader: asyncio.StreamReader, seconds: int) -> bytes:
    """Waits a second at a time, so that our own freeze is not taken for the other's."""
    reading = asyncio.ensure_future(read_frame(reader))
    try:
        for _ in range(seconds):
            await asyncio.wait([reading], timeout=1)
            if reading.done():
                return reading.result()
        raise TimeoutError
    finally:
        reading.cancel()  # If it has failed already, this keeps asyncio from logging that.
