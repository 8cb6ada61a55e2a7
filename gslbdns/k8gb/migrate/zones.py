"""k8gb's zones, peers and parent, in the keys of our config file."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from gslbdns.config.schema import ZoneConfig
from gslbdns.config.section import Address, Endpoint, Name, Tag, Ttl
from gslbdns.documents.fields import FieldPath
from gslbdns.k8gb.migrate.draft import Draft
from gslbdns.k8gb.migrate.source import Source
from gslbdns.model.names import canonical_name, is_address

PREFIX = "gslb-ns-"
GET_ALL = "give all the values, from `helm get values RELEASE --all`"
EXTERNAL_DNS = ("extdns", "route53", "ns1", "rfc2136", "azuredns", "cloudflare")
"""The subchart, and the providers that k8gb's chart had before it."""
_OLD_ZONE = ("dnsZone", "edgeDNSZone", "dnsZoneNegTTL")
_ZONE = ("loadBalancedZone", "parentZone", "dnsZoneNegTTL")
_EXAMPLE = ("cloud.example.com", "example.com")


def carry_zones(source: Source, draft: Draft, moved: Mapping[str, Endpoint]) -> None:
    """`moved`: the fleet listeners of the clusters that run gslbdns already."""
    if not source.peek("k8gb", "clusterGeoTag"):
        source.refuse(("k8gb", "clusterGeoTag"), "it is not set", GET_ALL)
    cluster = source.take(Tag, "", "k8gb", "clusterGeoTag")
    tags = _tags(source, draft, cluster)
    for tag in sorted(moved.keys() - {cluster, *tags}) if tags else ():
        problem = f"--moved names {tag}, which is not among them"
        source.refuse(("k8gb", "extGslbClustersGeoTags"), problem, f"use one of {', '.join(tags)}")
    tags = sorted({*tags, *moved} - {cluster})
    ttl = source.take(Ttl, 30, "k8gb", "nsRecordTTL")
    zones = [replace(zone, ttl=ttl) for zone in _zones(source, draft)]
    prefix = source.take(str, PREFIX, "k8gb", "glueAPrefix")
    edge = _edge_servers(source)
    names = [_nameservers(source, zone, prefix, [cluster, *tags]) for zone in zones]
    if source.faults:
        return

    draft.put("cluster", cluster)
    draft.put("zones", [_zone(z, n, prefix) for z, n in zip(zones, names, strict=True)])
    if prefix != PREFIX:
        text = "the names are fixed in zones[].nameservers; list each one's addresses there"
        draft.note(("k8gb", "glueAPrefix"), text)
    # k8gb asks its peers at the port of its first edge server, and then at 53.
    ports = dict.fromkeys([*(server.port for server in edge[:1]), 53])
    peers = {t: [str(Endpoint(names[0][t], p)) for p in ports] for t in tags if t not in moved}
    draft.values["k8gb"] = {"peers": peers}
    draft.put("fleet.peers", {tag: str(moved[tag]) for tag in tags if tag in moved})
    draft.put("fleet.secretName", "gslbdns-fleet" if "fleet" in draft.values else None)
    draft.put("resolvers", [str(server) for server in edge if is_address(server.host)])
    for server in (server for server in edge if not is_address(server.host)):
        text = f"{server.host} is a name; add its address to resolvers, or the pod's are used"
        draft.note(("k8gb", "edgeDNSServers"), text)
    exposed: list[str] = source.take(list[Address], [], "k8gb", "clusterExposedIPs")
    draft.put("exposedAddresses", exposed)
    draft.put("nameserver.addresses", [*exposed])
    if exposed:
        text = "these are the glue too: at the switch, route their port 53 to gslbdns"
        draft.note(("k8gb", "clusterExposedIPs"), text)
    _carry_parent(source, draft, ttl)


def _tags(source: Source, draft: Draft, cluster: str) -> list[str]:
    path = "k8gb", "extGslbClustersGeoTags"
    listed = source.take(tuple[str, ...], ("",), *path)
    words = [word for text in listed for word in text.split(",") if word.strip()]
    if source.peek(*path) is None:
        source.refuse(path, "it is not set", GET_ALL)
    elif not words:
        text = "gslbdns does not find peers in the parent's NS records; list them in k8gb.peers"
        draft.note(path, text)
    return sorted({source.parse(word, Tag, cluster, *path) for word in words})


def _zones(source: Source, draft: Draft) -> list[ZoneConfig]:
    listed = source.peek("k8gb", "dnsZones") or []
    if not isinstance(listed, list):
        source.parse(listed, list[dict[str, Any]], None, "k8gb", "dnsZones")
        listed = [] if source.faults else [listed]
    places: list[tuple[FieldPath, tuple[str, ...]]]
    places = [(("k8gb", "dnsZones", index), _ZONE) for index in range(len(listed))]
    if source.peek("k8gb", "dnsZone"):
        named = [tuple(source.peek(*at, key) for key in keys[:2]) for at, keys in places]
        # Beside the old keys, `--all` shows the example that the chart has for a default.
        if named in ([], [_EXAMPLE]):
            source.pass_over("k8gb", "dnsZones")
            places = [(("k8gb",), _OLD_ZONE)]
        else:
            draft.note(("k8gb", "dnsZone"), "left out, as k8gb.dnsZones is set too")
            for key in _OLD_ZONE:
                source.pass_over("k8gb", key)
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


def _nameservers(source: Source, zone: ZoneConfig, prefix: str, tags: list[str]) -> dict[str, str]:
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


def _edge_servers(source: Source) -> list[Endpoint]:
    """The old key wins, as it does in k8gb's chart."""
    source.pass_over("k8gb", "edgeDNSServers")
    path = "k8gb", "edgeDNSServer" if source.peek("k8gb", "edgeDNSServer") else "edgeDNSServers"
    servers = []
    for text in source.take(tuple[str, ...], ("",), *path):
        for word in filter(None, map(str.strip, text.split(","))):
            whole = str(Endpoint(word, 53)) if is_address(word) or ":" not in word else word
            servers.append(source.parse(whole, Endpoint, Endpoint("", 53), *path))
    return servers


def _carry_parent(source: Source, draft: Draft, ttl: int) -> None:
    enabled = [name for name in EXTERNAL_DNS if source.take(bool, False, name, "enabled")]
    draft.put("controller.externalDns.enabled", bool(enabled))
    draft.put("controller.externalDns.ttl", ttl if enabled else None)
    if "extdns" in enabled:
        selector = source.take(str, "", "extdns", "labelFilter")
        terms = (term.replace("==", "=").partition("=") for term in selector.split(","))
        labels = {k.strip(): v.strip() for k, _, v in terms if v and not k.endswith("!")}
        labels = {key: value for key, value in labels.items() if not key.endswith("/dnstype")}
        draft.put("controller.externalDns.labels", labels)
    for name in (*EXTERNAL_DNS, "externaldns"):
        source.pass_over(name)
    for name in enabled:
        text = (
            "gslbdns writes the same DNSEndpoint, but its chart has no external-dns, and k8gb's "
            "goes with its release; install one with the same provider, txtOwnerId and txtPrefix"
        )
        draft.note((name,), text)
