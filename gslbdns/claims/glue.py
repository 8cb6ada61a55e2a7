"""The Glue entry: the public addresses of this cluster's nameserver."""

from collections.abc import Set

from gslbdns.claims.addresses import Balancer, merge_balancers
from gslbdns.claims.ingresses.service import ServiceSummary
from gslbdns.claims.resources import IndexKey, TrackingReader
from gslbdns.claims.sites import Hostnames
from gslbdns.claims.zone_scope import ZoneScope
from gslbdns.config.schema import NameserverConfig
from gslbdns.kube.kinds import SERVICE, key_for
from gslbdns.model.entries import Glue
from gslbdns.model.keys import EntryKey


class GlueSource:
    def __init__(self, hostnames: Hostnames) -> None:
        self._hostnames = hostnames
        self._balancer = Balancer()
        self._glue = Glue(())
        self._dependencies: tuple[IndexKey, ...] = ()
        self.due = True

    def invalidate(self, changed: Set[IndexKey]) -> None:
        self.due = self.due or not changed.isdisjoint(self._dependencies)

    def update(
        self, config: NameserverConfig, zone_scope: ZoneScope, reader: TrackingReader
    ) -> dict[EntryKey, Glue | None]:
        """Returns the entry if it has changed."""
        if config.addresses:
            balancer = Balancer(tuple(sorted(set(config.addresses))))
        else:
            namespace = zone_scope.operator_namespace
            keys = (key_for(SERVICE, namespace, name) for name in config.services)
            services = (reader.get(key, ServiceSummary) for key in keys)
            balancer = merge_balancers(service.balancer for service in services if service)
        self._hostnames.replace(self._balancer.hostnames, balancer.hostnames)
        self._balancer = balancer
        addresses, _ = self._hostnames.addresses(balancer, reader)
        self._dependencies, self.due = tuple(reader.dependencies), False
        # The last addresses stay while a Service has none, so recreating it keeps the delegation.
        if addresses == self._glue.addresses or (config.services and not addresses):
            return {}
        self._glue = Glue(addresses)
        return {self._glue.key: self._glue if addresses else None}
