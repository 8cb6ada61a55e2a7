"""Starts one worker process, and sends it the table's changes."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from itertools import islice
from typing import NamedTuple

import msgspec

from gslbdns.aio.waiting import next_tick, wait_until_set
from gslbdns.dns.table import encode_changes
from gslbdns.model.answer import Node, TableState
from gslbdns.model.dnssec import SignedZone
from gslbdns.nameserver.channel import (
    Ack,
    AcmeSettings,
    Commit,
    Launch,
    Nodes,
    Settings,
    frame,
    read_frame,
)

_HEARTBEAT_SECONDS = 0.5
_SLICE_SIZE = 250
_YIELD_SECONDS = 0.02
_BUSY_SECONDS = 0.05
"""The heartbeat interval while many hosts are queried, which keeps each Ack small."""
_START_SECONDS = 60
_ACK_SECONDS = 10


class ForwardedUpdate(NamedTuple):
    packet: bytes
    sender: bytes
    respond: Callable[[bytes], None]


class WorkerProcess:
    """Changes accumulate here while the worker is busy, and are then sent as one commit."""

    def __init__(self, on_ack: Callable[["WorkerProcess", Ack], None]) -> None:
        self.ack: Ack | None = None
        self.applied = -1
        """The latest version of the table that the worker has confirmed."""
        self.pid: int | None = None
        self.lease_ends = 0.0
        """Sent with every commit. It must cover the changes pushed so far."""
        self.acme: AcmeSettings | None = None
        self.signed_zones: tuple[SignedZone, ...] | None = None
        """These two are sent with the next commit."""
        self._responses: list[tuple[int, bytes]] = []
        self._on_ack = on_ack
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

    def respond(self, update_id: int, response: bytes) -> None:
        self._responses.append((update_id, response))
        self._changed.set()

    async def run(self, arguments: Callable[[int], Launch]) -> str:
        """Run the worker until it ends, and return why. It never outlives this call."""
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                process = _spawn(arguments(theirs.fileno()))
            self.pid = process.pid
            try:
                await self._exchange(ours)
            except TimeoutError:
                return "stopped responding"
            except (EOFError, OSError):
                pass
            finally:
                process.kill()
                process.wait()
        return f"ended with status {process.returncode}"

    async def _exchange(self, channel: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=channel)
        try:
            while True:
                version = await self._send(writer)
                timeout = _ACK_SECONDS if self.ack else _START_SECONDS
                self.ack = await _read_ack(reader, timeout)
                self.applied = version
                self._on_ack(self, self.ack)
                if len(self.ack.counts.answers) > _SLICE_SIZE:
                    await wait_until_set(self._changed, _BUSY_SECONDS)
                else:
                    await next_tick(_HEARTBEAT_SECONDS, self._changed)
        finally:
            writer.transport.abort()

    async def _send(self, writer: asyncio.StreamWriter) -> int:
        """Send one commit. No flow control is needed, as only one is ever in flight."""

        def send(message: Settings | Nodes | Commit) -> None:
            if writer.is_closing():
                raise EOFError
            writer.write(frame(message))

        version, nodes, state, settings = self._version, self._nodes, self._state, self._settings
        self._nodes, self._state, self._settings = {}, None, None
        lease_ends = self.lease_ends  # A later lease may rest on changes that this commit lacks.
        signed, self.signed_zones = self.signed_zones, None
        self._changed.clear()
        if settings:
            send(settings)
        items, began = iter(nodes.items()), time.monotonic()
        for _ in range((len(nodes) - 1) // _SLICE_SIZE):
            send(Nodes(encode_changes(islice(items, _SLICE_SIZE))))
            # Yield by time, not after each slice: in an outage each pass of the event loop is slow.
            if time.monotonic() - began > _YIELD_SECONDS:
                await asyncio.sleep(0)
                began = time.monotonic()
        send(Commit(encode_changes(items), state, lease_ends, self.acme, self._responses, signed))
        self.acme, self._responses = None, []
        return version


def _spawn(arguments: Launch) -> subprocess.Popen[bytes]:
    """Start a worker that imports from this process's `sys.path`, not the working directory."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "gslbdns.nameserver", msgspec.json.encode(arguments).decode()],
        stdin=subprocess.DEVNULL,
        pass_fds=(arguments.channel, *arguments.sockets),
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
    )


async def _read_ack(reader: asyncio.StreamReader, seconds: int) -> Ack:
    """Counts one-second waits, so a pause of this process is not blamed on the worker."""
    reading = asyncio.ensure_future(read_frame(reader))
    try:
        for _ in range(seconds):
            await asyncio.wait([reading], timeout=1)
            if reading.done():
                return msgspec.msgpack.decode(reading.result(), type=Ack)
        raise TimeoutError
    finally:
        reading.cancel()  # Also stops asyncio from logging a failure that nobody awaited.
