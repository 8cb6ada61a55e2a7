"""OpenAPI and CEL validation rules, which `config/gslb_crd.py` writes into the Gslb CRD.

Only the API server enforces them. Objects from a directory never pass through it, so each rule is
checked again in a `parse` function or in `__post_init__`, which can also give a remedy.
"""

from msgspec import Meta

ATOMIC_LIST = Meta(extra_json_schema={"x-kubernetes-list-type": "atomic"})
ATOMIC_MAP = Meta(extra_json_schema={"x-kubernetes-map-type": "atomic"})


def openapi(**keywords: object) -> Meta:
    return Meta(extra_json_schema=keywords)


def cel(rule: str, message: str, field: str = "") -> Meta:
    """A CEL rule for an annotation or a struct's `cel_rules`. `field` sets its `fieldPath`."""
    validation = {"rule": rule, "message": message} | ({"fieldPath": f".{field}"} if field else {})
    return Meta(extra_json_schema={"x-kubernetes-validations": [validation]})
