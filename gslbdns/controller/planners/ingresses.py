"""Plans the Ingress that a Gslb embeds, and the Gslb that an opted-in Ingress asks for."""

from gslbdns.claims.gslbs import Gslb
from gslbdns.claims.spec import Strategy
from gslbdns.controller.plan import Owned, owned_by
from gslbdns.controller.writing.comparison import decode, encode, is_applied_by_user
from gslbdns.kube.kinds import GSLB, INGRESS, K8GB_GSLB, K8GB_OLD_GSLB, api_version, key_for
from gslbdns.kube.objects.metadata import Metadata
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Key, Kind
from gslbdns.model.policy import Policy
from gslbdns.model.value import Value

K8GB_LABELS = {"app.k8gb.io/managed-by": "gslb"}
_K8GB_VERSIONS = (api_version(K8GB_GSLB), api_version(K8GB_OLD_GSLB))


class GslbSummary(Value, frozen=True):
    """The fields of a Gslb that the controller needs and a GslbView lacks."""

    uid: str
    generation: int
    needs_all_backends: bool = False
    ingress: bytes = b""
    """The spec of the embedded Ingress, as JSON to save memory."""
    may_refer_to_ingress: bool = False
    """The `resourceRef` may pick the Ingress that has the Gslb's own name."""
    policy: Policy | None = None
    targets: tuple[str, ...] = ()


def summarize_gslb(key: Key, metadata: Metadata, gslb: object) -> GslbSummary:
    """`gslb` is the parsed value, which is None for a malformed or terminating Gslb."""
    if not isinstance(gslb, Gslb):
        return GslbSummary(metadata.uid, metadata.generation)
    reference, ingress = gslb.exposure.reference, dict(gslb.raw_ingress or {})
    if "backend" in ingress:
        ingress["defaultBackend"] = ingress.pop("backend")
    return GslbSummary(
        metadata.uid,
        metadata.generation,
        gslb.exposure.needs_all_backends,
        encode(ingress) if ingress else b"",
        bool(reference and reference.kind == INGRESS.name and reference.name in ("", key.name)),
        gslb.policy,
        tuple(target.name for target in gslb.exposure.targets),
    )


def is_from_k8gb(key: Key, metadata: Metadata) -> bool:
    return any(
        owner.api_version in _K8GB_VERSIONS and (owner.kind, owner.name) == (GSLB.name, key.name)
        for owner in metadata.owner_references
    )


def is_deletable(metadata: Metadata) -> bool:
    """False for an Ingress that the user has orphaned, or applies from a manifest."""
    applied = is_applied_by_user(metadata.labels, metadata.annotations)
    return bool(metadata.owners(GSLB.name)) and not applied


def ingress_notice(problem: Notice, key: Key, from_k8gb: bool) -> Notice:
    if problem.reason != "NameTaken":
        return Notice("IngressRefused", f"{key}: {problem.message}")
    if from_k8gb:
        message = f"{key} is k8gb's, so gslbdns does not update it; delete it once k8gb is gone"
        return Notice("IngressFromK8gb", message)
    message = f"{problem.message}; delete it, rename the Gslb, or name it in spec.resourceRef"
    return Notice("IngressNotOwned", message)


def plan_ingress(kind: Kind, key: Key, gslb: GslbSummary) -> Owned:
    metadata = {"labels": K8GB_LABELS, "ownerReferences": owned_by(kind, key.name, gslb.uid)}
    body = {"metadata": metadata, "spec": decode(gslb.ingress)}
    return Owned(INGRESS, key_for(INGRESS, key.namespace, key.name), body)


def plan_gslb(key: Key, uid: str, strategy: Strategy) -> Owned:
    """`key` and `uid` are those of the Ingress."""
    primary = {"primaryGeoTag": strategy.primary_geo_tag} if strategy.primary_geo_tag else {}
    spec = {
        "resourceRef": {"apiVersion": api_version(INGRESS), "kind": INGRESS.name, "name": key.name},
        "strategy": {"type": strategy.type, "dnsTtlSeconds": strategy.dns_ttl_seconds, **primary},
    }
    body = {"metadata": {"ownerReferences": owned_by(INGRESS, key.name, uid)}, "spec": spec}
    return Owned(GSLB, key_for(GSLB, key.namespace, key.name), body)
