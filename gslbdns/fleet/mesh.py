"""Chooses the one link over which each report is fetched."""

from msgspec.structs import replace

from gslbdns.fleet.protocol import Link, Offer
from gslbdns.fleet.report import UNREACHABLE, Origin
from gslbdns.fleet.state import Fleet

ROUTE_EVERY = 0.05
OFFER_LASTS = 4.0
LINGER = 3.0
"""A link that has lost a report to a better one still feeds it for this long. Links that deliver in
bursts take turns at being the best, and each subscription would otherwise be withdrawn before it
had been served."""


class Mesh:
    """Every link carries heartbeats, but a report's entries cross only the shortest prompt path.
    So a replica reads each report once, however many peers could relay it."""

    def __init__(self, fleet: Fleet) -> None:
        self.links: list[Link] = []
        self.feeds: dict[Origin, Link] = {}
        self._fleet = fleet
        self._due = fleet.now

    def open(self, cluster: str) -> Link:
        self.links.append(Link(self._fleet, cluster))
        return self.links[-1]

    def close(self, link: object) -> None:
        self.links = [each for each in self.links if each is not link]
        self._due = self._fleet.now

    def expected(self) -> set[str]:
        """The clusters whose first live report is crossing a link."""
        unspoken = {
            tag
            for tag, cluster in self._fleet.clusters.items()
            if cluster.active_report is None or cluster.active_report.source == "saved"
        }
        return unspoken.intersection(
            origin.cluster
            for origin, link in self.feeds.items()
            if link in self.links and link.offers[origin].head.synced
        )

    def route(self) -> None:
        """Does nothing if it has run lately and no link has anything new to route."""
        fleet = self._fleet
        if fleet.now < self._due and not any(link.needs_routing for link in self.links):
            return
        self._due = fleet.now + ROUTE_EVERY
        best: dict[Origin, tuple[tuple[int, ...], Link]] = {}
        served = {link.peer for link in self.links if link.has_subscriber}
        # A stall of a link that relays would leave other clusters unheard too.
        served -= {link.peer for link in self.links if link.relays}
        for link in self.links:
            link.needs_routing = False
            link.is_spare = link.peer in served and not link.has_subscriber
            link.offers = {
                origin: offer
                for origin, offer in link.offers.items()
                if fleet.now - offer.received_at < OFFER_LASTS
            }
            for origin, offer in link.offers.items():
                rank = (*self._rank(offer), self.feeds.get(origin) is not link)
                if origin not in best or rank < best[origin][0]:
                    best[origin] = rank, link
        self.feeds = {
            origin: link for origin, (_, link) in best.items() if self._wanted(link.offers[origin])
        }
        for link in self.links:
            for origin in sorted(link.subscribed):
                if self.feeds.get(origin) is not link and fleet.now > link.subscribed[origin]:
                    link.unsubscribe(origin)
        for origin, link in self.feeds.items():
            if origin not in link.subscribed:
                link.subscribe(origin)
            link.subscribed[origin] = fleet.now + LINGER
        for report in fleet.reports():
            if report is not fleet.own:
                feed = self.feeds.get(report.origin)
                hops = feed.offers[report.origin].head.hops + 1 if feed else UNREACHABLE
                report.hops = max(min(hops, UNREACHABLE), 1)

    def _age(self, offer: Offer) -> float:
        return offer.head.age + self._fleet.now - offer.received_at

    def _rank(self, offer: Offer) -> tuple[int, int]:
        prompt = self._age(offer) < self._fleet.timing_of(offer.head).prompt
        return (0, offer.head.hops) if prompt else (1, -offer.head.number)

    def _wanted(self, offer: Offer) -> bool:
        return self._fleet.wants(replace(offer.head, age=self._age(offer)))
