"""A catalog, and the report that its updates add up to."""

from copy import deepcopy

from gslbdns.claims.catalog import Catalog
from gslbdns.config.schema import Config, SourceConfig, ZoneConfig
from gslbdns.model.keys import ClaimKey, RecordsKey
from tests.lab.objects import changes, deletions, key_of

ZONE = "cloud.example.com"
HOST = f"app.{ZONE}"
ADDRESSES = ("192.0.2.1",)


def config(**fields):
    fields = {"cluster": "eu", "zones": (ZoneConfig(ZONE),), **fields}
    return Config(source=SourceConfig(), **fields)


def created(day):
    return {"creationTimestamp": f"2025-01-{day:02}T00:00:00Z"}


def edited(obj, path, value):
    """A copy of `obj` with another value at `path`, such as `spec.rules.0.host`."""
    result = parent = deepcopy(obj)
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in steps:
        parent = parent[step] if isinstance(step, int) else parent.setdefault(step, {})
    parent[last] = value
    return result


class World:
    def __init__(self, *objects, **config_fields):
        self.catalog = Catalog(config(**config_fields))
        self.entries = {}
        self.apply(*objects)

    def apply(self, *objects):
        self.catalog.observe(changes(*objects))
        return self.flush()

    def delete(self, *objects):
        self.catalog.observe(deletions(*objects))
        return self.flush()

    def configure(self, **config_fields):
        self.catalog.configure(config(**config_fields))
        return self.flush()

    def flush(self, limit=None):
        update = self.catalog.flush(limit)
        for key, entry in update.entries.items():
            assert entry != self.entries.get(key), f"{key} was sent, and has not changed"
            if entry is None:
                del self.entries[key]
            else:
                assert entry.key == key
                self.entries[key] = entry
        return update

    @property
    def hosts(self):
        return {key.host for key in self.entries if isinstance(key, ClaimKey)}

    def claim(self, host=HOST):
        return self.entries[ClaimKey(host)]

    def site(self, host=HOST):
        return self.claim(host).site

    def backends(self, host=HOST):
        return [f"{each.namespace}/{each.name}" for each in self.site(host).backends]

    def liveness_probe(self, host=HOST):
        check = self.claim(host).liveness_probe
        return check and (check.protocol, check.port)

    def records(self, name):
        entry = self.entries.get(RecordsKey(name))
        return [(record.type, record.data) for record in entry.records] if entry else []

    def view(self, obj):
        return self.catalog.view(key_of(obj))

    def reasons(self, obj):
        return [notice.reason for notice in self.view(obj).notices]

    @property
    def faults(self):
        return "\n".join(map(str, self.catalog.faults()))
