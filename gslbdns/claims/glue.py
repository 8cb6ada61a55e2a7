"""The public addresses of this cluster's nameserver."""

from collections.abc import Collection

from gslbdns.claims.addresses import Balancer, joined
from gslbdns.claims.ingresses.service import ServiceSummary
from gslbdns.claims.inventory import Topic, TrackingReader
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
        self._topics: tuple[Topic, ...] = ()
        self.due = True

    def touch(self, topics: Collection[Topic]) -> None:
        self.due = self.due or any(topic in topics for topic in self._topics)

    def update(
        self, config: NameserverConfig, zone_scope: ZoneScope, reader: TrackingReader
    ) -> dict[EntryKey, Glue | None]:
        """The entry, where it has changed."""
        if config.addresses:
            balancer = Balancer(tuple(sorted(set(config.addresses))))
        else:
            keys = (
                key_for(SERVICE, zone_scope.operator_namespace, name) for name in config.services
            )
            services = (reader.get(key, ServiceSummary) for key in keys)
            balancer = joined(service.balancer for service in services if service)
        self._hostnames.exchange(self._balancer.hostnames, balancer.hostnames)
        self._balancer = balancer
        addresses, _ = self._hostnames.addresses(balancer, reader)
        self._topics, self.due = tuple(reader.topics), False
        # A Service that is being replaced must not rewrite the parent zone.
        if addresses == self._glue.addresses or (config.services and not addresses):
            return {}
        self._glue = Glue(addresses)
        return {self._glue.key: self._glue if addresses else None}
