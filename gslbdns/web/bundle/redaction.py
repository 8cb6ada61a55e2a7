"""Redacts secrets from a support bundle.

A Kubernetes object may hold a token in any field, so only the strings in allow-listed fields are
kept. The model's values have known fields, so only the fields that may hold a secret are redacted.
"""

import re
from typing import Any

from gslbdns.model.objects import Object

REDACTED = "(redacted)"

_SECRET_FIELD = re.compile(
    "header|token|secret|passw|credential|cookie|query|^auth|^body|^cabundle", re.IGNORECASE
)
_HARMLESS = frozenset(
    """apiVersion kind group name namespace uid resourceVersion creationTimestamp deletionTimestamp
    finalizers host hosts hostname hostnames sniHosts ip ips address addresses addressType
    clusterIP clusterIPs externalIPs externalName loadBalancerIP loadBalancerClass ipFamilies
    ipMode externalTrafficPolicy internalTrafficPolicy sessionAffinity type protocol appProtocol
    port targetPort nodeName zone pathType path prefix service sectionName gateways
    ingressClassName gatewayClassName controllerName from operator status reason message state id
    lastTransitionTime heartbeat site sites lift expires primaryGeoTag geoTag tiers mode action
    cname networks countries continents statuses serviceHealthPolicy resolver resolverName
    namespaces services dnsName recordType targets cluster loadBalancedZone parentZone
    promotion unlistedSites nextSite validUntil""".split()  # noqa: SIM905
)
_HARMLESS_MAPS = frozenset(
    ["labels", "matchLabels", "matchExpressions", "selector", "serviceHealth", "healthyRecords"]
)
_PROBE_FIELDS = frozenset(
    """protocol port path statuses headers bodyContains caBundle insecureSkipVerify
    intervalSeconds timeoutSeconds rise fall enabled service headersFrom caBundleFrom""".split()  # noqa: SIM905
)
_OUR_ANNOTATION = re.compile(r"([\w.-]+\.)?(k8gb\.io|gslbdns\.io|multicluster\.x-k8s\.io)/")
_PROBE = re.compile(r"\b(?:spec\.probe|probes\.default)\b")
_IN_TEXT = (
    re.compile(r"(-----BEGIN )[A-Z ]*PRIVATE KEY.*", re.DOTALL),
    # A fault in a probe's settings quotes the value that it refuses.
    re.compile(rf"({_PROBE.pattern}(?:\.(?:headers|path|bodyContains|caBundle)\b)?).+"),
    re.compile(r"(\b(?:bearer|authorization:) ).+", re.IGNORECASE),
    re.compile(r"(://)[^/\s]+(?=@)"),
    re.compile(r"(\?)[^\s?]*=\S*"),
)


def clean_text(text: str) -> str:
    for pattern in _IN_TEXT:
        text = pattern.sub(rf"\1{REDACTED}", text)
    return text


def clean_value(value: Any, field: str = "") -> Any:
    """Redact a model value that has been converted to dictionaries and lists."""
    if value and field in ("headers", "body", "bodyContains", "caBundle", "annotations"):
        return REDACTED
    if isinstance(value, dict):
        # A fault in a probe's settings quotes the value. Such faults are recognised by their place,
        # because a code would miss a dotted key such as `probe.headers.X`.
        if _PROBE.search(str(value.get("place"))) and "problem" in value:
            value = {"place": value["place"], "problem": REDACTED}
        return {key: clean_value(each, key) for key, each in _without_txt(value).items()}
    if isinstance(value, list | tuple):
        return [clean_value(each, field) for each in value]
    return _clean_string(value, field) if isinstance(value, str) else value


def clean_object(obj: Object) -> Object:
    cleaned: Object = _clean_part(obj, "", 0, trusted=False)
    return cleaned


def _clean_part(value: Any, field: str, depth: int, *, trusted: bool) -> Any:
    if depth > 40 or _SECRET_FIELD.search(field):
        return REDACTED
    if isinstance(value, list | tuple):
        return [_clean_part(each, field, depth + 1, trusted=trusted) for each in value]
    if isinstance(value, str):
        return _clean_string(value, field) if trusted or field in _HARMLESS else REDACTED
    if not isinstance(value, dict):
        return value
    if field == "probe":
        # Drop unknown keys: a wrongly indented header looks like a field of the probe.
        value = {key: each for key, each in value.items() if key in _PROBE_FIELDS}
    trusted = trusted or field in _HARMLESS_MAPS
    return {
        clean_text(str(key)): REDACTED
        if field == "annotations" and not _OUR_ANNOTATION.match(str(key))
        else _clean_part(each, str(key), depth + 1, trusted=trusted or field == "annotations")
        for key, each in _without_txt(value).items()
    }


def _clean_string(text: str, field: str) -> str:
    if field == "path" and "?" in text:
        return f"{text.partition('?')[0]}?{REDACTED}"
    return clean_text(text)


def _without_txt(value: Object) -> Object:
    """A TXT record may hold a token that proves who owns a domain."""
    if "TXT" not in (value.get("type"), str(value.get("recordType")).upper()):
        return value
    return {key: REDACTED if key in ("data", "targets") else each for key, each in value.items()}
