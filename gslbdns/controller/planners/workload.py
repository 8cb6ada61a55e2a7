"""The config, Deployment and Service of a declared resolver."""

import msgspec

from gslbdns.config.controller import ResolversConfig
from gslbdns.config.schema import Config, FleetConfig
from gslbdns.controller.kinds import CONFIG_MAP, DEPLOYMENT, RESOLVER
from gslbdns.controller.plan import Owned, owned_by
from gslbdns.controller.planners.resolvers import Resolver
from gslbdns.controller.writing.comparison import digest
from gslbdns.kube.kinds import SERVICE, key_for
from gslbdns.model.objects import Key, Kind, Object

DNS_PORT, HTTP_PORT, FLEET_PORT = 5353, 8080, 8443
CONFIG_FOLDER, FLEET_FOLDER = "/etc/gslbdns/config", "/etc/gslbdns/fleet"
USER = 65532


def workload_key(kind: Kind, config: Config, resolver: Resolver) -> Key:
    return key_for(kind, config.namespace, f"gslbdns-resolver-{resolver.name}")


def plan_workload(config: Config, runs_as: ResolversConfig, resolver: Resolver) -> list[Owned]:
    name = workload_key(SERVICE, config, resolver).name
    # The installed resolver's Service must not select these pods, so they share none of its labels.
    labels = {"gslbdns.io/resolver": resolver.name}
    metadata = {
        "labels": labels,
        "ownerReferences": owned_by(RESOLVER, resolver.name, resolver.uid),
    }
    settings = _settings(config, resolver, name)
    deployment = {
        "replicas": resolver.spec.replicas,
        "selector": {"matchLabels": labels},
        "strategy": {"rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}},
        "template": {
            "metadata": {"labels": labels, "annotations": {"gslbdns.io/config": digest(settings)}},
            "spec": _pod(runs_as, resolver, name, labels),
        },
    }
    ports = [("dns", "UDP", 53, DNS_PORT), ("dns-tcp", "TCP", 53, DNS_PORT)]
    if resolver.spec.fleet:
        ports.append(("fleet", "TCP", FLEET_PORT, FLEET_PORT))
    service = {
        "type": resolver.spec.service.type,
        "selector": labels,
        "ports": [
            dict(zip(("name", "protocol", "port", "targetPort"), p, strict=True)) for p in ports
        ],
    }
    text = msgspec.json.format(msgspec.json.encode(settings)).decode()
    annotated = {**metadata, "annotations": resolver.spec.service.annotations}
    bodies = {
        CONFIG_MAP: {"metadata": metadata, "data": {"config.yaml": text}},
        SERVICE: {"metadata": annotated, "spec": service},
        DEPLOYMENT: {"metadata": metadata, "spec": deployment},
    }
    return [Owned(kind, workload_key(kind, config, resolver), b) for kind, b in bodies.items()]


def _settings(config: Config, resolver: Resolver, service: str) -> Object:
    """The config file, which inherits what describes the cluster rather than the deployment."""
    spec, controller = resolver.spec, config.controller
    zones = msgspec.to_builtins(spec.zones)
    probes = msgspec.to_builtins(config.probes)
    settings: Object = {
        "cluster": config.cluster,
        "namespace": config.namespace,
        "zones": [{name: v for name, v in zone.items() if v is not None} for zone in zones],
        "source": {"kubernetes": {}},
        "nameserver": {"addresses": spec.addresses} if spec.addresses else {"services": [service]},
        "listen": {"dns": f"0.0.0.0:{DNS_PORT}", "http": f"0.0.0.0:{HTTP_PORT}"},
        "resolvers": [str(endpoint) for endpoint in config.resolvers],
        "probes": {name: value for name, value in probes.items() if value is not None},
        "log": msgspec.to_builtins(config.log),
        "shutdownSeconds": config.shutdown_seconds,
        "controller": {
            "resolver": resolver.name,
            "declared": True,
            "writesPerSecond": controller.writes_per_second,
            "leaseSeconds": controller.lease_seconds,
            "heartbeatSeconds": controller.heartbeat_seconds,
        },
    }
    if spec.fleet:
        peers = {tag: [str(each) for each in found] for tag, found in spec.fleet.peers.items()}
        settings["listen"]["fleet"] = f"0.0.0.0:{FLEET_PORT}"
        settings["fleet"] = {"credentials": FLEET_FOLDER, "peers": peers}
        # Only where it is set: any change to this file replaces the resolver's pods.
        if config.fleet and config.fleet.lost_after_seconds != FleetConfig("").lost_after_seconds:
            settings["fleet"]["lostAfterSeconds"] = config.fleet.lost_after_seconds
    return settings


def _pod(runs_as: ResolversConfig, resolver: Resolver, name: str, labels: Object) -> Object:
    volumes: dict[str, Object] = {
        CONFIG_FOLDER: {"name": "config", "configMap": {"name": name}},
        "/tmp": {"name": "tmp", "emptyDir": {}},
    }
    if fleet := resolver.spec.fleet:
        volumes[FLEET_FOLDER] = {"name": "fleet", "secret": {"secretName": fleet.secret_name}}
    container = {
        "name": "gslbdns",
        "image": runs_as.image,
        "args": ["serve", "--config", f"{CONFIG_FOLDER}/config.yaml"],
        "ports": [{"name": "http", "containerPort": HTTP_PORT, "protocol": "TCP"}],
        "readinessProbe": {"httpGet": {"path": "/readyz", "port": "http"}, "periodSeconds": 2},
        "livenessProbe": {"httpGet": {"path": "/healthz", "port": "http"}, "failureThreshold": 6},
        "resources": {"requests": {"cpu": "50m", "memory": "192Mi"}},
        "volumeMounts": [{"name": v["name"], "mountPath": path} for path, v in volumes.items()],
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        },
    }
    spread = {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": {"matchLabels": labels},
    }
    return {
        "serviceAccountName": runs_as.service_account,
        "automountServiceAccountToken": True,
        "imagePullSecrets": [{"name": secret} for secret in runs_as.image_pull_secrets],
        "containers": [container],
        "volumes": list(volumes.values()),
        "topologySpreadConstraints": [spread],
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": USER,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
