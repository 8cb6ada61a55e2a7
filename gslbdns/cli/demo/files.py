"""Builds one demo cluster's config file and Kubernetes objects."""

from collections.abc import Iterator, Mapping

from gslbdns.cli.demo.layout import (
    API,
    EXPORTED,
    EXPORTER,
    LOCAL,
    SHOP,
    SITES,
    WEIGHTS,
    WWW,
    ZONE,
    Ports,
)

Document = dict[str, object]

_PODS = 3
_STRATEGIES = {
    SHOP: {"type": "failover", "tiers": [[tag] for tag in SITES]},
    WWW: {"type": "roundRobin"},
    API: {"type": "roundRobin", "weight": WEIGHTS},
}


def config(tag: str, ports: Mapping[str, Ports], *, probed: bool) -> Document:
    own, sites = ports[tag], [f"{address}/32" for address in SITES.values()]
    return {
        "cluster": tag,
        "zones": [{"name": ZONE}],
        "nameserver": {"addresses": [LOCAL]},
        "listen": {
            "dns": f"{LOCAL}:{own.dns}",
            "clusterDns": f"{LOCAL}:{own.cluster_dns}",
            "http": f"{LOCAL}:{own.http}",
            "fleet": f"{LOCAL}:{own.fleet}",
        },
        "source": {"directory": "manifests"},
        "fleet": {
            "credentials": f"../fleet/{tag}",
            "peers": {peer: f"{LOCAL}:{ports[peer].fleet}" for peer in ports if peer != tag},
        },
        "multicluster": {"clusterLocal": True, "export": True},
        "probes": {"networks": sites, "allow": sites if probed else []},
        "shutdownSeconds": 0,
    }


def manifests(tag: str, probe_port: int | None, *, ready: bool, exposed: bool) -> list[Document]:
    namespace: Document = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}}
    objects = [namespace]
    for number, host in enumerate(_STRATEGIES, start=1):
        name = host.partition(".")[0]
        objects.append(_gslb(name, host, probe_port))
        objects += [_ingress(name, host, tag)] if exposed else []
        objects += _workload(name, tag, number, ready)
    if tag == EXPORTER:
        objects += _workload(EXPORTED, tag, 0, ready)
        objects.append(_object("multicluster.x-k8s.io/v1beta1", "ServiceExport", EXPORTED))
    return objects


def _object(api_version: str, kind: str, name: str, **fields: object) -> Document:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def _gslb(name: str, host: str, probe_port: int | None) -> Document:
    spec: Document = {
        "resourceRef": {"kind": "Ingress", "name": name},
        "strategy": _STRATEGIES[host],
    }
    if probe_port:
        spec["probe"] = {"protocol": "HTTP", "port": probe_port, "intervalSeconds": 1}
    return _object("core.gslbdns.io/v1alpha1", "Gslb", name, spec=spec)


def _ingress(name: str, host: str, tag: str) -> Document:
    backend = {"service": {"name": name, "port": {"number": 80}}}
    paths = [{"path": "/", "pathType": "Prefix", "backend": backend}]
    spec = {"rules": [{"host": host, "http": {"paths": paths}}]}
    status = {"loadBalancer": {"ingress": [{"ip": SITES[tag]}]}}
    return _object("networking.k8s.io/v1", "Ingress", name, spec=spec, status=status)


def _workload(name: str, tag: str, subnet: int, ready: bool) -> Iterator[Document]:
    ports = [{"name": "http", "port": 80}]
    yield _object("v1", "Service", name, spec={"selector": {"app": name}, "ports": ports})
    network = f"10.{list(SITES).index(tag) + 1}.{subnet}"
    yield {
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": name, "labels": {"kubernetes.io/service-name": name}},
        "addressType": "IPv4",
        "ports": ports,
        "endpoints": [
            {"addresses": [f"{network}.{pod + 1}"], "conditions": {"ready": ready}}
            for pod in range(_PODS)
        ],
    }
