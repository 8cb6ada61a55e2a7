"""Writes objects as the API server would, each in a file of its own."""

import hashlib
import os
import secrets
import time
import uuid
from pathlib import Path
from urllib.parse import quote

import msgspec

from gslbdns.kube.directory.tree import Tree
from gslbdns.kube.store import StoreError
from gslbdns.model.explanation import timestamp
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Key, Kind, Object

MANAGED_FOLDER = "gslbdns-managed"
_KEPT_METADATA = ("uid", "creationTimestamp", "generation", "resourceVersion")


def key_for(kind: Kind, namespace: str, name: str) -> Key:
    return Key(kind.group, kind.name, (namespace or "default") if kind.namespaced else "", name)


def create(tree: Tree, kind: Kind, obj: Object) -> Object:
    key, wanted = _complete(kind, obj)
    if _current(tree, key):
        raise _taken(key)
    return _save(tree, key, _born(wanted), exclusive=True)


def apply(tree: Tree, kind: Kind, obj: Object, status: bool) -> Object:
    """There is one field manager here: what is applied replaces the object, or its status."""
    key, wanted = _complete(kind, obj)
    current = _current(tree, key)
    if current is None:
        if status:
            raise StoreError(Fault(str(key), "does not exist", "create it before its status"), 404)
        _require(key, {}, uid=wanted["metadata"].get("uid"))
        return _save(tree, key, _born(wanted))
    given = wanted["metadata"]
    _require(
        key, current["metadata"], uid=given.get("uid"), resourceVersion=given.get("resourceVersion")
    )
    _require_ours(tree, key)
    body, statuses = (current, wanted) if status else (wanted, current)
    kept = {name: value for name, value in current["metadata"].items() if name in _KEPT_METADATA}
    updated = _without(body, "status") | {"metadata": body["metadata"] | kept}
    if "status" in statuses:
        updated["status"] = statuses["status"]
    if updated == current:
        return current
    if _without(updated, "metadata", "status") != _without(current, "metadata", "status"):
        updated["metadata"]["generation"] = kept.get("generation", 0) + 1
    return _save(tree, key, updated)


def delete(tree: Tree, key: Key, uid: str) -> None:
    current = _current(tree, key)
    if current is None:
        return
    _require(key, current["metadata"], uid=uid)
    _require_ours(tree, key)
    path = _path(tree, key)
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(key, path, error) from None
    tree.forget(str(path))


def _complete(kind: Kind, obj: Object) -> tuple[Key, Object]:
    metadata = _without(obj.get("metadata", {}), "namespace")
    if not metadata.get("name"):
        if not metadata.get("generateName"):
            raise StoreError(Fault(kind.name, "has no metadata.name", "give it one"), 422)
        metadata["name"] = metadata["generateName"] + secrets.token_hex(3)
    key = key_for(kind, obj["metadata"].get("namespace", ""), metadata["name"])
    if key.namespace:
        metadata["namespace"] = key.namespace
    api_version = f"{kind.group}/{kind.versions[0]}".lstrip("/")
    head = {"apiVersion": api_version, "kind": kind.name, "metadata": metadata}
    plain: Object = msgspec.json.decode(msgspec.json.encode(head | _without(obj, *head)))
    return key, plain


def _born(obj: Object) -> Object:
    now = timestamp(time.time())
    obj["metadata"] |= {"uid": str(uuid.uuid4()), "creationTimestamp": now, "generation": 1}
    return obj


def _current(tree: Tree, key: Key) -> Object | None:
    path = _path(tree, key)
    if path.exists():  # another process may have written it a moment ago
        tree.refresh(str(path))
    else:
        tree.forget(str(path))
    found = tree.find(key)
    return found[1].object() if found else None


def _require(key: Key, metadata: Object, **preconditions: str | None) -> None:
    for name, value in preconditions.items():
        if value and value != metadata.get(name):
            raise StoreError(
                Fault(str(key), f"no longer has the {name} {value}", "read it again"), 409
            )


def _require_ours(tree: Tree, key: Key) -> None:
    if (found := tree.find(key)) and found[0] != str(_path(tree, key)):
        place = f"{found[0]}:{found[1].line}"
        problem = f"is in {place}, which gslbdns never alters"
        raise StoreError(Fault(str(key), problem, "edit that file"), 403)


def _path(tree: Tree, key: Key) -> Path:
    readable = quote("_".join(filter(None, (key.kind.lower(), key.namespace, key.name))), safe="")
    digest = hashlib.sha256(repr(tuple(key)).encode()).hexdigest()[:10]
    return Path(tree.root, MANAGED_FOLDER, f"{readable[:180]}_{digest}.json")


def _save(tree: Tree, key: Key, obj: Object, *, exclusive: bool = False) -> Object:
    obj["metadata"]["resourceVersion"] = str(time.time_ns())
    path = _path(tree, key)
    draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        path.parent.mkdir(exist_ok=True)
        try:
            with draft.open("xb") as file:
                file.write(msgspec.json.format(msgspec.json.encode(obj)) + b"\n")
                file.flush()
                os.fsync(file.fileno())
            if exclusive:
                path.hardlink_to(draft)
            else:
                draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        if isinstance(error, FileExistsError) and path.exists():
            raise _taken(key) from None
        raise _unwritable(key, path, error) from None
    tree.refresh(str(path))
    return obj


def _without(mapping: Object, *names: str) -> Object:
    return {name: value for name, value in mapping.items() if name not in names}


def _taken(key: Key) -> StoreError:
    return StoreError(Fault(str(key), "already exists", "choose another name"), 409)


def _unwritable(key: Key, path: Path, error: OSError) -> StoreError:
    remedy = "make that folder writable, with room to spare"
    problem = f"cannot write it in {path.parent} ({error.strerror})"
    return StoreError(Fault(str(key), problem, remedy), 403)
