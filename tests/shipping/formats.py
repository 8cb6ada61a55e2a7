"""The formats that 0.2 added, as its writers gave them. Never regenerate these files."""

import json
from pathlib import Path

from gslbdns.model.objects import Key

FORMATS = Path(__file__).with_name("formats-0.2")
KEY = Key("", "ConfigMap", "gslbdns", "stored")


def stored(name):
    return json.loads((FORMATS / name).read_bytes())


class OneConfigMap:
    """Stands in for the API, for a store that only reads."""

    def __init__(self, obj):
        self._obj = obj

    async def get(self, kind, key):
        return self._obj
