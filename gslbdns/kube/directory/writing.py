"""Creates and deletes objects, each in a file of its own."""

import hashlib
import os
import secrets
import time
import uuid
from pathlib import Path
from urllib.parse import quote

import msgspec
from msgspec.structs import astuple

from gslbdns.kube.directory.parsing import ManifestObject
from gslbdns.kube.directory.tree import ManifestTree
from gslbdns.kube.kinds import api_version
from gslbdns.kube.store import StoreError, defaulted_key
from gslbdns.model.explanation import timestamp
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Key, Kind, Object

MANAGED_FOLDER = "gslbdns-managed"


def create(tree: ManifestTree, kind: Kind, obj: Object) -> Object:
    key, created = _with_defaults(kind, obj)
    if _current(tree, key):
        raise _already_exists(key)
    _save(tree, key, created)
    return created


def delete(tree: ManifestTree, key: Key, uid: str) -> None:
    found = _current(tree, key)
    if found is None:
        return
    if uid and uid != found.object()["metadata"].get("uid"):
        raise StoreError(Fault(str(key), f"no longer has the uid {uid}", "read it again"), 409)
    path = _path(tree, key)
    if found.file != str(path):
        problem = f"is in {found.place}, which gslbdns never alters"
        raise StoreError(Fault(str(key), problem, "edit that file"), 403)
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(key, path, error) from None
    tree.forget(str(path))


def _with_defaults(kind: Kind, obj: Object) -> tuple[Key, Object]:
    metadata = _without(obj.get("metadata", {}), "namespace")
    if not metadata.get("name"):
        if not metadata.get("generateName"):
            raise StoreError(Fault(kind.name, "has no metadata.name", "give it one"), 422)
        metadata["name"] = metadata["generateName"] + secrets.token_hex(3)
    key = defaulted_key(kind, obj["metadata"].get("namespace", ""), metadata["name"])
    if key.namespace:
        metadata["namespace"] = key.namespace
    metadata["uid"], metadata["creationTimestamp"] = str(uuid.uuid4()), timestamp(time.time())
    metadata["generation"], metadata["resourceVersion"] = 1, str(time.time_ns())
    head = {"apiVersion": api_version(kind), "kind": kind.name, "metadata": metadata}
    plain: Object = msgspec.json.decode(msgspec.json.encode(head | _without(obj, *head)))
    return key, plain


def _current(tree: ManifestTree, key: Key) -> ManifestObject | None:
    path = _path(tree, key)
    if path.exists():  # Another process may have just written it.
        tree.refresh(str(path))
    else:
        tree.forget(str(path))
    return tree.find(key)


def _path(tree: ManifestTree, key: Key) -> Path:
    readable = quote("_".join(filter(None, (key.kind.lower(), key.namespace, key.name))), safe="")
    digest = hashlib.sha256(repr(astuple(key)).encode()).hexdigest()[:10]
    return Path(tree.root, MANAGED_FOLDER, f"{readable[:180]}_{digest}.json")


def _save(tree: ManifestTree, key: Key, obj: Object) -> None:
    """The file's mode follows the umask, as that of the manifests beside it does."""
    path = _path(tree, key)
    temporary = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        path.parent.mkdir(exist_ok=True)
        try:
            with temporary.open("xb") as file:
                file.write(msgspec.json.format(msgspec.json.encode(obj)) + b"\n")
                file.flush()
                os.fsync(file.fileno())
            path.hardlink_to(temporary)  # Unlike a rename, it fails if the name is taken.
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        if isinstance(error, FileExistsError) and path.exists():
            raise _already_exists(key) from None
        raise _unwritable(key, path, error) from None
    tree.refresh(str(path))


def _without(mapping: Object, *names: str) -> Object:
    return {name: value for name, value in mapping.items() if name not in names}


def _already_exists(key: Key) -> StoreError:
    return StoreError(Fault(str(key), "already exists", "choose another name"), 409)


def _unwritable(key: Key, path: Path, error: OSError) -> StoreError:
    remedy = "make that folder writable, with room to spare"
    problem = f"cannot write it in {path.parent} ({error.strerror})"
    return StoreError(Fault(str(key), problem, remedy), 403)
