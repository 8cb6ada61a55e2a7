"""Asks every nameserver for every host, over and over, and hands the replies to the judge."""

import select
import socket
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import cycle, product
from typing import Self

import dns.exception
import dns.message
import dns.rcode

from soak.judge import Judge
from soak.model import Answer
from soak.script import NAMES, Name

RATE = 1500
TIMEOUT = 2.0
TICK = 0.01


class Load:
    def __init__(self, judge: Judge, servers: Mapping[str, tuple[str, int]]) -> None:
        self._judge, self._servers = judge, servers
        self._waiting: dict[bytes, tuple[str, Name, float]] = {}
        """By query id, the oldest first."""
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
        questions = {host: dns.message.make_query(host.name, "A").to_wire()[2:] for host in NAMES}
        ids = cycle(number.to_bytes(2) for number in range(1 << 16))
        turns = cycle(product(NAMES, self._servers))
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as client:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 22)
            due = time.monotonic()
            while not self._stopped.is_set():
                # After a stall of its own, it does not make up for more than a tick.
                due = max(due + TICK, time.monotonic())
                for _ in range(round(RATE * TICK)):
                    (host, server), query_id = next(turns), next(ids)
                    self._waiting[query_id] = server, host, time.monotonic()
                    client.sendto(query_id + questions[host], self._servers[server])
                time.sleep(max(due - time.monotonic(), 0))
                self._receive(client)

    def _receive(self, client: socket.socket) -> None:
        began = time.monotonic()
        while select.select([client], [], [], 0)[0]:
            reply, sender = client.recvfrom(4096)
            asked = self._waiting.get(reply[:2])
            # A replica that thaws replies to queries so old that their ids are in use again.
            if asked and sender == self._servers[asked[0]] and _is_about(reply, asked[1]):
                server, host, sent = self._waiting.pop(reply[:2])
                self._judge.replied(server, host, _read(reply[2:], host), sent, time.monotonic())
        while self._waiting:
            query_id, (server, _, sent) = next(iter(self._waiting.items()))
            if began - sent < TIMEOUT:
                break
            del self._waiting[query_id]
            self._judge.unanswered(server, sent, sent + TIMEOUT)


def _is_about(reply: bytes, host: Name) -> bool:
    label = host.name.partition(".")[0].encode()
    return reply[12:].startswith(bytes([len(label)]) + label)


@lru_cache(maxsize=4096)
def _read(without_id: bytes, host: Name) -> Answer:
    try:
        reply = dns.message.from_wire(b"\0\0" + without_id)
    except dns.exception.DNSException:
        return "a malformed reply"
    if reply.rcode():
        return dns.rcode.to_text(reply.rcode())
    if any(str(rrset.name) != f"{host.name}." for rrset in reply.answer):
        return "another name's records"
    return frozenset(str(record) for rrset in reply.answer for record in rrset)
