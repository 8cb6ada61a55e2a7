"""A steady stream of HTTP clients that ask a resolver by name, with a record of what each got."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from itertools import cycle
from typing import NamedTuple

import dns.exception
import dns.rcode

from tests.lab.traefik import get
from tests.lab.waiting import wait_for

INTERVAL = 0.25
"""Between two clients of one application."""


class Visit(NamedTuple):
    began: float
    ended: float
    ttl: int | None
    """What the resolver had left of it."""
    outcome: str
    """The page, which is the tag of the cluster that served it, or else what went wrong."""


class Query(NamedTuple):
    began: float
    ended: float
    nameserver: str
    outcome: str
    """The addresses, or else what went wrong."""


def visit(resolver, app):
    began, ttl = time.monotonic(), None
    try:
        reply = resolver.ask(app.host)
        if reply.answer:
            address, ttl = reply.answer[0][0].address, reply.answer[0].ttl
            status, page = get(address, app.host, app.page)
            outcome = page if status == 200 else f"{status} from {address}"
        else:
            outcome = f"{dns.rcode.to_text(reply.rcode())} with no address"
    except (OSError, HTTPException, dns.exception.Timeout) as error:
        outcome = repr(error)
    return Visit(began, time.monotonic(), ttl, outcome)


def query(replica, app):
    began = time.monotonic()
    try:
        answer = replica.answer(app.host, timeout=10)
    except dns.exception.Timeout:
        answer = "no reply"
    outcome = answer if isinstance(answer, str) else " ".join(sorted(answer))
    return Query(began, time.monotonic(), replica.cluster, outcome)


class Clients:
    """No client waits for another. Beside each, all of `nameservers` are asked directly.

    After the block, `visits` and `queries` have a list for each host, in the order of starting.
    """

    def __init__(self, resolver, nameservers, apps):
        self._resolver, self._nameservers, self._apps = resolver, nameservers, apps
        self._visits = {app.host: [] for app in apps}
        self._queries = {app.host: [] for app in apps}
        self._stopped = threading.Event()
        self._pool = ThreadPoolExecutor(256)

    def __enter__(self):
        self._running = self._pool.submit(self._run)
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._running.result()
        self._pool.shutdown()
        self.visits, self.queries = (
            {host: sorted(future.result() for future in futures) for host, futures in each.items()}
            for each in (self._visits, self._queries)
        )

    def wait_for_round(self):
        """The next visit to each host, once they have all ended."""
        following = [(futures, len(futures)) for futures in self._visits.values()]
        wait_for(lambda: all(len(futures) > index for futures, index in following), "clients")
        return [futures[index].result() for futures, index in following]

    def _run(self):
        for app in cycle(self._apps):
            self._visits[app.host].append(self._pool.submit(visit, self._resolver, app))
            for replica in self._nameservers:
                self._queries[app.host].append(self._pool.submit(query, replica, app))
            if self._stopped.wait(INTERVAL / len(self._apps)):
                return
