"""Builds API paths, RBAC rules and faults for a kind."""

import re
from http import HTTPStatus
from urllib.parse import quote

from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Kind


def resource_name(kind: Kind) -> str:
    return f"{kind.plural}.{kind.group}".rstrip(".")


def root_path(kind: Kind, version: str) -> str:
    return f"/apis/{kind.group}/{version}" if kind.group else f"/api/{version}"


def collection_path(kind: Kind, version: str, namespace: str) -> str:
    scope = f"/namespaces/{segment(namespace)}" if kind.namespaced and namespace else ""
    return f"{root_path(kind, version)}{scope}/{kind.plural}"


def segment(name: str) -> str:
    """Quote a name as a path segment. An empty one would make a DELETE hit the collection."""
    if name in ("", ".", "..") or "/" in name or "%" in name:
        fault = Fault(repr(name), "cannot be the name of an object or a namespace", "correct it")
        raise StoreError(fault, HTTPStatus.UNPROCESSABLE_ENTITY)
    return quote(name, safe="")


def is_rbac_refusal(error: StoreError) -> bool:
    """Use this only to word a fault, since it reads the API's message.

    Admission policies and quotas refuse with the same `code`, `reason` and `details` as RBAC.
    """
    denial = re.search(r' cannot \w+ resource "', error.fault.problem)
    return error.status == HTTPStatus.FORBIDDEN and bool(denial)


def missing_rule(kind: Kind, verbs: str, namespace: str, subresource: str = "") -> str:
    resource = f"{kind.plural}/{subresource}".rstrip("/")
    rule = f'{{apiGroups: ["{kind.group}"], resources: [{resource}], verbs: [{verbs}]}}'
    role = f"Role in {namespace}" if kind.namespaced and namespace else "ClusterRole"
    return f"add the rule {rule} to this account's {role}"


def not_installed(kind: Kind) -> Fault:
    problem = f"the API server does not serve {kind.name} {' or '.join(kind.versions)}"
    return Fault(resource_name(kind), problem, "install its CRD")
