"""The messages between the main process and a worker.

The main process sends any number of Settings and Nodes, then a Commit, and waits for the worker's
Ack. When nothing has changed, it sends an empty Commit as a heartbeat.
"""

import asyncio

from msgspec import Struct, field, msgpack

from gslbdns.config.query_log import QueryLogConfig
from gslbdns.config.section import Endpoint
from gslbdns.config.serving import DnsConfig, GeoipConfig
from gslbdns.dns.counters import Counts
from gslbdns.dns.table import Changes
from gslbdns.model.answer import TableState
from gslbdns.model.dnssec import SignedZone
from gslbdns.model.fault import Fault


class Launch(Struct):
    """The worker's only command-line argument, as JSON."""

    channel: int
    """An inherited file descriptor, as is each of `sockets`."""
    sockets: list[int]
    internal_endpoints: list[Endpoint]
    """The worker binds these itself, and only while it can answer."""
    silence_seconds: float


class Settings(Struct, frozen=True, tag=True):
    dns: DnsConfig
    geoip: GeoipConfig | None
    cookie_secret: bytes
    query_log: QueryLogConfig = QueryLogConfig()
    cluster: str = ""


class AcmeSettings(Struct, frozen=True):
    takes_updates: bool = False
    tokens: dict[str, tuple[str, ...]] = field(default_factory=dict)


class UpdatePacket(Struct, frozen=True):
    id: int
    packet: bytes
    sender: bytes


class Nodes(Struct, tag=True):
    nodes: Changes


class Commit(Struct, tag=True):
    nodes: Changes
    """The last slice of the changes, so that a small update takes one message."""
    state: TableState | None
    lease_ends: float = 0.0
    """By the machine's monotonic clock. From then on, a leased answer is SERVFAIL."""
    acme: AcmeSettings | None = None
    """None if it has not changed."""
    responses: list[tuple[int, bytes]] = field(default_factory=list)
    """To updates, by their ids."""
    signed_zones: tuple[SignedZone, ...] | None = None
    """None if they have not changed. They travel with the table, so that no zone lacks its keys."""


class Ack(Struct):
    """Confirms a commit, and reports the worker's counters since its last Ack."""

    counts: Counts
    latencies: list[int]
    """How many samples fell in each bucket."""
    latency_sum: float
    listening: bool
    faults: list[Fault]
    """The faults that are present at the time of this Ack."""
    warnings: list[str]
    """Messages for the main process to log, since only it has the configured log format."""
    log_drops: dict[str, int]
    """The entries that the query log has dropped, by destination."""
    updates: list[UpdatePacket]


def frame(message: Settings | Nodes | Commit | Ack) -> bytes:
    data = msgpack.encode(message)
    return len(data).to_bytes(4) + data


async def read_frame(reader: asyncio.StreamReader) -> bytes:
    """Raises EOFError or OSError once the other process is gone."""
    return await reader.readexactly(int.from_bytes(await reader.readexactly(4)))
