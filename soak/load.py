"""Asks every nameserver for every host, over and over, and hands the replies to the judge."""

import random
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from itertools import count, cycle, product
from typing import NamedTuple, Self

import dns.message
import dns.rrset

from soak.judge import Judge
from soak.replies import read
from soak.script import NAMES, SURVIVOR, ZONE, Name, UnknownName

RATE = 1500
TIMEOUT = 2.0
TICK = 0.01
SIGNED_EVERY = 4
"""One round of queries in this many sets DO."""
UNKNOWN_EVERY = 20
"""A random name follows this many other queries. A third of them are the survivor's with DO,
which is 24 a second, and fills a worker's cache of 8,192 in six minutes."""
_PLACEHOLDER = "x" * 16


class Query(NamedTuple):
    server: str
    name: Name
    signed: bool
    without_id: bytes


class Load:
    """`servers` may change while it runs. Without the zone's `keys`, no query sets DO."""

    def __init__(
        self,
        judge: Judge,
        servers: Mapping[str, tuple[str, int]],
        keys: dns.rrset.RRset | None = None,
    ) -> None:
        self._judge, self._servers, self._keys = judge, servers, keys
        self._waiting: dict[bytes, tuple[Query, tuple[str, int], float]] = {}
        """By query id, the oldest first: the query, where it went, and when."""
        self._read = lambda reply, signed: read(reply, keys if signed else None)
        self._read_cached = lru_cache(maxsize=8192)(self._read)
        self._stopped = threading.Event()
        self._thread = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        self._running = self._thread.submit(self._run)
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.shutdown()
        self._running.result()

    def _run(self) -> None:
        ids = cycle(number.to_bytes(2) for number in range(1 << 16))
        turns = queries(list(self._servers), signing=self._keys is not None)
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
            due = time.monotonic()
            while not self._stopped.is_set():
                # After a stall of its own, it does not make up for more than a tick.
                due = max(due + TICK, time.monotonic())
                for _ in range(round(RATE * TICK)):
                    query, query_id = next(turns), next(ids)
                    endpoint = self._servers[query.server]
                    self._waiting[query_id] = query, endpoint, time.monotonic()
                    client.sendto(query_id + query.without_id, endpoint)
                time.sleep(max(due - time.monotonic(), 0))
                self._receive(client)

    def _receive(self, client: socket.socket) -> None:
        began = time.monotonic()
        with suppress(BlockingIOError):
            while True:
                self._take(*client.recvfrom(4096, socket.MSG_DONTWAIT))
        while self._waiting:
            query_id, (query, _, sent) = next(iter(self._waiting.items()))
            if began - sent < TIMEOUT:
                break
            del self._waiting[query_id]
            self._judge.unanswered(query.server, sent, sent + TIMEOUT)

    def _take(self, reply: bytes, sender: tuple[str, int]) -> None:
        if reply[:2] not in self._waiting:
            return
        query, endpoint, sent = self._waiting[reply[:2]]
        # A replica that thaws replies to queries so old that their ids are in use again.
        if sender == endpoint and _is_reply_to(query, reply[2:]):
            del self._waiting[reply[:2]]
            now = time.monotonic()
            reader = self._read if isinstance(query.name, UnknownName) else self._read_cached
            answer = reader(reply[2:], query.signed)
            self._judge.replied(query.server, query.name, answer, sent, now, query.signed)


def queries(servers: list[str], *, signing: bool) -> Iterator[Query]:
    rounds = {
        signed: [
            Query(server, name, signed, _wire(name.name, signed))
            for name, server in product(NAMES, servers)
        ]
        for signed in (False, signing)
    }
    unknown, numbers = _unknown(servers, signing), count(1)
    for turn in count():
        for query in rounds[signing and turn % SIGNED_EVERY == 0]:
            yield query
            if next(numbers) % UNKNOWN_EVERY == 0:
                yield next(unknown)


def _unknown(servers: list[str], signing: bool) -> Iterator[Query]:
    """Each signed denial takes a validation of its own, so few go to the other nameservers."""
    wires = {signed: _wire(f"{_PLACEHOLDER}.{ZONE}", signed) for signed in (False, signing)}
    measured = SURVIVOR if SURVIVOR in servers else servers[0]
    for with_do, other in cycle(product((signing, False, False), servers)):
        for server, signed in (measured, signing), (measured, False), (other, with_do):
            label = random.randbytes(len(_PLACEHOLDER) // 2).hex()
            wire = wires[signed].replace(_PLACEHOLDER.encode(), label.encode())
            yield Query(server, UnknownName(), signed, wire)


def _wire(name: str, signed: bool) -> bytes:
    return dns.message.make_query(name, "A", want_dnssec=signed).to_wire()[2:]


def _is_reply_to(query: Query, without_id: bytes) -> bool:
    """By the first label, and by the count of additional records, which shows EDNS."""
    end = 11 + query.without_id[10]
    return without_id[8:end] == query.without_id[8:end]
