"""What the feeder and an answering process say to each other.

The feeder sends any number of Settings and Nodes, then a Commit, and waits for the Report. With
nothing to say it still commits, as a heartbeat.
"""

import asyncio

from msgspec import Struct, msgpack

from gslbdns.config.section import Endpoint
from gslbdns.config.serving import DnsConfig, GeoipConfig
from gslbdns.dns.counters import Counts
from gslbdns.dns.table import Changes
from gslbdns.model.answer import TableState
from gslbdns.model.fault import Fault

HEARTBEAT_SECONDS = 0.5


class Start(Struct):
    """The process's one argument, in JSON."""

    channel: int
    """A file descriptor, as are the sockets."""
    sockets: list[int]
    internal_endpoints: list[Endpoint]
    """The process binds these itself, and only while it can answer."""
    silence_seconds: float


class Settings(Struct, frozen=True, tag=True):
    dns: DnsConfig
    geoip: GeoipConfig | None
    cookie_secret: bytes


class Nodes(Struct, tag=True):
    nodes: Changes


class Commit(Struct, tag=True):
    nodes: Changes
    """The last of them, so that a small update is one message."""
    state: TableState | None


class Report(Struct):
    counts: Counts
    latencies: list[int]
    """How many samples fell in each bucket."""
    latency_sum: float
    listening: bool
    faults: list[Fault]
    """Those that still hold."""
    warnings: list[str]
    """For the feeder to log, in the format that the user chose."""


def frame(message: Settings | Nodes | Commit | Report) -> bytes:
    data = msgpack.encode(message)
    return len(data).to_bytes(4) + data


async def read_frame(reader: asyncio.StreamReader) -> bytes:
    """Raises EOFError or OSError once the other process is gone."""
    return await reader.readexactly(int.from_bytes(await reader.readexactly(4)))
