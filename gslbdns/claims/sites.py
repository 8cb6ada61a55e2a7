"""This cluster as a site: an offer's addresses and the health of its backends."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from gslbdns.claims import notices
from gslbdns.claims.addresses import Balancer, canonical_address
from gslbdns.claims.backends import Tally, tally
from gslbdns.claims.drafts import Offer
from gslbdns.claims.inventory import Inventory, Topic, TrackingReader
from gslbdns.model.entries import Site
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Key


class Hostnames:
    """The load balancers' names that are in use, and what they last resolved to."""

    def __init__(self) -> None:
        self._users: Counter[str] = Counter()
        self._answers: dict[str, tuple[str, ...]] = {}
        self._wanted: frozenset[str] | None = frozenset()

    def exchange(self, old: Collection[str], new: Collection[str]) -> None:
        if old == new:
            return
        self._users.update(new)
        self._users.subtract(old)
        self._wanted = None

    def wanted(self) -> frozenset[str]:
        # An answer goes only as the caller learns that it is not wanted: none is sent twice.
        if self._wanted is None:
            self._users = +self._users
            self._wanted = frozenset(self._users)
            self._answers = {
                name: self._answers[name] for name in self._answers.keys() & self._wanted
            }
        return self._wanted

    def answer(self, hostname: str, addresses: Iterable[str]) -> list[Topic]:
        """Take note of an answer, and return the topics that it touches."""
        usable = tuple(sorted(set(usable_addresses(addresses))))
        if self._answers.get(hostname) == usable:
            return []
        self._answers[hostname] = usable
        return [("hostname", hostname)]

    def addresses(self, balancer: Balancer, reader: TrackingReader) -> tuple[tuple[str, ...], bool]:
        """All that are known, and whether some name has had no answer yet."""
        if not balancer.hostnames:
            return balancer.addresses, False
        reader.topics += [("hostname", name) for name in balancer.hostnames]
        answers = [self._answers.get(name) for name in balancer.hostnames]
        found = {*balancer.addresses, *(address for each in answers for address in each or ())}
        return tuple(sorted(found)), None in answers

    def has_address(self, hostname: str) -> bool:
        return bool(self._answers.get(hostname))


def usable_addresses(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        try:
            yield canonical_address(text)
        except ValueError:
            continue


class Sites:
    def __init__(self, inventory: Inventory, hostnames: Hostnames) -> None:
        self._inventory = inventory
        self._hostnames = hostnames
        self._tallies: dict[tuple[tuple[Key, ...], bool], Tally] = {}

    def forget(self) -> None:
        """Call at each change. In between, many hosts with one Service count it once."""
        self._tallies.clear()

    def site(self, offer: Offer, name: str, reader: TrackingReader) -> Site:
        binding, exposure = offer.binding, offer.gslb.exposure
        if not exposure.is_local:
            return Site(name)
        question = binding.backends, exposure.counts_imported
        if question not in self._tallies:
            self._tallies[question] = tally(*question, TrackingReader(self._inventory))
        backends, endpoints, readiness, topics = self._tallies[question]
        reader.topics += topics
        enough = all if exposure.needs_all_backends else any
        podless = (binding.podless or bool(backends)) and not (readiness or binding.unfollowed)
        ready = binding.open and (podless or (bool(readiness) and enough(readiness)))
        addresses, unresolved = self._hostnames.addresses(binding.balancer, reader)
        return Site(
            name,
            addresses,
            ready,
            endpoints,
            backends,
            unresolved,
            hostnames=binding.balancer.hostnames,
            blank=offer.blank,
            podless=podless and binding.open,
            incomplete=not ready and _could_be_ready(offer, readiness),
        )

    def shortcomings(self, offer: Offer, site: Site) -> Iterator[Notice]:
        """What the cluster lacks. Pods that are not ready are no mistake, and are not listed."""
        binding = offer.binding
        if not (offer.gslb.exposure.is_local and binding.open):
            return
        if not (site.backends or site.podless):
            yield notices.no_backend(binding.host)
        for backend in site.backends:
            if not backend.found:
                yield notices.backend_not_found(binding.host, backend.namespace, backend.name)
        for hostname in binding.balancer.hostnames:
            if not self._hostnames.has_address(hostname):
                yield notices.unresolved(hostname)
        if binding.balancer == Balancer():
            yield notices.no_address(binding.host)


def _could_be_ready(offer: Offer, readiness: tuple[bool | None, ...]) -> bool:
    """Whether the site might be ready if every absent object were there."""
    binding = offer.binding
    if not (binding.open or offer.lacks_ingress):
        return False
    hopes = [each is not False for each in readiness]
    if binding.lacks_backend or (offer.lacks_ingress and not hopes):
        hopes.append(True)
    return bool(hopes) and (all if offer.gslb.exposure.needs_all_backends else any)(hopes)
