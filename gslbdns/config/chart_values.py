"""Makes the config that the Helm chart would make from its values, as `_config.tpl` does."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Any

from gslbdns.config.consistency import mistakes
from gslbdns.config.reader import normalized
from gslbdns.config.schema import Config
from gslbdns.documents.fields import FieldPath
from gslbdns.documents.helm_releases import find
from gslbdns.documents.helm_values import HelmValues
from gslbdns.documents.typed import convert, field_place
from gslbdns.model.fault import Fault, FaultError

CHART = "gslbdns"
"""Also taken as the release's name, and as its namespace unless a manifest names one."""
WORKLOAD_KEYS = {
    (): "enabled global image imagePullSecrets service ipFamilies replicas minReadySeconds "
    "resources podDisruptionBudget podSecurityContext podAnnotations podLabels priorityClassName "
    "affinity nodeSelector tolerations topologySpreadConstraints crds networkPolicy "
    "serviceMonitor prometheusRule dashboard",
    ("fleet",): "secretName certificate trust service",
    ("dns",): "cookieSecretName",
    ("probes",): "secretName",
    ("acme",): "secretName",
    ("delegation",): "secretName",
    ("geoip",): "volume",
    ("controller",): "resolvers",
    ("multicluster",): "enabled cleanUp service",
}
"""The values that are not keys of the config, by section. Only Helm checks them."""
_SHUTDOWN_SECONDS = 30
_AWS = "service.beta.kubernetes.io/aws-load-balancer-"


def is_chart_values(value: object) -> bool:
    """Tells values from a config file, which also has keys that the chart sets by itself."""
    set_by_chart = ("source",), ("listen",), ("stateDirectory",), ("fleet", "credentials")
    return (
        isinstance(value, dict)
        and ("zones" in value or not isinstance(value.get("cluster", {}), dict))
        and not any(path[-1] in _section(find(value, path[:-1])) for path in set_by_chart)
    )


def config_of_values(files: Sequence[tuple[str, bytes]]) -> tuple[Config, list[Fault]]:
    """The config, and a warning if more values are kept elsewhere. Raises FaultError."""
    source, warnings = HelmValues(CHART, files, is_chart_values), []
    if source.unread and len(files) == 1:
        problem = f"its values from {', '.join(source.unread)} were not read"
        warnings.append(Fault(files[0][0], problem, "give them with --values"))
    try:
        return _config(source, " or ".join(name for name, _ in files)), warnings
    except FaultError as error:
        raise FaultError([*warnings, *error.faults]) from None


def _config(source: HelmValues, place: str) -> Config:
    settings = _settings(source.values, source.namespace or CHART)

    def fault(at: FieldPath, problem: str, remedy: str) -> Fault:
        place, line = source.origin(at)
        return Fault(field_place(place, at, line), problem, remedy)

    faults = [fault(*mistake) for mistake in _dnssec_mistakes(source.values.get("zones"))]
    try:
        config = convert(settings, Config, place, line_of=lambda at: source.origin(at)[1])
    except FaultError as error:
        raise FaultError([*faults, *error.faults]) from None
    faults += [fault(*mistake) for mistake in mistakes(config)]
    for name in ("fleet", "geoip", "nameserver"):
        if not isinstance(source.values.get(name), dict | None):
            faults.append(fault((name,), "it is not a mapping", "see the chart's values.yaml"))
    if config.fleet and not _has_certificate(source.values) and config.fleet.peers:
        remedy = "set fleet.secretName or fleet.certificate.issuerRef"
        faults.append(fault(("fleet", "peers"), "this cluster has no certificate", remedy))
    if faults:
        raise FaultError(faults)
    return normalized(config)


def _section(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _has_certificate(values: dict[str, Any]) -> bool:
    paths = ("fleet", "secretName"), ("fleet", "certificate", "issuerRef")
    return any(find(values, path) for path in paths)


def _dnssec_mistakes(zones: object) -> Iterator[tuple[FieldPath, str, str]]:
    for index, zone in enumerate(zones if isinstance(zones, list) else ()):
        if "dnssec" not in _section(zone):
            continue
        at, dnssec = ("zones", index, "dnssec"), _section(zone["dnssec"])
        if dnssec.get("secretName") and dnssec.get("keys"):
            yield at, "it has both secretName and keys", "keep one"
        elif not dnssec.get("secretName") and not str(dnssec.get("keys") or "").strip():
            remedy = "name the Secret that holds the zone's key file"
            yield at, "it has neither secretName nor keys", remedy


def _with_key_folder(zone: Any) -> Any:
    """`dnssec.keys` becomes the folder that a pod would read."""
    if "dnssec" not in _section(zone):
        return zone
    dnssec = dict(_section(zone["dnssec"]))
    secret, keys = dnssec.pop("secretName", None), dnssec.get("keys")
    if secret or not keys:
        dnssec["keys"] = f"/etc/gslbdns/dnssec/{secret}"
    elif isinstance(keys, str):
        dnssec["keys"] = str(PurePosixPath("/etc/gslbdns/config", keys))
    return zone | {"dnssec": dnssec}


def _has_source_nat(service: dict[str, Any]) -> bool:
    annotations = _section(service.get("annotations"))
    if service.get("type") == "ClusterIP":
        return True
    if (
        annotations.get(f"{_AWS}nlb-target-type") == "ip"
        or annotations.get(f"{_AWS}type") == "nlb-ip"
    ):
        attributes = str(annotations.get(f"{_AWS}target-group-attributes"))
        return "preserve_client_ip.enabled=true" not in attributes
    return bool(service.get("externalTrafficPolicy", "Local") != "Local")


def _settings(values: dict[str, Any], namespace: str) -> dict[str, Any]:
    settings = {
        key: dict(value) if isinstance(value, dict) else value for key, value in values.items()
    }
    for section, keys in WORKLOAD_KEYS.items():
        for key in keys.split():
            _section(find(settings, section)).pop(key, None)
    for peers in (_section(settings.get(name)) for name in ("fleet", "k8gb")):
        if isinstance(peers.get("peers"), dict):
            peers["peers"] = {tag: each for tag, each in peers["peers"].items() if each}
    if isinstance(settings.get("zones"), list):
        settings["zones"] = [_with_key_folder(zone) for zone in settings["zones"]]
    listen: dict[str, str] = {"dns": "0.0.0.0:5353", "http": "0.0.0.0:8080"}
    fleet = _section(settings.pop("fleet", None))
    if _has_certificate(values) or fleet.get("peers"):
        listen["fleet"] = "0.0.0.0:8443"
        own = {"credentials": "/etc/gslbdns/fleet", "siblings": f"{CHART}-siblings:8443"}
        settings["fleet"] = fleet | own
    multicluster = settings.pop("multicluster", None)
    switches = _section(values.get("multicluster"))
    enabled = switches.get("enabled")
    if (multicluster or switches.get("cleanUp")) if enabled is None else enabled:
        listen["clusterDns"] = "0.0.0.0:5354"
        settings["multicluster"] = multicluster
    geoip = _section(settings.pop("geoip", None))
    if geoip.get("database"):
        settings["geoip"] = geoip | {"database": f"/etc/gslbdns/geoip/{geoip['database']}"}
    if find(values, ("probes", "secretName")):
        settings["probes"]["secretsDirectory"] = "/etc/gslbdns/probes"
    source_nat = _has_source_nat(_section(values.get("service")))
    if source_nat and isinstance(settings.get("dns"), dict | None):
        settings["dns"] = _section(settings.get("dns")) | {"sourceNat": True}
    nameserver = _section(settings.get("nameserver")) | {"services": [f"{CHART}-dns"]}
    return {"shutdownSeconds": _SHUTDOWN_SECONDS, **settings} | {
        "source": {"kubernetes": {}},
        "namespace": namespace,
        "stateDirectory": "/var/cache/gslbdns",
        "nameserver": nameserver,
        "listen": listen,
    }
