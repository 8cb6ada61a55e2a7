"""Validation rules that involve more than one key of the config."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from msgspec.structs import replace

from gslbdns.config.multicluster import CLUSTERSET_DOMAIN
from gslbdns.config.schema import Config, ZoneConfig
from gslbdns.config.section import Endpoint, namespace_mistake
from gslbdns.documents.fields import FieldPath
from gslbdns.model.fault import Fault
from gslbdns.model.names import canonical_name, is_address, is_within

Mistakes = Iterator[tuple[FieldPath, str, str]]
"""For each mistake: the key's path, the problem and the remedy."""
_LISTEN_SHORTHANDS = {"": "0.0.0.0", "localhost": "127.0.0.1"}


def mistakes(config: Config) -> Mistakes:
    rules = _source, _zones, _listeners, _peers, _remote_endpoints, _witnesses, _dns, _landmarks
    for rule in rules:
        yield from rule(config)


def zone_faults(config: Config, zones: Sequence[ZoneConfig], place: str) -> list[Fault]:
    """Validate the zones that a Kubernetes object names, by the config file's rules."""
    found = mistakes(replace(config, zones=tuple(zones)))
    return [Fault(place, problem, remedy) for at, problem, remedy in found if at[0] == "zones"]


def bind_address(listener: Endpoint) -> Endpoint:
    return Endpoint(_LISTEN_SHORTHANDS.get(listener.host, listener.host), listener.port)


def _source(config: Config) -> Mistakes:
    if config.source.directory and config.source.kubernetes:
        yield ("source",), "both directory and kubernetes are set", "keep one"
    elif not config.source.directory and not config.source.kubernetes:
        yield ("source",), "no source is set", "add `directory: PATH` or `kubernetes: {}`"
    if mistake := namespace_mistake(config.namespace):
        yield ("namespace",), *mistake


def _zones(config: Config) -> Mistakes:
    if not config.zones and not config.multicluster:
        yield ("zones",), "there is nothing to serve", "add a zone, or switch on multicluster"
    cluster_domain = config.multicluster.cluster_domain if config.multicluster else "cluster.local"
    seen = set()
    for index, zone in enumerate(config.zones):
        at: FieldPath = ("zones", index)
        if zone.name in seen:
            yield (*at, "name"), f"the zone {zone.name} is listed twice", "keep one"
        seen.add(zone.name)
        for internal in dict.fromkeys((cluster_domain, CLUSTERSET_DOMAIN)):
            if is_within(zone.name, internal):
                problem = f"{zone.name} lies in {internal}, which is for a cluster's own use"
                yield (*at, "name"), problem, "serve a zone that is delegated to this fleet"
        if zone.parent and not zone.name.endswith("." + zone.parent):
            remedy = "name the zone that delegates it, or leave parent out"
            yield (*at, "parent"), f"{zone.parent} is not above {zone.name}", remedy
        else:
            yield from _nameservers(config, zone, at)


def _nameservers(config: Config, zone: ZoneConfig, at: FieldPath) -> Mistakes:
    for name in zone.nameservers:
        has_glue = any(each.nameservers.get(name) for each in config.zones)
        if not has_glue and (holder := config.zone_of(name)):
            problem = f"{name} lies in {holder.name} and has no address, so nobody could find it"
            yield (*at, "nameservers", name), problem, "list its addresses"
    if not zone.nameservers:
        for tag in config.clusters:
            try:
                canonical_name(zone.nameserver_of(tag))
            except ValueError:
                problem = f"the nameserver name {zone.nameserver_of(tag)} is too long for DNS"
                yield at, problem, "shorten the tag, or name the zone's nameservers yourself"


def _listeners(config: Config) -> Mistakes:
    listen = config.listen
    if config.fleet and not listen.fleet:
        yield ("fleet",), "a fleet needs listen.fleet", "set it, for example to 0.0.0.0:8443"
    if config.multicluster and not listen.cluster_dns:
        problem = "multicluster needs listen.clusterDns"
        yield ("multicluster",), problem, "set it, for example to 0.0.0.0:5354"
    if config.zones and not listen.dns:
        yield ("listen", "dns"), "the zones have no listener", "add one, such as 0.0.0.0:5353"
    used = [("dns", endpoint) for endpoint in listen.dns] + [("http", listen.http)]
    if config.fleet and listen.fleet:
        used.append(("fleet", listen.fleet))
    if config.multicluster:
        used += [("clusterDns", endpoint) for endpoint in listen.cluster_dns]
    for key, endpoint in used:
        if not is_address(bind_address(endpoint).host):
            remedy = f"give one of this machine's addresses, or 0.0.0.0:{endpoint.port} for all"
            yield ("listen", key), f"{endpoint.host} is a name, not an address", remedy
    for (key, endpoint), (other_key, other) in combinations(used, 2):
        if key != other_key and _overlap(bind_address(endpoint), bind_address(other)):
            problem = f"{other} is taken by listen.{key} ({endpoint})"
            yield ("listen", other_key), problem, "give each listener a port of its own"


def _overlap(one: Endpoint, other: Endpoint) -> bool:
    if one.port != other.port or (":" in one.host) != (":" in other.host):
        return False
    return one.host == other.host or bool({one.host, other.host} & {"0.0.0.0", "::"})


def _peers(config: Config) -> Mistakes:
    if config.fleet and config.k8gb:
        for tag in sorted(config.fleet.peers.keys() & config.k8gb.peers.keys() - {config.cluster}):
            remedy = "list it only under the program that it runs now"
            yield ("k8gb", "peers", tag), f"{tag} is in fleet.peers too", remedy


def _witnesses(config: Config) -> Mistakes:
    for tag in config.witnesses:
        if tag != config.cluster and tag not in config.peers:
            yield ("fleet", "witnesses"), f"{tag} is not in fleet.peers", "list it there too"
    if not config.serving_clusters:
        yield ("fleet", "witnesses"), "every cluster is a witness", "list only those with no sites"


def _dns(config: Config) -> Mistakes:
    if config.dns.trusted_resolvers and config.dns.source_nat:
        problem = "behind source NAT, every query would seem to come from a trusted resolver"
        yield ("dns", "trustedResolvers"), problem, "keep the senders' addresses, or remove this"


def _landmarks(config: Config) -> Mistakes:
    listed: set[str] = set()
    for index, landmark in enumerate(config.latency.landmarks):
        at: FieldPath = ("latency", "landmarks", index)
        if not is_address(landmark.address.host):
            yield (*at, "address"), f"{landmark.address} has no IP address", "give address:port"
        for network in sorted(listed.intersection(landmark.networks)):
            yield (*at, "networks"), f"{network} has two landmarks", "keep it under one"
        listed.update(landmark.networks)


def _remote_endpoints(config: Config) -> Mistakes:
    lists: dict[FieldPath, tuple[Endpoint, ...]] = {("resolvers",): config.resolvers}
    if config.fleet:
        lists["fleet", "siblings"] = config.fleet.siblings
        lists |= {("fleet", "peers", tag): peer for tag, peer in config.fleet.peers.items()}
    if config.multicluster:
        lists["multicluster", "resolvers"] = config.multicluster.resolvers
    if config.k8gb:
        lists |= {("k8gb", "peers", tag): peer for tag, peer in config.k8gb.peers.items()}
    for at, endpoints in lists.items():
        for endpoint in endpoints:
            if not endpoint.host:
                yield at, f"{endpoint} has no host", "write it as host:port"
            elif at[-1] == "resolvers" and "peers" not in at and not is_address(endpoint.host):
                yield at, f"{endpoint.host} is a name", "give the resolver's address"
        if not endpoints and at[:2] == ("fleet", "peers") and at[2] != config.cluster:
            yield at, f"{at[2]} has no address", "give its fleet listener as host:port"
