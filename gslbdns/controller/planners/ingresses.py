"""The Ingress that a Gslb embeds, and the Gslb that an Ingress asks for."""

from contextlib import suppress

from gslbdns.claims.ingresses.ingress import read_ingress
from gslbdns.claims.notices import invalid_spec
from gslbdns.claims.opt_in import implied_spec, opts_in
from gslbdns.claims.reading import Source
from gslbdns.controller.plan import Owned, owned_by
from gslbdns.controller.writing.comparison import decode, encode, is_declared, section
from gslbdns.kube.kinds import GSLB, INGRESS, key_for
from gslbdns.model.fault import FaultError, Notice
from gslbdns.model.objects import Key, Kind, Object
from gslbdns.model.value import Value

K8GB_LABELS = {"app.k8gb.io/managed-by": "gslb"}


class GslbObject(Value, frozen=True):
    """What the controller needs of a Gslb beyond its view."""

    uid: str
    generation: int
    needs_all_backends: bool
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


def read_gslb(key: Key, obj: Object) -> GslbObject:
    metadata, spec = section(obj, "metadata"), section(obj, "spec")
    reference, ingress = section(spec, "resourceRef"), dict(section(spec, "ingress"))
    embeds = not reference.get("kind") and (ingress.get("rules") or ingress.get("backend"))
    if "backend" in ingress:
        ingress["defaultBackend"] = ingress.pop("backend")
    return GslbObject(
        metadata.get("uid", ""),
        metadata.get("generation", 0),
        spec.get("serviceHealthPolicy") == "All",
        encode(ingress) if embeds else b"",
        reference.get("kind") == INGRESS.name and reference.get("name") in (None, "", key.name),
    )


def read_opted_in(key: Key, obj: Object) -> OptedIn | None:
    source = Source(key, obj, str(key), None)
    with suppress(FaultError):  # The catalog reports it.
        metadata = source.metadata
        if metadata.deletion_timestamp or not opts_in(metadata):
            return None
        ingress = read_ingress(source)
        if (opt_in := ingress.opt_in) is None:
            return None
        return OptedIn(
            metadata.uid,
            tuple(binding.host for binding in ingress.bindings if "." in binding.host),
            encode(implied_spec(key.name, opt_in)) if opt_in.valid else b"",
            tuple(map(invalid_spec, ingress.faults)),
        )
    return None


def is_from_k8gb(key: Key, obj: Object) -> bool:
    """Whether k8gb may have made this Ingress for the Gslb of the same name."""
    owners = section(obj, "metadata").get("ownerReferences") or ()
    return any(
        owner["apiVersion"].startswith("k8gb.")
        and (owner["kind"], owner["name"]) == ("Gslb", key.name)
        for owner in owners
    )


def is_disposable(obj: Object) -> bool:
    """False for an Ingress that the user has orphaned, or keeps in a manifest of their own."""
    owners = section(obj, "metadata").get("ownerReferences") or ()
    return any(owner["kind"] == GSLB.name for owner in owners) and not is_declared(obj)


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
