"""Converts the values for k8gb's zones, peers and external-dns."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from gslbdns.config.schema import ZoneConfig
from gslbdns.config.section import Address, Endpoint, Name, Tag, Ttl
from gslbdns.documents.fields import FieldPath
from gslbdns.k8gb.migrate.k8gb_values import K8gbValues
from gslbdns.k8gb.migrate.result import ChartValues
from gslbdns.model.names import canonical_name, is_address

PREFIX = "gslb-ns-"
GET_ALL = "give all the values, from `helm get values RELEASE --all`"
EXTERNAL_DNS = ("extdns", "route53", "ns1", "rfc2136", "azuredns", "cloudflare")
"""The external-dns subchart, and the provider sections of older k8gb charts."""
_OLD_ZONE = ("dnsZone", "edgeDNSZone", "dnsZoneNegTTL")
_ZONE = ("loadBalancedZone", "parentZone", "dnsZoneNegTTL")
_EXAMPLE = ("cloud.example.com", "example.com")


def convert_zones(source: K8gbValues, chart: ChartValues, moved: Mapping[str, Endpoint]) -> None:
    """`moved` holds the fleet listeners of the clusters that already run gslbdns."""
    if not source.peek("k8gb", "clusterGeoTag"):
        source.refuse(("k8gb", "clusterGeoTag"), "it is not set", GET_ALL)
    cluster = source.take(Tag, "", "k8gb", "clusterGeoTag")
    tags = _tags(source, chart, cluster)
    for tag in sorted(moved.keys() - {cluster, *tags}) if tags else ():
        problem = f"--moved names {tag}, which is not among them"
        source.refuse(("k8gb", "extGslbClustersGeoTags"), problem, f"use one of {', '.join(tags)}")
    tags = sorted({*tags, *moved} - {cluster})
    ttl = source.take(Ttl, 30, "k8gb", "nsRecordTTL")
    zones = [replace(zone, ttl=ttl) for zone in _zones(source, chart)]
    prefix = source.take(str, PREFIX, "k8gb", "glueAPrefix")
    edge = _edge_servers(source)
    names = [_ns_names(source, zone, prefix, [cluster, *tags]) for zone in zones]
    if source.faults:
        return

    chart.put("cluster", cluster)
    chart.put("zones", [_zone(z, n, prefix) for z, n in zip(zones, names, strict=True)])
    if prefix != PREFIX:
        text = "the names are fixed in zones[].nameservers; list each one's addresses there"
        chart.note(("k8gb", "glueAPrefix"), text)
    # k8gb queries its peers on the port of its first edge DNS server, and then on 53.
    ports = dict.fromkeys([*(server.port for server in edge[:1]), 53])
    peers = {t: [str(Endpoint(names[0][t], p)) for p in ports] for t in tags if t not in moved}
    chart.values["k8gb"] = {"peers": peers}
    chart.put("fleet.peers", {tag: str(moved[tag]) for tag in tags if tag in moved})
    chart.put("fleet.secretName", "gslbdns-fleet" if "fleet" in chart.values else None)
    chart.put("resolvers", [str(server) for server in edge if is_address(server.host)])
    for server in (server for server in edge if not is_address(server.host)):
        text = f"{server.host} is a name; add its address to resolvers, or the pod's are used"
        chart.note(("k8gb", "edgeDNSServers"), text)
    exposed: list[str] = source.take(list[Address], [], "k8gb", "clusterExposedIPs")
    chart.put("exposedAddresses", exposed)
    chart.put("nameserver.addresses", [*exposed])
    if exposed:
        text = "these are the glue too: at the switch, route their port 53 to gslbdns"
        chart.note(("k8gb", "clusterExposedIPs"), text)
    _convert_external_dns(source, chart, ttl)


def _tags(source: K8gbValues, chart: ChartValues, cluster: str) -> list[str]:
    path = "k8gb", "extGslbClustersGeoTags"
    listed = source.take(tuple[str, ...], ("",), *path)
    items = [item for text in listed for item in text.split(",") if item.strip()]
    if source.peek(*path) is None:
        source.refuse(path, "it is not set", GET_ALL)
    elif not items:
        text = "gslbdns does not find peers in the parent's NS records; list them in k8gb.peers"
        chart.note(path, text)
    return sorted({source.parse(item, Tag, cluster, *path) for item in items})


def _zones(source: K8gbValues, chart: ChartValues) -> list[ZoneConfig]:
    listed = source.peek("k8gb", "dnsZones") or []
    if not isinstance(listed, list):
        source.parse(listed, list[dict[str, Any]], None, "k8gb", "dnsZones")
        listed = [] if source.faults else [listed]
    places: list[tuple[FieldPath, tuple[str, ...]]]
    places = [(("k8gb", "dnsZones", index), _ZONE) for index in range(len(listed))]
    if source.peek("k8gb", "dnsZone"):
        named = [tuple(source.peek(*at, key) for key in keys[:2]) for at, keys in places]
        # With the old keys, `helm get values --all` also prints the chart's example zone.
        if named in ([], [_EXAMPLE]):
            source.ignore("k8gb", "dnsZones")
            places = [(("k8gb",), _OLD_ZONE)]
        else:
            chart.note(("k8gb", "dnsZone"), "left out, as k8gb.dnsZones is set too")
            for key in _OLD_ZONE:
                source.ignore("k8gb", key)
    if not places:
        remedy = f"{GET_ALL}; where ZoneDelegations alone name the zones, list one here"
        source.refuse(("k8gb", "dnsZones"), "there is no zone", remedy)
    zones: dict[str, ZoneConfig] = {}
    for at, keys in places:
        for key in (key for key in keys[:2] if not source.peek(*at, key)):
            source.refuse((*at, key), "it is not set", "name the zone and its parent")
        name, parent = (source.take(Name, "", *at, key) for key in keys[:2])
        negative_ttl = source.take(Ttl, 0, *at, keys[2]) or 300
        if name and parent and not name.endswith("." + parent):
            source.refuse((*at, keys[1]), f"{parent} is not above {name}", "name its parent")
        elif name in zones:
            source.refuse((*at, keys[0]), f"{name} is listed twice", "keep one")
        elif name and parent:
            zones[name] = ZoneConfig(name, parent, negative_ttl=negative_ttl)
    return [*zones.values()]


def _ns_names(source: K8gbValues, zone: ZoneConfig, prefix: str, tags: list[str]) -> dict[str, str]:
    try:
        return {
            tag: canonical_name(prefix + zone.nameserver_of(tag).removeprefix(PREFIX))
            for tag in tags
        }
    except ValueError as error:
        source.refuse(("k8gb",), f"a nameserver's name is wrong: {error}", "check the tags")
        return {}


def _zone(zone: ZoneConfig, nameservers: Mapping[str, str], prefix: str) -> dict[str, Any]:
    fixed: dict[str, list[str]] = {name: [] for name in sorted(nameservers.values())}
    return {
        "name": zone.name,
        "parent": zone.parent,
        "ttl": zone.ttl,
        "negativeTtl": zone.negative_ttl,
        **({} if prefix == PREFIX else {"nameservers": fixed}),
    }


def _edge_servers(source: K8gbValues) -> list[Endpoint]:
    """`edgeDNSServer` overrides `edgeDNSServers`, as it does in k8gb's chart."""
    source.ignore("k8gb", "edgeDNSServers")
    path = "k8gb", "edgeDNSServer" if source.peek("k8gb", "edgeDNSServer") else "edgeDNSServers"
    servers = []
    for text in source.take(tuple[str, ...], ("",), *path):
        for item in filter(None, map(str.strip, text.split(","))):
            whole = str(Endpoint(item, 53)) if is_address(item) or ":" not in item else item
            servers.append(source.parse(whole, Endpoint, Endpoint("", 53), *path))
    return servers


def _convert_external_dns(source: K8gbValues, chart: ChartValues, ttl: int) -> None:
    enabled = [name for name in EXTERNAL_DNS if source.take(bool, False, name, "enabled")]
    chart.put("controller.externalDns.enabled", bool(enabled))
    chart.put("controller.externalDns.ttl", ttl if enabled else None)
    if "extdns" in enabled:
        selector = source.take(str, "", "extdns", "labelFilter")
        terms = (term.replace("==", "=").partition("=") for term in selector.split(","))
        labels = {k.strip(): v.strip() for k, _, v in terms if v and not k.endswith("!")}
        labels = {key: value for key, value in labels.items() if not key.endswith("/dnstype")}
        chart.put("controller.externalDns.labels", labels)
    for name in (*EXTERNAL_DNS, "externaldns"):
        source.ignore(name)
    for name in enabled:
        text = (
            "gslbdns writes the same DNSEndpoint, but its chart has no external-dns, and k8gb's "
            "goes with its release; install one with the same provider, txtOwnerId and txtPrefix"
        )
        chart.note((name,), text)
