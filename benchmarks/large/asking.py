"""Asks for thousands of hosts at little cost to either side."""

import socket
import time
from collections import deque
from collections.abc import Sequence

from benchmarks.baselines.latency import question

IN_FLIGHT = 128
PAUSE = 0.005


class Asker:
    def __init__(self, endpoint: tuple[str, int], hosts: Sequence[str]) -> None:
        self._endpoint = endpoint
        self._queries = [b"\0\0" + question(host) for host in hosts]

    def await_all(self, address: str, timeout: float = 120) -> float:
        """Returns the time by which every host has been seen to answer with that address alone."""
        packed, waiting = socket.inet_aton(address), deque(self._queries)
        deadline = time.monotonic() + timeout
        with socket.socket(type=socket.SOCK_DGRAM) as client:
            client.settimeout(10)
            client.connect(self._endpoint)
            while waiting:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"{len(waiting)} hosts never answered {address}")
                asked = [waiting.popleft() for _ in range(min(IN_FLIGHT, len(waiting)))]
                for query in asked:
                    client.send(query)
                replies = [client.recv(512) for _ in asked]
                # What lies between the header and the one record of 16 bytes is the question.
                right = {r[12:-16] for r in replies if r[6:8] == b"\0\1" and r.endswith(packed)}
                wrong = [query for query in asked if query[12:] not in right]
                waiting += wrong
                if 2 * len(wrong) > len(asked):
                    time.sleep(PAUSE)
        return time.monotonic()
