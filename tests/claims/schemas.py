"""The schemas of CRDs."""

from tests.lab.kubeclient import load_manifests
from tests.lab.programs import ROOT

CRDS = ROOT / "config" / "crds"


def crd_of(kind):
    return CRDS / f"{kind.group}_{kind.plural}.yaml"


def schema_in(path):
    [crd] = load_manifests(path)
    return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]


def fields_of(schema, path=""):
    """Every field, list entry and map value, by its path."""
    fields = {path: schema}
    for name, member in schema.get("properties", {}).items():
        fields |= fields_of(member, f"{path}.{name}".removeprefix("."))
    for keyword, step in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(keyword), dict):
            fields |= fields_of(schema[keyword], path + step)
    return fields
