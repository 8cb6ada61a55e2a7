"""Exports the nameservers' counters to Prometheus. No label value is taken from a query.

`web.host_metrics` exports the answer counts of each host.
"""

from collections.abc import Iterator
from itertools import accumulate

from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from gslbdns.dns.codes import RCODE_NAMES
from gslbdns.nameserver.pool import Nameserver
from gslbdns.nameserver.sampler import BUCKETS

_BOUNDS = [floatToGoString(bound) for bound in (*BUCKETS, float("inf"))]  # type: ignore[no-untyped-call]
_ALWAYS_SHOWN = {("A", rcode): 0 for rcode in RCODE_NAMES.values()}
"""Series that exist from the start, because `rate()` misses a new series' first increase."""


class NameserverCollector(Collector):
    def __init__(self, nameservers: list[Nameserver]) -> None:
        self._nameservers = nameservers

    def collect(self) -> Iterator[Metric]:
        queries = _counter("queries", "Queries that got a response.", "type", "rcode")
        limited = _counter("rate_limited", "Queries past the rate limit.", "action")
        closed = _counter("tcp_closed", "TCP connections that the server ended.", "reason")
        truncated = _counter("truncated", "Responses that were too large for UDP.")
        ignored = _counter("ignored", "Packets that were responses, or had no header.")
        restarts = _counter("worker_restarts", "Answering processes that were replaced.")
        updates = _counter("updates_limited", "Updates refused for their rate or their size.")
        unlogged = _counter("log_dropped", "Entries that the query log dropped.", "sink")
        signatures = _counter("signatures", "Signatures that were made, not taken from a cache.")
        unsigned = _counter("signing_limited", "Queries refused as the signing budget was spent.")
        latency = HistogramMetricFamily(
            "gslbdns_dns_response_seconds",
            "Time to build a response, for a sample of the queries.",
            labels=["listener"],
        )
        for nameserver in self._nameservers:
            listener, totals = nameserver.listener, nameserver.totals
            for labels, count in {**_ALWAYS_SHOWN, **totals.queries}.items():
                queries.add_metric([listener, *labels], count)
            for action in ("slipped", "dropped"):
                limited.add_metric([listener, action], totals.events[action])
            for reason in ("idle", "evicted"):
                closed.add_metric([listener, reason], totals.events[reason])
            for sink, count in totals.log_drops.items():
                unlogged.add_metric([listener, sink], count)
            updates.add_metric([listener], totals.events["updates_limited"])
            signatures.add_metric([listener], totals.events["signatures"])
            unsigned.add_metric([listener], totals.events["signing_limited"])
            truncated.add_metric([listener], totals.events["truncated"])
            ignored.add_metric([listener], totals.events["ignored"])
            restarts.add_metric([listener], totals.restarts)
            buckets = list(zip(_BOUNDS, accumulate(totals.latencies), strict=True))
            latency.add_metric([listener], buckets, totals.latency_sum)
        yield from (
            queries,
            latency,
            limited,
            closed,
            truncated,
            ignored,
            restarts,
            unlogged,
            updates,
            signatures,
            unsigned,
        )


def _counter(name: str, description: str, *labels: str) -> CounterMetricFamily:
    return CounterMetricFamily(f"gslbdns_dns_{name}", description, labels=["listener", *labels])
