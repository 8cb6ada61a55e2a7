"""The Ingress that a Gslb embeds, and the Gslb that an Ingress asks for."""

from msgspec import to_builtins

from gslbdns.claims.gslbs import Gslb
from gslbdns.claims.ingresses.ingress import Ingress
from gslbdns.claims.notices import invalid_spec
from gslbdns.claims.opt_in import implied_spec
from gslbdns.controller.plan import Owned, api_version, owned_by
from gslbdns.controller.writing.comparison import decode, encode, is_declared
from gslbdns.kube.kinds import GSLB, INGRESS, K8GB_GSLB, K8GB_OLD_GSLB, key_for
from gslbdns.kube.objects.metadata import Metadata
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Key, Kind
from gslbdns.model.value import Value

K8GB_LABELS = {"app.k8gb.io/managed-by": "gslb"}
_K8GB_VERSIONS = (api_version(K8GB_GSLB), api_version(K8GB_OLD_GSLB))


class GslbObject(Value, frozen=True):
    """What the controller needs of a Gslb beyond its view."""

    uid: str
    generation: int
    needs_all_backends: bool = False
    ingress: bytes = b""
    """The spec of the Ingress that it embeds, as JSON."""
    may_use_namesake: bool = False
    """Its `resourceRef` may lead to the Ingress that has its name."""


class OptedIn(Value, frozen=True):
    """An Ingress that asks for a Gslb."""

    uid: str
    hosts: tuple[str, ...]
    spec: bytes
    """The Gslb's, as JSON. Empty where the annotations are wrong."""
    errors: tuple[Notice, ...] = ()


def summarize_gslb(key: Key, metadata: Metadata, gslb: object) -> GslbObject:
    """`gslb` is the parsed value, which one that is unreadable or being deleted lacks."""
    if not isinstance(gslb, Gslb):
        return GslbObject(metadata.uid, metadata.generation)
    reference, ingress = gslb.exposure.reference, dict(gslb.written_ingress or {})
    if "backend" in ingress:
        ingress["defaultBackend"] = ingress.pop("backend")
    return GslbObject(
        metadata.uid,
        metadata.generation,
        gslb.exposure.needs_all_backends,
        encode(ingress) if ingress else b"",
        bool(reference and reference.kind == INGRESS.name and reference.name in ("", key.name)),
    )


def summarize_opt_in(key: Key, metadata: Metadata, ingress: object) -> OptedIn | None:
    if metadata.deletion_timestamp or not (isinstance(ingress, Ingress) and ingress.opt_in):
        return None
    return OptedIn(
        metadata.uid,
        tuple(binding.host for binding in ingress.bindings if "." in binding.host),
        encode(implied_spec(key.name, ingress.opt_in)) if ingress.opt_in.valid else b"",
        tuple(map(invalid_spec, ingress.faults)),
    )


def is_from_k8gb(key: Key, metadata: Metadata) -> bool:
    """Whether k8gb may have made this Ingress for the Gslb of the same name."""
    return any(
        owner.api_version in _K8GB_VERSIONS and (owner.kind, owner.name) == (GSLB.name, key.name)
        for owner in metadata.owner_references
    )


def is_disposable(metadata: Metadata) -> bool:
    """False for an Ingress that the user has orphaned, or keeps in a manifest of their own."""
    return bool(metadata.owners(GSLB.name)) and not is_declared({"metadata": to_builtins(metadata)})


def explain(problem: Notice, key: Key, from_k8gb: bool) -> Notice:
    """Why a Gslb's embedded Ingress is not as it says."""
    if problem.reason != "NameTaken":
        return Notice("IngressRefused", f"{key}: {problem.message}")
    if from_k8gb:
        message = f"{key} is k8gb's, so gslbdns does not update it; delete it once k8gb is gone"
        return Notice("IngressFromK8gb", message)
    message = f"{problem.message}; delete it, rename the Gslb, or name it in spec.resourceRef"
    return Notice("IngressNotOwned", message)


def plan_ingress(kind: Kind, key: Key, gslb: GslbObject) -> Owned:
    metadata = {"labels": K8GB_LABELS, "ownerReferences": owned_by(kind, key.name, gslb.uid)}
    body = {"metadata": metadata, "spec": decode(gslb.ingress)}
    return Owned(INGRESS, key_for(INGRESS, key.namespace, key.name), body)


def plan_gslb(key: Key, ingress: OptedIn) -> Owned:
    metadata = {"ownerReferences": owned_by(INGRESS, key.name, ingress.uid)}
    body = {"metadata": metadata, "spec": decode(ingress.spec)}
    return Owned(GSLB, key_for(GSLB, key.namespace, key.name), body)
