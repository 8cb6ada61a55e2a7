"""Gathers the round trips that the clusters have published, by client network."""

from functools import lru_cache

from gslbdns.fleet.state import Fleet
from gslbdns.model.decision import Distances
from gslbdns.model.entries import RoundTrips
from gslbdns.model.keys import ROUND_TRIPS


def distances(fleet: Fleet) -> tuple[Distances, ...]:
    """A sibling's figures stand in until a cluster's active replica has measured its own."""
    published = []
    for tag, cluster in fleet.clusters.items():
        if not any(ROUND_TRIPS in report.entries for report in cluster.reports.values()):
            continue
        reports = (cluster.active_report, *sorted(cluster.members, key=lambda r: r.origin))
        entries = (report.entries.get(ROUND_TRIPS) for report in reports if report)
        if entry := next((each for each in entries if isinstance(each, RoundTrips)), None):
            published.append((tag, entry))
    return _by_network(tuple(published))


@lru_cache(maxsize=8)
def _by_network(published: tuple[tuple[str, RoundTrips], ...]) -> tuple[Distances, ...]:
    by_network: dict[str, dict[str, int]] = {}
    for tag, entry in published:
        for each in entry.measured:
            for network in each.networks:
                by_network.setdefault(network, {})[tag] = each.milliseconds
    grouped: dict[tuple[tuple[str, int], ...], list[str]] = {}
    for network, by_site in sorted(by_network.items()):
        grouped.setdefault(tuple(by_site.items()), []).append(network)
    return tuple(Distances(tuple(networks), by_site) for by_site, networks in grouped.items())
