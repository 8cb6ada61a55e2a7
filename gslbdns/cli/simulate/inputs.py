"""Turns a cluster's objects into what its replica would report, assuming what Git cannot hold."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from ipaddress import IPv4Network

from msgspec.structs import replace

from gslbdns.claims import notices
from gslbdns.claims.catalog import Catalog
from gslbdns.claims.parsers import CATALOG_PARSERS
from gslbdns.cli.simulate.sources import Objects
from gslbdns.cli.simulate.workloads import PARSERS, Workloads
from gslbdns.config.schema import Config
from gslbdns.kube.kinds import SERVICE, key_for
from gslbdns.kube.objects.parsing import ParsedChange, parse_changes
from gslbdns.model.entries import Claim
from gslbdns.model.fault import Fault, Notice
from gslbdns.model.keys import EntryKey
from gslbdns.model.objects import Change, Key
from gslbdns.model.report import Entry

STAND_INS = IPv4Network("240.0.0.0/8")
"""Reserved, so no real site has such an address."""


class StandIns:
    """Addresses for sites whose own are not known."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self._addresses: dict[tuple[str, str], str] = {}

    def address(self, cluster: str, name: str) -> str:
        if (cluster, name) not in self._addresses:
            address = self._addresses[cluster, name] = str(STAND_INS[len(self.names) + 1])
            self.names[address] = f"<{name}>"
        return self._addresses[cluster, name]


@dataclass(frozen=True)
class Part:
    """One cluster, ready to be played."""

    config: Config
    entries: dict[EntryKey, Entry]
    api_addresses: frozenset[str]
    notices: list[tuple[Key, Notice]]
    faults: list[Fault]
    addressless: frozenset[str]
    """Hosts that have no address here, not even an assumed one."""
    assumed: list[str]

    @cached_property
    def claims(self) -> dict[str, Claim]:
        return {each.host: each for each in self.entries.values() if isinstance(each, Claim)}


class InputBuilder:
    """Keeps its catalog from one version of the objects to the next, as a replica does: so a
    wrong change leaves the last good settings in force here too."""

    def __init__(self, config: Config, stand_ins: StandIns) -> None:
        self._tag = config.cluster
        self._catalog = Catalog(config)
        self._stand_ins = stand_ins
        self._workloads = Workloads()
        self._objects: Objects = {}
        self._assumed_slices: set[Key] = set()
        self._entries: dict[EntryKey, Entry | None] = {}

    def part(
        self,
        config: Config,
        objects: Objects,
        observed: Collection[Key],
        observed_hosts: Collection[str] | None,
    ) -> Part:
        """No endpoints are assumed for the `observed` Services, and no address for the
        `observed_hosts`. None stands for every host."""
        pods = self._observe(config, objects, observed)
        catalog, views = self._catalog, list(self._catalog.views())
        told = {(view.key, notice): None for view in views for notice in view.notices}
        entries = {key: entry for key, entry in self._entries.items() if entry}
        addressless, addressed, services = set(), [], set()
        for key, claim in entries.items():
            if not isinstance(claim, Claim) or (site := claim.site) is None:
                continue
            if (lack := (claim.owner, notices.no_address(claim.host))) in told:
                if observed_hosts is None or claim.host in observed_hosts:
                    addressless.add(claim.host)
                else:
                    del told[lack]
                    addressed.append(claim.host)
                    site = replace(site, addresses=(self._stand_ins.address(self._tag, self._tag),))
            keys = {key_for(SERVICE, each.namespace, each.name) for each in site.backends}
            services |= (guessed := {each for each in keys if each in pods})
            if any(pods[each] is None for each in guessed):
                site = replace(site, endpoints=max(site.endpoints, claim.policy.min_ready))
            networks = claim.probe_networks
            networks = None if networks is None else (*networks, str(STAND_INS))
            entries[key] = replace(claim, site=site, probe_networks=networks)
        if config.probes.networks:
            probes = replace(config.probes, networks=(*config.probes.networks, str(STAND_INS)))
            config = replace(config, probes=probes)
        assumed = self._assumptions(addressed, {each: pods[each] for each in services})
        faults = list(catalog.faults())
        return Part(
            config, entries, catalog.api_addresses, [*told], faults, frozenset(addressless), assumed
        )

    def _observe(
        self, config: Config, objects: Objects, observed: Collection[Key]
    ) -> dict[Key, int | None]:
        """Returns the pods that are assumed, by Service."""
        catalog = self._catalog
        catalog.configure(config)
        changes = [Change(key, None) for key in self._objects.keys() - objects.keys()]
        changes += (each for key, each in objects.items() if self._objects.get(key) != each)
        for change in parse_changes(changes, CATALOG_PARSERS | PARSERS):
            catalog.accept([change])
            self._workloads.accept(change)
        slices, pods = self._workloads.assume_endpoints(observed)
        catalog.accept(ParsedChange(key, "") for key in self._assumed_slices - slices.keys())
        catalog.accept(slices.values())
        self._objects, self._assumed_slices = objects, set(slices)
        self._entries |= catalog.flush().entries
        for hostname in sorted(catalog.hostnames):
            catalog.resolved(hostname, (self._stand_ins.address(self._tag, hostname),))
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
        return [f"{self._tag}: {text % some(names)}" for names, text in sentences if names]


def some(names: Collection[str]) -> str:
    first = ", ".join(sorted(names)[:2])
    return f"{first} and {len(names) - 2:,} more" if len(names) > 2 else first
