"""Scrapes a replica as Prometheus does."""

import time
from urllib.request import Request

from tests.lab.replica import Replica, direct


def scrape(replica: Replica) -> tuple[float, bytes]:
    """The seconds that it took, and the body as it was sent."""
    began = time.monotonic()
    request = Request(f"{replica.url}/metrics", headers={"Accept-Encoding": "gzip"})
    with direct.open(request, timeout=60) as response:
        body = response.read()
    return time.monotonic() - began, body
