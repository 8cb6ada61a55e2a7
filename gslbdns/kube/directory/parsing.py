"""Finds the Kubernetes objects in one file's bytes."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from gslbdns.config.section import namespace_mistake
from gslbdns.documents.document import Document
from gslbdns.documents.fields import FieldPath, closest, quote
from gslbdns.documents.reader import Reader
from gslbdns.documents.typed import MAX_MISTAKES
from gslbdns.kube.kinds import GSLB_KINDS, KINDS
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Key, Kind, Object

_TYPES = frozenset((kind.group, kind.name) for kind in KINDS)
_MANIFEST_KEYS = frozenset({"apiVersion", "kind", "metadata", "spec", "items", "endpoints"})
_CONFIG_KEYS = frozenset({"cluster", "zones", "source", "listen"})


class Found(NamedTuple):
    key: Key
    encoded: bytes
    """JSON, which takes a fifth of the memory of the object."""
    line: int
    is_json: bool
    """It was written as JSON, which does not parse when it is cut off."""

    def object(self) -> Object:
        decoded: Object = msgspec.json.decode(self.encoded)
        return decoded


@dataclass(slots=True)
class Parsed:
    objects: list[Found] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    damaged: bool = False
    """Some fault is about what may be an object, not just about a stray file."""


def is_config(value: object) -> bool:
    """Whether a document looks like our config file, which may lie among the manifests."""
    return (
        isinstance(value, dict)
        and _MANIFEST_KEYS.isdisjoint(value)
        and not _CONFIG_KEYS.isdisjoint(value)
    )


class FileParser:
    """Parses one file again and again, skipping the documents that are unchanged."""

    __slots__ = ("_cluster_scoped", "_known", "_place")

    def __init__(self, place: str, cluster_scoped: frozenset[tuple[str, str]]) -> None:
        self._place = place
        self._cluster_scoped = cluster_scoped
        self._known: dict[int, tuple[Found, ...]] = {}
        """By the hash of a part's text, the objects in it, with lines counted from its start."""

    def parse(self, data: bytes) -> Parsed:
        """Raises FaultError where the file is neither YAML nor JSON."""
        reader, parsed, known = Reader(self._place), Parsed(), {}
        for text, line in reader.split(data):
            found, faults_before = self._known.get(hash(text)), len(parsed.faults)
            if found is None:
                found = tuple(
                    each._replace(line=each.line - line)
                    for document in reader.documents(text, line)
                    for each in self._objects(document.value, (), document, parsed)
                )
            if len(parsed.faults) == faults_before:
                known[hash(text)] = found
            parsed.objects += (Found(key, value, line + at, json) for key, value, at, json in found)
        if parsed.objects:  # a rewrite starts with an empty file, and most of it comes back
            self._known = known
        return parsed

    def _objects(
        self, value: Any, at: FieldPath, document: Document, parsed: Parsed
    ) -> Iterator[Found]:
        if value is None or (not at and is_config(value)):
            return
        if isinstance(value, list) and not at:
            for index, item in enumerate(value):
                yield from self._objects(item, (index,), document, parsed)
        elif _is_list_wrapper(value):
            for index, item in enumerate(_items(value)):
                yield from self._objects(item, (*at, "items", index), document, parsed)
        elif mistake := _mistake(value):
            stray = isinstance(value, dict) and _MANIFEST_KEYS.isdisjoint(value)
            parsed.damaged |= not stray
            parsed.faults.append(Fault(f"{self._place}:{document.line_of(at)}", *mistake))
            if len(parsed.faults) >= MAX_MISTAKES:
                raise FaultError(parsed.faults)
        elif not _is_unnamed_by_design(value):
            key = self._settle_metadata(value)
            if (mistake := _misdirected(key)) and len(parsed.faults) < MAX_MISTAKES:
                parsed.faults.append(Fault(f"{self._place}:{document.line_of(at)}", *mistake))
            yield Found(key, msgspec.json.encode(value), document.line_of(at), document.is_json)

    def _settle_metadata(self, obj: Object) -> Key:
        """Leave the metadata as the API server would deliver it."""
        metadata = obj["metadata"]
        group, kind = obj["apiVersion"].rpartition("/")[0], obj["kind"]
        metadata["name"] = _text(metadata["name"])
        if (group, kind) in self._cluster_scoped:
            metadata.pop("namespace", None)
        else:
            metadata["namespace"] = _text(metadata.get("namespace")) or "default"
        for section in ("labels", "annotations"):
            if isinstance(pairs := metadata.get(section), dict):
                metadata[section] = {name: _text(value) for name, value in pairs.items()}
        return Key(group, kind, metadata.get("namespace", ""), metadata["name"])


def cluster_scoped(kinds: Sequence[Kind]) -> frozenset[tuple[str, str]]:
    return frozenset((kind.group, kind.name) for kind in kinds if not kind.namespaced)


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else msgspec.json.encode(value).decode()


def _is_list_wrapper(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and str(value.get("kind")).endswith("List")
        and isinstance(value.get("items", 0), list | None)
    )


def _items(wrapper: Object) -> Iterator[Any]:
    """The items of a typed list, such as the API's own ServiceList, leave out their type."""
    kind = str(wrapper["kind"]).removesuffix("List")
    shared = {"apiVersion": wrapper.get("apiVersion"), "kind": kind} if kind else {}
    for item in wrapper["items"] or ():
        yield shared | item if isinstance(item, dict) else item


def _is_unnamed_by_design(obj: Object) -> bool:
    metadata = obj.get("metadata")
    return obj["apiVersion"].startswith("kustomize.config.k8s.io/") or (
        isinstance(metadata, dict) and "generateName" in metadata and not metadata.get("name")
    )


def _mistake(value: Any) -> tuple[str, str] | None:
    if not isinstance(value, dict):
        return f"{quote(value)} is not a Kubernetes object", "give it apiVersion, kind and metadata"
    for name in ("apiVersion", "kind"):
        if not isinstance(value.get(name), str) or not value[name]:
            return f"the object has no {name}", "add it, or move the file out if it is no manifest"
    if value["kind"] == "List":
        return "the List has no list of items", "add `items:`"
    if _is_unnamed_by_design(value):
        return None
    metadata = value.get("metadata")
    if not isinstance(metadata, dict) or metadata.get("name") in (None, ""):
        return f"the {quote(value['kind'])} has no metadata.name", "add it"
    for name in ("name", "namespace"):
        if isinstance(metadata.get(name), dict | list):
            return f"metadata.{name} is {quote(metadata[name])}", "write a single name"
    return None


def _misdirected(key: Key) -> tuple[str, str] | None:
    """Catches an object that was meant for gslbdns, and would be passed over in silence."""
    if key[:2] in _TYPES:
        return namespace_mistake(key.namespace) if key.namespace else None
    written = unicodedata.normalize("NFKC", key.kind).strip(" .").lower()
    for kind in KINDS:
        if kind.group == key.group and written in (kind.name.lower(), kind.plural):
            return f"{quote(key.kind)} is not a kind", f"did you mean {kind.name!r}?"
    if written == "gslb":
        versions = ", ".join(f"{kind.group}/{kind.versions[0]}" for kind in GSLB_KINDS)
        return f"there is no Gslb in {quote(key.group)}", f"use one of {versions}"
    if key.group.endswith(".gslbdns.io"):
        meant = closest(written, (kind.name for kind in KINDS if kind.group == key.group))
        if meant:
            return f"{quote(key.kind)} is not a kind", f"did you mean {meant!r}?"
    if key.kind in ("Ingress", "EndpointSlice") and key.group in ("", "extensions"):
        group = next(kind.group for kind in KINDS if kind.name == key.kind)
        return f"{key} is in the wrong API group", f"use apiVersion: {group}/v1"
    return None
