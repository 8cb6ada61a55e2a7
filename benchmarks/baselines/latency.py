"""A steady load of UDP queries, from a process of its own, and how long the replies took.

    with SteadyLoad(port, names, rate=10_000) as load:
        ...  # whatever might disturb the server
    load.result.p99

The loop is open: queries leave on schedule, answered or not, so a stall shows in full. A reply's
time is the kernel's, so the wait of this process for a core does not count against the server.
"""

import json
import select
import socket
import struct
import subprocess
import sys
import time
from array import array
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

TIMEOUT = 2.0
TICK = 0.001
MAX_BURST = 64
"""After a stall of its own the load catches up in steps, not to overflow the server's socket."""
IDS = 1 << 16
SO_TIMESTAMPNS = 35
SO_RCVBUFFORCE = 33
OPT_WITH_DO = struct.pack("!BHHIH", 0, 41, 1232, 0x8000, 0)
RRSIG_IN = struct.pack("!HH", 46, 1)


@dataclass(frozen=True)
class Latency:
    sent: int
    seconds: float
    lost: int
    """Not answered within TIMEOUT."""
    failed: int
    """Answered with an error, or with no record."""
    p50: float
    """In milliseconds, as are the next two. A lost query counts as TIMEOUT."""
    p99: float
    worst: float
    truncated: int
    signed: int
    """Answered with an RRSIG."""

    @property
    def rate(self) -> float:
        return self.sent / self.seconds


class SteadyLoad:
    """Asks 127.0.0.1 for the A records of `names`, in turn, for as long as the block lasts."""

    result: Latency

    def __init__(self, port: int, names: Sequence[str], rate: float, *, do: bool = False) -> None:
        if not 0 < rate * TIMEOUT < IDS:
            raise ValueError(f"the rate must lie between 0 and {IDS / TIMEOUT:.0f} a second")
        self._order = json.dumps([port, list(names), rate, do])

    def __enter__(self) -> Self:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = subprocess.Popen([sys.executable, "-I", __file__], **pipes)
        print(self._order, file=self._process.stdin, flush=True)
        self._process.stdout.readline()
        return self

    def __exit__(self, *_: object) -> None:
        self.result = Latency(**json.loads(self._process.communicate()[0]))


class _Client:
    def __init__(self, port: int, names: Sequence[str], do: bool) -> None:
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        try:
            self.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 24)
        except PermissionError:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)
        self.socket.bind(("127.0.0.1", 0))
        self.server = "127.0.0.1", port
        self.questions = [question(name, do=do) for name in names]
        self.sent = self.failed = self.truncated = self.signed = 0
        self.sent_at = [0.0] * IDS
        self.took = array("f")

    def send(self, count: int) -> None:
        questions, sendto, server = self.questions, self.socket.sendto, self.server
        for number in range(self.sent, self.sent + count):
            query = (number % IDS).to_bytes(2) + questions[number % len(questions)]
            self.sent_at[number % IDS] = time.time()
            sendto(query, server)
        self.sent += count

    def receive(self) -> None:
        while True:
            try:
                reply, [(_, _, stamp)], _, _ = self.socket.recvmsg(512, 64, socket.MSG_DONTWAIT)
            except BlockingIOError:
                return
            seconds, nanoseconds = struct.unpack("ll", stamp)
            took = seconds + nanoseconds / 1e9 - self.sent_at[reply[0] << 8 | reply[1]]
            if took < TIMEOUT:
                self.took.append(took)
                self.failed += bool(reply[3] & 15 or not (reply[6] or reply[7]))
                self.truncated += bool(reply[2] & 2)
                self.signed += reply.find(RRSIG_IN, 12) > 0


def question(name: str, *, do: bool = False) -> bytes:
    """A query for an A record, less its id."""
    labels = b"".join(bytes([len(label)]) + label for label in name.encode().split(b"."))
    return struct.pack("!5H", 0, 1, 0, 0, do) + labels + b"\0\0\1\0\1" + OPT_WITH_DO * do


def _load(port: int, names: Sequence[str], rate: float, do: bool) -> Latency:
    client = _Client(port, names, do)
    print("started", flush=True)
    began = time.monotonic()
    while True:
        client.send(min(int((time.monotonic() - began) * rate) + 1 - client.sent, MAX_BURST))
        stopped = select.select([sys.stdin], [], [], max(TICK, 1 / rate))[0]
        client.receive()
        if stopped:
            break
    ended = time.monotonic()
    while len(client.took) < client.sent and time.monotonic() < ended + TIMEOUT:
        select.select([client.socket], [], [], 0.1)
        client.receive()
    lost = client.sent - len(client.took)
    took = [*sorted(client.took), *[TIMEOUT] * lost]
    p50, p99, worst = (1000 * took[int(share * (len(took) - 1))] for share in (0.5, 0.99, 1))
    kinds = client.truncated, client.signed
    return Latency(client.sent, ended - began, lost, client.failed, p50, p99, worst, *kinds)


if __name__ == "__main__":
    print(json.dumps(asdict(_load(*json.loads(input())))))
