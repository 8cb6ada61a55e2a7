"""Turns a cluster's objects into its report's entries, assuming any status that they lack."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Network

from msgspec.structs import replace

from gslbdns.claims import notices
from gslbdns.claims.catalog import Catalog
from gslbdns.claims.parsers import CATALOG_PARSERS
from gslbdns.cli.simulate.sources import Objects
from gslbdns.cli.simulate.workloads import PARSERS, assume_endpoints
from gslbdns.config.schema import Config
from gslbdns.kube.kinds import SERVICE, key_for
from gslbdns.kube.objects.parsing import ParsedChange, parse_changes
from gslbdns.model.entries import Claim
from gslbdns.model.fault import Fault, Notice
from gslbdns.model.keys import EntryKey
from gslbdns.model.objects import Change, Key
from gslbdns.model.report import Entry

PLACEHOLDERS = IPv4Network("240.0.0.0/8")
"""Reserved by RFC 1112, so no real site has an address in it."""


class Placeholders:
    """Made-up addresses for sites whose real ones are unknown. `names` has how each is shown."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self._addresses: dict[tuple[str, str], str] = {}

    def address(self, cluster: str, name: str) -> str:
        if (cluster, name) not in self._addresses:
            address = self._addresses[cluster, name] = str(PLACEHOLDERS[len(self.names) + 1])
            self.names[address] = f"<{name}>"
        return self._addresses[cluster, name]


@dataclass(frozen=True)
class ClusterInputs:
    config: Config
    entries: dict[EntryKey, Entry]
    api_addresses: frozenset[str]
    notices: list[tuple[Key, Notice]]
    faults: list[Fault]
    addressless: Collection[str]
    """The hosts that have no address in this cluster, not even a placeholder."""
    assumed: list[str]

    @cached_property
    def claims(self) -> dict[str, Claim]:
        return {each.host: each for each in self.entries.values() if isinstance(each, Claim)}


class InputBuilder:
    """Keeps its catalog between versions of the objects, as a replica does, so that an invalid
    change leaves the last good settings in force."""

    def __init__(self, config: Config, placeholders: Placeholders) -> None:
        self._tag = config.cluster
        self._catalog = Catalog(config)
        self._placeholders = placeholders
        self._objects: Objects = {}
        self._parsed: dict[Key, ParsedChange] = {}
        self._assumed_slices: set[Key] = set()
        self._entries: dict[EntryKey, Entry | None] = {}

    def build(
        self,
        config: Config,
        objects: Objects,
        observed: Collection[Key],
        observed_hosts: Collection[str] | None,
    ) -> ClusterInputs:
        """No endpoints are assumed for the `observed` Services, and no address for the
        `observed_hosts`. None means every host."""
        pods = self._observe(config, objects, observed)
        catalog, views = self._catalog, list(self._catalog.views())
        reported = {(view.key, notice): None for view in views for notice in view.notices}
        entries = {key: entry for key, entry in self._entries.items() if entry}
        addressless, addressed, services = set(), [], set()
        for key, claim in entries.items():
            if not isinstance(claim, Claim) or (site := claim.site) is None:
                continue
            if (lack := (claim.owner, notices.no_address(claim.host))) in reported:
                if observed_hosts is None or claim.host in observed_hosts:
                    addressless.add(claim.host)
                else:
                    del reported[lack]
                    addressed.append(claim.host)
                    placeholder = self._placeholders.address(self._tag, self._tag)
                    site = replace(site, addresses=(placeholder,))
            keys = {key_for(SERVICE, each.namespace, each.name) for each in site.backends}
            services |= (guessed := {each for each in keys if each in pods})
            if any(pods[each] is None for each in guessed):
                site = replace(site, endpoints=max(site.endpoints, claim.policy.min_ready))
            networks = claim.probe_networks
            networks = None if networks is None else (*networks, str(PLACEHOLDERS))
            entries[key] = replace(claim, site=site, probe_networks=networks)
        if config.probes.networks:
            probes = replace(config.probes, networks=(*config.probes.networks, str(PLACEHOLDERS)))
            config = replace(config, probes=probes)
        assumed = self._assumptions(addressed, {each: pods[each] for each in services})
        faults = list(catalog.faults())
        return ClusterInputs(
            config, entries, catalog.api_addresses, [*reported], faults, addressless, assumed
        )

    def _observe(
        self, config: Config, objects: Objects, observed: Collection[Key]
    ) -> dict[Key, int | None]:
        """Give the objects to the catalog. Returns the assumed pod count of each Service."""
        catalog = self._catalog
        catalog.configure(config)
        changes = [Change(key, None) for key in self._objects.keys() - objects.keys()]
        changes += (each for key, each in objects.items() if self._objects.get(key) != each)
        for change in parse_changes(changes, CATALOG_PARSERS | PARSERS):
            catalog.accept([change])
            self._parsed.pop(change.key, None)  # Of two autoscalers, the last changed one counts.
            self._parsed[change.key] = change
        slices, pods = assume_endpoints(self._parsed.values(), observed)
        catalog.accept(ParsedChange(key, "") for key in self._assumed_slices - slices.keys())
        catalog.accept(slices.values())
        self._objects, self._assumed_slices = objects, set(slices)
        self._entries |= catalog.flush().entries
        for hostname in sorted(catalog.hostnames):
            catalog.resolved(hostname, (self._placeholders.address(self._tag, hostname),))
        self._entries |= catalog.flush().entries
        return pods

    def _assumptions(self, hosts: list[str], pods: dict[Key, int | None]) -> list[str]:
        counted = [f"{k.namespace}/{k.name}" for k, count in pods.items() if count is not None]
        uncounted = [f"{k.namespace}/{k.name}" for k, count in pods.items() if count is None]
        sentences = (
            (hosts, f"no address for %s; <{self._tag}> stands for it"),
            (counted, "no EndpointSlice for %s; every replica in the manifests is ready"),
            (uncounted, "no EndpointSlice or workload for %s; enough pods are ready"),
            (self._catalog.hostnames, "%s not looked up; a load balancer's name has one address"),
        )
        return [f"{self._tag}: {text % _abridged(names)}" for names, text in sentences if names]


def _abridged(names: Collection[str]) -> str:
    first = ", ".join(sorted(names)[:2])
    return f"{first} and {len(names) - 2:,} more" if len(names) > 2 else first
