"""A full garbage collection stops the heartbeats for as long as it walks the tracked objects."""

import gc

from gslbdns.claims.catalog import Catalog
from gslbdns.config.schema import Config, SourceConfig, ZoneConfig
from tests.lab.objects import application, changes
from tests.lab.replica import ZONE

HOSTS = 500


def tracked_objects():
    for _ in range(3):  # Each collection untracks one more level of nested tuples.
        gc.collect()
    return len(gc.get_objects())


def test_the_catalog_adds_few_tracked_objects_for_each_host():
    catalog = Catalog(Config(cluster="eu", source=SourceConfig(), zones=(ZoneConfig(ZONE),)))

    def add_hosts(prefix):
        for number in range(HOSTS):
            name = f"{prefix}-{number}"
            catalog.observe(changes(*application(name, f"{name}.{ZONE}", ["192.0.2.1"])))
        assert len(catalog.flush().entries) >= HOSTS

    add_hosts("first")  # These also build the parsers, whose cost does not grow with the hosts.
    before = tracked_objects()
    add_hosts("second")
    assert (tracked_objects() - before) / HOSTS < 2
