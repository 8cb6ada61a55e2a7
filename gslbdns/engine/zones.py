"""Lays decisions, static records and glue out as the zone table."""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache

from gslbdns.config.schema import Config, ZoneConfig
from gslbdns.fleet.state import Fleet
from gslbdns.model.answer import Answer, Node, Record, TableState, Zone
from gslbdns.model.decision import Decision
from gslbdns.model.entries import Glue, StaticRecords
from gslbdns.model.keys import GLUE, RecordsKey
from gslbdns.model.names import LOCAL_TARGETS, lineage, local_targets_name
from gslbdns.policy.records import merged_records


class Zones:
    def __init__(self, fleet: Fleet) -> None:
        self.table: dict[str, Node] = {}
        self.state = TableState()
        """With `table`, what the answering processes have been told."""
        self._fleet = fleet

    def configure(self, config: Config) -> None:
        self._config = config
        self.zones = tuple(map(self._zone, config.zones))
        self._suffixes = tuple(f".{zone.name}" for zone in config.zones)
        self.static_names: set[str] = set()
        """The names at which some cluster has static records."""
        self._nameserver_names = {name for zone in self.zones for name in zone.nameservers}

    def serves(self, name: str) -> bool:
        """Whether a cluster's objects may put anything at this name."""
        return name not in self._nameserver_names and f".{name}".endswith(self._suffixes)

    def glue(self, cluster: str) -> tuple[str, ...]:
        if cluster == self._config.cluster and self._config.nameserver.addresses:
            return self._config.nameserver.addresses
        entry = self._fleet.entries_of(cluster).get(GLUE)
        return entry.addresses if isinstance(entry, Glue) else ()

    def delegation(self, zone: ZoneConfig) -> dict[str, tuple[str, ...]]:
        """The NS set, with the addresses known for each name."""
        return dict(zone.nameservers) or {
            zone.nameserver_of(cluster): self.glue(cluster) for cluster in self._config.clusters
        }

    def nameserver_nodes(self) -> Iterator[tuple[str, Node]]:
        for zone in self._config.zones:
            for name, addresses in self.delegation(zone).items():
                if self._config.zone_of(name) is not None:
                    # An empty answer would be cached, and cut resolvers off from that server.
                    unknown = Node(Answer(zone.negative_ttl, servfail=True))
                    yield name, _addresses(addresses, zone.ttl) or unknown

    def read_static(self, name: str) -> None:
        """Call before `nodes`, when the name's entries have changed."""
        if self.serves(name) and self._static_entries(name):
            self.static_names.add(name)
        else:
            self.static_names.discard(name)

    def nodes(
        self, name: str, decision: Decision | None, absent: Collection[str]
    ) -> Iterator[tuple[str, Node | None]]:
        """`absent` are the clusters whose records yield."""
        if name not in self._nameserver_names:
            records: tuple[Record, ...] = ()
            if name in self.static_names:
                entries = self._static_entries(name)
                records = merged_records(entries, absent, is_host=decision is not None)
            if records:
                yield name, Node(decision.answer if decision else None, records)
            elif decision:
                yield name, _answering(decision.answer)
            elif not self._is_alias(name):
                yield name, None
        if self._config.k8gb and (alias := local_targets_name(name)) and self.serves(alias):
            yield alias, (self._local_targets(decision) or self._shield(name)) if decision else None

    def _is_alias(self, name: str) -> bool:
        """Its node comes and goes with its host's."""
        if not (self._config.k8gb and name.startswith(LOCAL_TARGETS)):
            return False
        host = name.removeprefix(LOCAL_TARGETS)
        return self.serves(name) and self.serves(host) and bool(self._fleet.claims(host))

    def _shield(self, name: str) -> Node | None:
        """An empty node, where a wildcard would otherwise tell k8gb that a dead site is up."""
        above = (f"*.{ancestor}" for ancestor in lineage(name)[1:])
        covered = any(self._fleet.claims(each) or self._static_entries(each) for each in above)
        return Node() if covered else None

    def _local_targets(self, decision: Decision) -> Node | None:
        """What k8gb peers ask for: this cluster's own site, which never fails open."""
        for verdict in decision.sites:
            if verdict.state.cluster == self._config.cluster and not verdict.drains:
                return _addresses(verdict.state.usable, decision.answer.ttl)
        return None

    def _static_entries(self, name: str) -> dict[str, StaticRecords]:
        key = RecordsKey(name)
        return {
            tag: entry
            for tag, cluster in self._fleet.clusters.items()
            if isinstance(entry := cluster.entries.get(key), StaticRecords)
        }

    def _zone(self, zone: ZoneConfig) -> Zone:
        hostmaster = zone.hostmaster or f"hostmaster.{zone.parent or zone.name}"
        nameservers = self._config.nameservers(zone)
        return Zone(zone.name, nameservers, hostmaster, zone.ttl, zone.negative_ttl)


@lru_cache(maxsize=1024)
def _answering(answer: Answer) -> Node:
    """One node for all the hosts that have the answer."""
    return Node(answer)


def _addresses(addresses: Iterable[str], ttl: int) -> Node | None:
    records = tuple(
        Record("AAAA" if ":" in address else "A", ttl, address) for address in addresses
    )
    return Node(records=records) if records else None
