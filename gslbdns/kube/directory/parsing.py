"""Parses the Kubernetes objects in one manifest file."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from gslbdns.config.section import namespace_mistake
from gslbdns.documents.document import Document
from gslbdns.documents.fields import FieldPath, closest, quote
from gslbdns.documents.reader import DocumentReader
from gslbdns.documents.typed import MAX_MISTAKES
from gslbdns.kube.kinds import GSLB_KINDS, KINDS, api_version
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import GroupKind, Key, Kind, Object

_KNOWN_KINDS = frozenset(kind.group_kind for kind in KINDS)
_MANIFEST_KEYS = frozenset({"apiVersion", "kind", "metadata", "spec", "items", "endpoints"})
_CONFIG_KEYS = frozenset({"cluster", "zones", "source", "listen", "gslbdns"})
"""An umbrella chart nests this chart's values under the key `gslbdns`."""


class ManifestObject(NamedTuple):
    key: Key
    encoded: bytes
    """The object as JSON, which takes a fifth of the memory of the dictionaries."""
    file: str
    line: int
    is_json: bool
    """Whether the source was JSON, which unlike YAML never parses when truncated."""

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"

    def object(self) -> Object:
        decoded: Object = msgspec.json.decode(self.encoded)
        return decoded


@dataclass(slots=True)
class ParsedFile:
    objects: list[ManifestObject] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    damaged: bool = False
    """Whether a fault may have hidden an object, as opposed to being about a non-manifest."""


def is_config(value: object) -> bool:
    """Whether a document looks like a config file or the chart's values, and not a manifest."""
    return (
        isinstance(value, dict)
        and _MANIFEST_KEYS.isdisjoint(value)
        and not _CONFIG_KEYS.isdisjoint(value)
    )


class FileParser:
    """Parses successive versions of one file, and reuses the results for unchanged documents."""

    __slots__ = ("_cache", "_cluster_scoped", "_place")

    def __init__(self, place: str, cluster_scoped: frozenset[GroupKind]) -> None:
        self._place = place
        self._cluster_scoped = cluster_scoped
        self._cache: dict[int, tuple[ManifestObject, ...]] = {}
        """The objects in each part, by the hash of its text. Lines are relative to the part."""

    def parse(self, data: bytes) -> ParsedFile:
        """Raises FaultError if the file is neither YAML nor JSON."""
        reader, parsed, cache = DocumentReader(self._place), ParsedFile(), {}
        for text, line in reader.split(data):
            found, faults_before = self._cache.get(hash(text)), len(parsed.faults)
            if found is None:
                found = tuple(
                    each._replace(line=each.line - line)
                    for document in reader.documents(text, line)
                    for each in self._objects(document.value, (), document, parsed)
                )
            if len(parsed.faults) == faults_before:
                cache[hash(text)] = found
            parsed.objects += (
                ManifestObject(key, value, file, line + at, json)
                for key, value, file, at, json in found
            )
        if parsed.objects:  # Keep the cache while a rewrite has emptied the file.
            self._cache = cache
        return parsed

    def _objects(
        self, value: Any, at: FieldPath, document: Document, parsed: ParsedFile
    ) -> Iterator[ManifestObject]:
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
        elif not _needs_no_name(value):
            key = self._normalize_metadata(value)
            if (mistake := _misspelling(key)) and len(parsed.faults) < MAX_MISTAKES:
                parsed.faults.append(Fault(f"{self._place}:{document.line_of(at)}", *mistake))
            encoded = msgspec.json.encode(value)
            yield ManifestObject(key, encoded, self._place, document.line_of(at), document.is_json)

    def _normalize_metadata(self, obj: Object) -> Key:
        """Default and stringify the metadata as the API server would, and return the key."""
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


def cluster_scoped(kinds: Sequence[Kind]) -> frozenset[GroupKind]:
    return frozenset(kind.group_kind for kind in kinds if not kind.namespaced)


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
    """A list's items, with the `kind` that a typed list such as ServiceList omits from them."""
    kind = str(wrapper["kind"]).removesuffix("List")
    shared = {"apiVersion": wrapper.get("apiVersion"), "kind": kind} if kind else {}
    for item in wrapper["items"] or ():
        yield shared | item if isinstance(item, dict) else item


def _needs_no_name(obj: Object) -> bool:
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
    if _needs_no_name(value):
        return None
    metadata = value.get("metadata")
    if not isinstance(metadata, dict) or metadata.get("name") in (None, ""):
        return f"the {quote(value['kind'])} has no metadata.name", "add it"
    for name in ("name", "namespace"):
        if isinstance(metadata.get(name), dict | list):
            return f"metadata.{name} is {quote(metadata[name])}", "write a single name"
    return None


def _misspelling(key: Key) -> tuple[str, str] | None:
    """Detect a misspelt kind, group or namespace, for which the object would be ignored."""
    if key.group_kind in _KNOWN_KINDS:
        return namespace_mistake(key.namespace) if key.namespace else None
    written = unicodedata.normalize("NFKC", key.kind).strip(" .").lower()
    for kind in KINDS:
        if kind.group == key.group and written in (kind.name.lower(), kind.plural):
            return f"{quote(key.kind)} is not a kind", f"did you mean {kind.name!r}?"
    if written == "gslb":
        versions = ", ".join(map(api_version, GSLB_KINDS))
        return f"there is no Gslb in {quote(key.group)}", f"use one of {versions}"
    if key.group.endswith(".gslbdns.io"):
        suggestion = closest(written, (kind.name for kind in KINDS if kind.group == key.group))
        if suggestion:
            return f"{quote(key.kind)} is not a kind", f"did you mean {suggestion!r}?"
    if key.kind in ("Ingress", "EndpointSlice") and key.group in ("", "extensions"):
        group = next(kind.group for kind in KINDS if kind.name == key.kind)
        return f"{key} is in the wrong API group", f"use apiVersion: {group}/v1"
    return None
