"""Plain kinds and objects for testing the Kubernetes store itself."""

import uuid
from pathlib import Path

from gslbdns.config.schema import KubernetesConfig
from gslbdns.kube.api.store import KubernetesStore
from gslbdns.model.objects import Kind, Object
from tests.lab.kubeclient import reference


def store_for(kubeconfig: Path, context: str | None = None) -> KubernetesStore:
    return KubernetesStore(KubernetesConfig(kubeconfig=str(kubeconfig), context=context))


def config_maps(namespace: str, label_selector: str = "") -> Kind:
    return Kind("", "ConfigMap", "configmaps", ("v1",), True, True, namespace, label_selector)


def config_map(name: str, namespace: str, **data: str) -> Object:
    return reference("v1", "ConfigMap", name, namespace) | {"data": data}


def widgets() -> Kind:
    """An optional custom kind, in a group of its own."""
    return Kind(f"g{uuid.uuid4().hex[:8]}.example.com", "Widget", "widgets", ("v2", "v1"))


def widget(kind: Kind, name: str, version: str = "v1", **spec: object) -> Object:
    return reference(f"{kind.group}/{version}", kind.name, name) | {"spec": spec}


def crd_of(kind: Kind, served: str = "v1") -> Object:
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    common = {"schema": schema, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{kind.group}"},
        "spec": {
            "group": kind.group,
            "scope": "Namespaced",
            "names": {"kind": kind.name, "plural": kind.plural},
            "versions": [
                common | {"name": name, "served": name == served, "storage": name == "v1"}
                for name in ("v1", "v2", "v3")
            ],
        },
    }


def may(verbs: str, kind: Kind) -> Object:
    """An RBAC rule."""
    return {"apiGroups": [kind.group], "resources": [kind.plural], "verbs": verbs.split()}
