"""Reading a large cluster's objects, and following one change. No store, engine or DNS."""

import json
import time
from collections.abc import Iterator

import psutil

from benchmarks.figures import Figure
from gslbdns.claims.catalog import Catalog
from gslbdns.config.schema import Config, SourceConfig, ZoneConfig
from gslbdns.model.objects import Change
from tests.lab.objects import application, changes, endpoint_slice

HOSTS = 10_000
ENDPOINTS = 10
CHANGES = 1_000


def _applications() -> Iterator[list[Change]]:
    for number in range(HOSTS):
        name = f"app-{number}"
        labels = {"app": name, "tier": "web"}
        picked = {"kind": "Ingress", "matchLabels": labels}
        objects = application(
            name, f"{name}.example.com", ["192.0.2.1"], ready=ENDPOINTS, resourceRef=picked
        )
        objects[1]["metadata"]["labels"] = labels
        # As from the API, where no two objects share a string.
        yield changes(*json.loads(json.dumps(objects)))


def _cpu_seconds(catalog: Catalog, batch: list[Change], *, flush: bool) -> float:
    start = time.process_time()
    catalog.observe(batch)
    if flush:
        assert catalog.flush().entries
    return time.process_time() - start


def run() -> list[Figure]:
    catalog = Catalog(
        Config(cluster="eu", zones=(ZoneConfig("example.com"),), source=SourceConfig())
    )
    before = psutil.Process().memory_info().rss
    load = sum(_cpu_seconds(catalog, batch, flush=False) for batch in _applications())
    load += _cpu_seconds(catalog, [], flush=True)
    grown = psutil.Process().memory_info().rss - before
    unready = (changes(endpoint_slice(f"app-{n}", 0, ENDPOINTS)) for n in range(CHANGES))
    change = sum(_cpu_seconds(catalog, batch, flush=True) for batch in unready) / CHANGES
    return [
        Figure("Reading 10,000 hosts with 100,000 endpoints", load, "CPU s", at_most=5),
        Figure("Memory that they take", grown / 1e6, "MB"),
        Figure("One changed EndpointSlice", change * 1e6, "CPU µs"),
    ]
