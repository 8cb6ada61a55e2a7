"""Stops the removal of k8gb's chart from deleting its CRDs, and with them Gslbs and Ingresses.

`helm upgrade` reads the keep annotation from the live object, but `helm uninstall` reads it from
the stored release's manifest. So both are annotated.
"""

import base64
from collections.abc import Sequence
from typing import NamedTuple

from gslbdns.k8gb.migrate import helm_release
from gslbdns.kube.store import Store
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Key, Kind, Object

CRDS = (
    "gslbs.k8gb.io",
    "gslbs.k8gb.absa.oss",
    "zonedelegations.k8gb.io",
    "dnsendpoints.externaldns.k8s.io",
)
ARGO_OPTIONS = "argocd.argoproj.io/sync-options"
MANAGER = "gslbdns-migrate"
_CRD = Kind(
    "apiextensions.k8s.io",
    "CustomResourceDefinition",
    "customresourcedefinitions",
    ("v1",),
    namespaced=False,
)


class KeepPatch(NamedTuple):
    subject: str
    kind: Kind
    body: Object


async def plan(store: Store) -> tuple[list[str], list[KeepPatch]]:
    """The installed CRDs, and the patches that would protect them. Raises FaultError."""
    found = {name: await store.get(_CRD, Key(_CRD.group, _CRD.name, "", name)) for name in CRDS}
    crds = {name: crd for name, crd in found.items() if crd is not None}
    if not any(name.startswith("gslbs.") for name in crds):
        remedy = "check --kubeconfig and --context"
        raise FaultError(Fault("the cluster", "k8gb's Gslb CRD is not installed", remedy))
    patches, releases = [], set()
    for name, crd in crds.items():
        annotations = crd["metadata"].get("annotations") or {}
        wanted = {helm_release.POLICY: helm_release.KEEP, ARGO_OPTIONS: _argo_options(annotations)}
        if not wanted.items() <= annotations.items():
            metadata = {"name": name, "uid": crd["metadata"]["uid"], "annotations": wanted}
            patches.append(KeepPatch(f"CRD {name}", _CRD, {"metadata": metadata}))
        if release := annotations.get("meta.helm.sh/release-name"):
            releases.add((annotations.get("meta.helm.sh/release-namespace", "default"), release))
    for namespace, release in sorted(releases):
        subject = f"Helm release {namespace}/{release}"
        for kind, stored in await _latest_revisions(store, namespace, release, subject):
            patches += _plan_release(subject, kind, stored, [*crds])
    return [*crds], patches


async def apply_patch(store: Store, patch: KeepPatch) -> None:
    await store.apply(patch.kind, patch.body, manager=MANAGER)


def _argo_options(annotations: dict[str, str]) -> str:
    options = (option.strip() for option in annotations.get(ARGO_OPTIONS, "").split(","))
    others = [each for each in options if each and not each.startswith(("Prune=", "Delete="))]
    return ",".join([*others, "Prune=false", "Delete=false"])


def _plan_release(subject: str, kind: Kind, stored: Object, crds: Sequence[str]) -> list[KeepPatch]:
    metadata = stored["metadata"]
    if metadata["labels"].get("status", "").startswith("pending"):
        raise FaultError(Fault(subject, "Helm is changing it", "wait for that, and run this again"))
    is_secret = kind.name == "Secret"
    try:
        text = stored["data"]["release"]
        release = helm_release.decode(base64.b64decode(text).decode() if is_secret else text)
        manifest, marked = helm_release.annotate_keep(release.get("manifest", ""), crds)
    except (KeyError, ValueError):
        problem = f"{kind.name} {metadata['name']} is not a record that can be read"
        raise FaultError(Fault(subject, problem, "do not uninstall it; see docs/k8gb.md")) from None
    if not marked:
        return []
    text = helm_release.encode(release | {"manifest": manifest})
    patch = {
        "metadata": {key: metadata[key] for key in ("name", "namespace", "uid", "resourceVersion")},
        "data": {"release": base64.b64encode(text.encode()).decode() if is_secret else text},
    }
    return [KeepPatch(f"{subject}, revision {metadata['labels']['version']}", kind, patch)]


async def _latest_revisions(
    store: Store, namespace: str, name: str, subject: str
) -> list[tuple[Kind, Object]]:
    """The latest revision in each of Helm's storage drivers, since either may be in use."""
    found = []
    for kind_name, plural in ("Secret", "secrets"), ("ConfigMap", "configmaps"):
        kind = Kind("", kind_name, plural, ("v1",), label_selector=f"owner=helm,name={name}")
        revisions = {
            int(version): stored
            for stored in await store.list(kind, namespace)
            if (version := stored["metadata"]["labels"].get("version", "")).isdecimal()
        }
        if revisions:
            found.append((kind, revisions[max(revisions)]))
    if found:
        return found
    problem = "it installed k8gb's CRDs, but has no record in a Secret or a ConfigMap"
    remedy = "if it is still installed, do not uninstall it before reading docs/k8gb.md"
    raise FaultError(Fault(subject, problem, remedy))
