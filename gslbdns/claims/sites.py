"""Builds this cluster's Site for a host: its addresses, and the readiness of its backends."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from gslbdns.claims.addresses import Balancer, usable_addresses
from gslbdns.claims.backends import BackendCounts, count_backends
from gslbdns.claims.candidates import HostCandidate
from gslbdns.claims.notices import MissingObject, no_address, not_routed
from gslbdns.claims.resources import Resources, TrackingReader
from gslbdns.kube.kinds import SERVICE, key_for
from gslbdns.model.entries import Site, View
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Key


class Hostnames:
    """The load balancer hostnames that are in use, and the addresses that they last resolved to."""

    def __init__(self) -> None:
        self._users: Counter[str] = Counter()
        self._answers: dict[str, tuple[str, ...]] = {}
        self._wanted: frozenset[str] | None = frozenset()

    def replace(self, old: Collection[str], new: Collection[str]) -> None:
        if old == new:
            return
        self._users.update(new)
        self._users.subtract(old)
        self._wanted = None

    def wanted(self) -> frozenset[str]:
        # A running lookup reports only changes, so its answer is kept until the lookup is stopped.
        if self._wanted is None:
            self._users = +self._users
            self._wanted = frozenset(self._users)
            self._answers = {name: a for name, a in self._answers.items() if name in self._wanted}
        return self._wanted

    def set_addresses(self, hostname: str, addresses: Iterable[str]) -> bool:
        """Store the result of a lookup, and return whether it differs from the last one."""
        before = self._answers.get(hostname)
        self._answers[hostname] = tuple(sorted(set(usable_addresses(addresses))))
        return self._answers[hostname] != before

    def addresses(self, balancer: Balancer, reader: TrackingReader) -> tuple[tuple[str, ...], bool]:
        """The load balancer's known addresses, and whether one of its hostnames is unresolved."""
        if not balancer.hostnames:
            return balancer.addresses, False
        reader.dependencies += [("hostname", name) for name in balancer.hostnames]
        answers = [self._answers.get(name) for name in balancer.hostnames]
        found = {*balancer.addresses, *(address for each in answers for address in each or ())}
        return tuple(sorted(found)), None in answers

    def has_address(self, hostname: str) -> bool:
        return bool(self._answers.get(hostname))


class SiteBuilder:
    def __init__(self, resources: Resources, hostnames: Hostnames) -> None:
        self._resources = resources
        self._hostnames = hostnames
        self._counts: dict[tuple[tuple[Key, ...], bool], BackendCounts] = {}

    def clear_cache(self) -> None:
        """Call after any object changes. Until then, hosts with equal backends share one count."""
        self._counts.clear()

    def site(self, candidate: HostCandidate, name: str, reader: TrackingReader) -> Site:
        binding, exposure = candidate.binding, candidate.gslb.exposure
        if not exposure.is_local:
            return Site(name)
        query = binding.backends, exposure.counts_imported
        if query not in self._counts:
            self._counts[query] = count_backends(*query, TrackingReader(self._resources))
        backends, endpoints, readiness, dependencies = self._counts[query]
        reader.dependencies += dependencies
        enough = all if exposure.needs_all_backends else any
        podless = (binding.podless or bool(backends)) and not (readiness or binding.missing_backend)
        ready = binding.routed and (podless or (bool(readiness) and enough(readiness)))
        ready &= not binding.failure
        addresses, unresolved = self._hostnames.addresses(binding.balancer, reader)
        return Site(
            name,
            addresses,
            ready,
            endpoints,
            backends,
            unresolved,
            hostnames=binding.balancer.hostnames,
            blank=candidate.blank,
            podless=podless and binding.routed,
            incomplete=not ready and _could_be_ready(candidate, readiness),
            views=tuple(self._views(candidate, reader)) if candidate.views else (),
        )

    def target(self, target: Site, reader: TrackingReader) -> Site:
        if not target.hostnames:
            return target
        addresses, _ = self._hostnames.addresses(Balancer((), target.hostnames), reader)
        return replace(target, addresses=addresses)

    def _views(self, candidate: HostCandidate, reader: TrackingReader) -> Iterator[View]:
        for view, balancer in candidate.views:
            if addresses := self._hostnames.addresses(balancer, reader)[0]:
                yield View(view.name, view.networks, addresses)

    def notices(self, candidate: HostCandidate, site: Site) -> Iterator[Notice]:
        """A notice for each object or address that the site lacks. Unready pods get none."""
        binding = candidate.binding
        if not (candidate.gslb.exposure.is_local and binding.routed):
            return
        if not (site.backends or site.podless or binding.missing_backend):
            yield Notice("NoBackend", f"{binding.host} leads to no Service; add one to its rules")
        # Controllers also report a failure for a Service that merely has no ready pod.
        if binding.failure and site.endpoints:
            yield not_routed(binding.host, binding.failure)
        for backend in site.backends:
            if not backend.found:
                service = f"{backend.namespace}/{backend.name}"
                problem = f"{binding.host} leads to the Service {service}, which does not exist"
                message = f"{problem}; create it, or correct the name"
                key = key_for(SERVICE, backend.namespace, backend.name)
                yield MissingObject("BackendNotFound", message, key)
        for hostname in binding.balancer.hostnames:
            if not self._hostnames.has_address(hostname):
                problem = f"the load balancer's name {hostname} has given no address yet"
                remedy = "check that it exists, and the config's resolvers"
                yield Notice("HostnameUnresolved", f"{problem}; {remedy}")
        if binding.balancer == Balancer():
            yield no_address(binding.host)


def _could_be_ready(candidate: HostCandidate, readiness: tuple[bool | None, ...]) -> bool:
    binding = candidate.binding
    if not (binding.routed or candidate.lacks_ingress):
        return False
    possible = [each is not False for each in readiness]
    if binding.missing_backend or (candidate.lacks_ingress and not possible):
        possible.append(True)
    return bool(possible) and (all if candidate.gslb.exposure.needs_all_backends else any)(possible)
