"""Whether an object in the cluster is what a plan asks for."""

import zlib
from hashlib import blake2b
from typing import Any

import msgspec

from gslbdns.model.objects import Key, Object

PLANNER = "gslbdns.io/planner"
DIGEST = "gslbdns.io/digest"
_DECLARED_BY = {
    "annotations": (
        "kubectl.kubernetes.io/last-applied-configuration",
        "argocd.argoproj.io/tracking-id",
        "meta.helm.sh/release-name",
    ),
    "labels": ("kustomize.toolkit.fluxcd.io/name",),
}
MANAGED_BY = {"app.kubernetes.io/managed-by": "gslbdns"}

encode = msgspec.json.Encoder(order="sorted").encode
decode = msgspec.json.decode

Transitions = tuple[tuple[str, str, str], ...]
"""Each condition's type, status and `lastTransitionTime`."""


def pack(value: object) -> bytes:
    """A third the size of its JSON, which is itself a small part of the size of a dict."""
    return zlib.compress(encode(value), 1)


def unpack(data: bytes) -> Any:
    return decode(zlib.decompress(data))


def digest(value: object) -> str:
    return blake2b(encode(value), digest_size=10).hexdigest()


def section(obj: Object, *path: str) -> Object:
    """The mapping at `path`, or an empty one."""
    for name in path:
        inner = obj.get(name)
        obj = inner if isinstance(inner, dict) else {}
    return obj


def marked(body: Object, planner: str, key: Key) -> Object:
    """`body` as the planner's. The digest shows when a plan has merely lost a field."""
    metadata = section(body, "metadata")
    marks = {PLANNER: f"{planner}: {key}", DIGEST: digest(body)}
    labels = {**section(metadata, "labels"), **MANAGED_BY}
    annotations = {**section(metadata, "annotations"), **marks}
    return {**body, "metadata": {**metadata, "labels": labels, "annotations": annotations}}


def planner_of(obj: Object, key: Key) -> str:
    """Who made the object, if we did. The mark names the object, so a copy of it is not ours."""
    planner, _, named = str(section(obj, "metadata", "annotations").get(PLANNER)).partition(": ")
    # A Gslb is ours only for want of the user's, which may arrive a moment after its Ingress.
    return planner if named == str(key) and not (key.kind == "Gslb" and is_declared(obj)) else ""


def is_declared(obj: Object) -> bool:
    """Whether kubectl, Argo CD, Helm or Flux has applied a manifest to the object."""
    marks = ((part, name) for part, names in _DECLARED_BY.items() for name in names)
    return any(name in section(obj, "metadata", part) for part, name in marks)


def content(obj: Object) -> bytes:
    """The parts of an object that a plan can set."""
    metadata = section(obj, "metadata")
    kept = {name: metadata.get(name) for name in ("labels", "annotations", "ownerReferences")}
    return pack({**obj, "metadata": kept, "status": None})


def covers(live: Any, planned: Any) -> bool:
    """The server adds defaults and drops empty values, and others may add fields of their own."""
    if live is None:
        return not _without_empties(planned)
    if isinstance(planned, dict):
        return isinstance(live, dict) and all(covers(live.get(k), v) for k, v in planned.items())
    if isinstance(planned, list):
        alike = isinstance(live, list) and len(live) == len(planned)
        return alike and all(map(covers, live, planned))
    return bool(live == planned)


def status_digest(status: Object) -> str:
    conditions = {c.get("type"): {**c, "lastTransitionTime": None} for c in _conditions(status)}
    return digest(_without_empties({**status, "conditions": conditions}))


def has_leftovers(live: Object, planned: Object) -> bool:
    """Whether a map in the status has entries that the plan does not."""
    maps = ((name, value) for name, value in planned.items() if isinstance(value, dict))
    return any(section(live, name).keys() - value.keys() for name, value in maps)


def transitions(status: Object) -> Transitions:
    return tuple(
        (str(c.get("type")), str(c.get("status")), str(c["lastTransitionTime"]))
        for c in _conditions(status)
        if c.get("lastTransitionTime")
    )


def timed(status: Object, before: Transitions, now: str) -> Object:
    """`status` with a time on each condition, which is `now` where the condition has turned."""
    if "conditions" not in status:
        return status
    since = {(name, state): time for name, state, time in before}
    conditions = [
        {**c, "lastTransitionTime": since.get((c["type"], c["status"]), now)}
        for c in _conditions(status)
    ]
    return {**status, "conditions": conditions}


def _conditions(status: Object) -> list[Object]:
    found = status.get("conditions")
    listed = found if isinstance(found, list) else []
    return [c for c in listed if isinstance(c, dict) and isinstance(c.get("type"), str)]


def _without_empties(value: Any) -> Any:
    if isinstance(value, list):
        return [item if type(item) is str else _without_empties(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, item in value.items():
        inner = item if type(item) is str else _without_empties(item)
        if inner or inner not in (None, {}, [], ""):
            kept[name] = inner
    return kept
