"""Chooses the one link over which each report is fetched."""

from msgspec.structs import replace

from gslbdns.fleet.protocol import Link
from gslbdns.fleet.report import UNREACHABLE, Origin
from gslbdns.fleet.state import Fleet

ROUTE_EVERY = 0.05
ADVERTISEMENT_LASTS = 4.0
LINGER = 3.0
"""How long a subscription stays after its report has moved to a better link. Links that deliver in
bursts alternate as the best, so a subscription would otherwise end before it was served."""


class Mesh:
    """Every link carries heartbeats, but a report's entries take only the path with the fewest hops
    that delivers on time. So a replica reads each report once, however many peers can relay it."""

    def __init__(self, fleet: Fleet) -> None:
        self.links: list[Link] = []
        self.routes: dict[Origin, Link] = {}
        self._fleet = fleet
        self._due = fleet.now

    def open(self, cluster: str) -> Link:
        self.links.append(Link(self._fleet, cluster))
        return self.links[-1]

    def close(self, link: object) -> None:
        self.links = [each for each in self.links if each is not link]
        self._due = self._fleet.now

    def arriving(self) -> set[str]:
        """The clusters whose first live report is being received."""
        unknown = {
            tag
            for tag, cluster in self._fleet.clusters.items()
            if cluster.active_report is None or cluster.active_report.source == "restored"
        }
        return unknown.intersection(
            origin.cluster
            for origin, link in self.routes.items()
            if link in self.links and link.advertised[origin].head.synced
        )

    def route(self) -> None:
        fleet = self._fleet
        if fleet.now < self._due and not any(link.needs_routing for link in self.links):
            return
        self._due = fleet.now + ROUTE_EVERY
        # A link that relays has no spare, because its stall would silence other clusters too.
        served = {link.peer for link in self.links if link.has_subscriber}
        served -= {link.peer for link in self.links if link.relays}
        for link in self.links:
            link.needs_routing = False
            link.is_spare = link.peer in served and not link.has_subscriber
            link.advertised = {
                origin: advertisement
                for origin, advertisement in link.advertised.items()
                if fleet.now - advertisement.received_at < ADVERTISEMENT_LASTS
            }
        self.routes = self._best_routes()
        for link in self.links:
            for origin, until in sorted(link.subscribed_until.items()):
                if self.routes.get(origin) is not link and fleet.now > until:
                    link.unsubscribe(origin)
        for origin, link in self.routes.items():
            link.subscribe(origin, until=fleet.now + LINGER)
        for report in fleet.reports():
            if report is not fleet.own:
                route = self.routes.get(report.origin)
                hops = route.advertised[report.origin].head.hops + 1 if route else UNREACHABLE
                report.hops = max(min(hops, UNREACHABLE), 1)

    def _best_routes(self) -> dict[Origin, Link]:
        """The prompt link with the fewest hops, else the most current. A tie keeps the route."""
        fleet = self._fleet
        best: dict[Origin, tuple[tuple[int, ...], Link, float]] = {}
        for link in self.links:
            for origin, (head, received_at) in link.advertised.items():
                age = head.age + fleet.now - received_at
                cost = (0, head.hops) if age < fleet.timing_of(head).prompt else (1, -head.number)
                rank = (*cost, self.routes.get(origin) is not link)
                if origin not in best or rank < best[origin][0]:
                    best[origin] = rank, link, age
        return {
            origin: link
            for origin, (_, link, age) in best.items()
            if fleet.wants(replace(link.advertised[origin].head, age=age))
        }
