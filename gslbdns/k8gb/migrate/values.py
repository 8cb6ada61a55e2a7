"""k8gb's Helm values to our chart's. Whatever is set and not carried over is named."""

from collections.abc import Mapping, Sequence

from gslbdns.config.section import Endpoint
from gslbdns.documents.fields import FieldPath
from gslbdns.k8gb.migrate.draft import Draft
from gslbdns.k8gb.migrate.source import Source
from gslbdns.k8gb.migrate.workload import carry_workload
from gslbdns.k8gb.migrate.zones import carry_zones
from gslbdns.model.fault import FaultError

_NEEDLESS = {
    (): "istio gatewayapi",
    ("k8gb",): (
        "imageRepo imageTag hookImage deployCrds installLegacyCrds deployRbac ingressNamespace "
        "reconcileRequeueSeconds zoneDelegationReconcileRequeueSeconds "
        "zoneDelegationRecoverySeconds dynamicZones"
    ),
    ("coredns",): "image isClusterService deployment serviceAccount rbac corefile global",
}
"""By section: what only concerns k8gb's own programs, or what gslbdns always does."""

_NO_PLUGINS = "gslbdns is not CoreDNS, and takes no plugins or server blocks"
_METRICS = "/metrics is always on port 8080, with other names; see docs/monitoring.md"
_REASONS = {
    "infoblox": (
        "gslbdns does not call Infoblox's API, and the records that k8gb wrote stay as they are; "
        "change them with `gslbdns delegation print -o infoblox` or `gslbdns delegation apply`"
    ),
    "tracing": "gslbdns sends no traces; `gslbdns explain` says why an answer was given",
    "openshift": "unset the ids in podSecurityContext, so that OpenShift may choose them",
    "extraPlugins": _NO_PLUGINS,
    "extraServerBlocks": _NO_PLUGINS,
    "coredns": _NO_PLUGINS,
    "servers": _NO_PLUGINS,
    "splitBrainCheck": "a silent cluster's sites are probed instead",
    "validatingAdmissionPolicy": "a wrong annotation is reported on its Gslb, not refused",
    "metricsAddress": _METRICS,
    "exposeMetrics": _METRICS,
    "resources": "k8gb's sizes do not suit gslbdns; set resources anew",
    "securityContext": "gslbdns runs as a user of its own; see podSecurityContext",
    "affinity": "it may select k8gb's pods by label; set affinity anew",
    "hostAlias": "give the peers' addresses in k8gb.peers",
    "hostAliases": "give the peers' addresses in k8gb.peers",
}


def convert_values(files: Sequence[tuple[str, bytes]], moved: Mapping[str, Endpoint]) -> Draft:
    """Raises FaultError with every mistake."""
    source, draft = Source(files), Draft()
    carry_zones(source, draft, moved)
    draft.put("shadow", True)
    carry_workload(source, draft)
    if source.faults:
        raise FaultError(dict.fromkeys(source.faults))
    for section, keys in _NEEDLESS.items():
        for key in keys.split():
            source.pass_over(*section, key)
    for path in source.untaken():
        draft.note(path, _no_equal(path))
    return draft


def _no_equal(path: FieldPath) -> str:
    """The value is never quoted: it may be a password."""
    reason = _REASONS.get(str(path[-1]))
    return f"no equal: {reason}" if reason else "no equal"
