"""Rules for the API server alone, which `config/gslb_crd.py` writes into the Gslb CRD.

The reader ignores them. It checks the same in a `parse` function or in `__post_init__`, where it
can give a remedy, since objects from a directory pass no API server.
"""

from msgspec import Meta

ATOMIC_LIST = Meta(extra_json_schema={"x-kubernetes-list-type": "atomic"})
ATOMIC_MAP = Meta(extra_json_schema={"x-kubernetes-map-type": "atomic"})


def openapi(**keywords: object) -> Meta:
    return Meta(extra_json_schema=keywords)


def cel(rule: str, message: str, field: str = "") -> Meta:
    """For a field's annotation, or a struct's `cel_rules`. A refusal names `field`, if given."""
    validation = {"rule": rule, "message": message} | ({"fieldPath": f".{field}"} if field else {})
    return Meta(extra_json_schema={"x-kubernetes-validations": [validation]})
