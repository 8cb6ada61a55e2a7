"""Finds a chart's values in a Flux HelmRelease or an Argo CD Application."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from gslbdns.documents.document import MAX_DEPTH, Document, number_or_text
from gslbdns.documents.fields import FieldPath, quote
from gslbdns.documents.reader import read_documents
from gslbdns.documents.typed import field_place
from gslbdns.model.fault import Fault, FaultError

_NAME_STEP = re.compile(r"\[([0-9]{1,4})\]|((?:\\.|[^.\[\\])+)")
_LITERALS = {"true": True, "false": False, "null": None}


class Layer(NamedTuple):
    """One source of values: the mapping at the path `at` in a document."""

    place: str
    document: Document
    at: FieldPath = ()

    def find(self, *path: str | int) -> Any:
        return find(self.document.value, (*self.at, *path))

    def below(self, *path: str | int) -> "Layer":
        return self._replace(at=(*self.at, *path))

    def listed(self, *path: str | int) -> list["Layer"]:
        items = self.find(*path)
        return [self.below(*path, i) for i in range(len(items) if isinstance(items, list) else 0)]

    @property
    def line(self) -> int:
        return self.document.line_of(self.at)


class Parameter(NamedTuple):
    """One value that is set by its path, as with Helm's `--set`."""

    origin: Layer
    path: FieldPath
    value: object


class HelmRelease(NamedTuple):
    namespace: str
    layers: list[Layer]
    """Later ones win."""
    parameters: list[Parameter]
    unread: list[str]
    """The files, ConfigMaps and Secrets that hold more of its values."""


def find(value: Any, path: FieldPath) -> Any:
    for step in path:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def releases_of(
    chart: str, objects: Sequence[Layer], is_own: Callable[[Any], bool], *, or_any: bool
) -> list[HelmRelease]:
    """The releases of `chart`. If there is none, `or_any` gives those of any chart instead.

    A renamed or umbrella chart is told by its values, which `is_own` recognises.
    """
    found = [(each, source) for each in objects for source in _sources(each)]

    def read(manifest: Layer, source: Layer) -> HelmRelease:
        return _flux(manifest, objects) if source is manifest else _argo(manifest, source)

    def is_ours(manifest: Layer, source: Layer) -> bool:
        names = manifest.find("metadata", "name"), _chart(source), source.find("repoURL")
        layers = read(manifest, source).layers if chart in repr(manifest.find()) else []
        is_named = chart in repr(names)
        return any(is_own(v.find(chart)) or (is_named and is_own(v.find())) for v in layers)

    ours = [pair for pair in found if _chart(pair[1]) == chart]
    ours = ours or [pair for pair in found if is_ours(*pair)]
    return [read(*pair) for pair in ours or (found if or_any else [])]


def _sources(manifest: Layer) -> list[Layer]:
    match str(manifest.find("apiVersion")).partition("/")[0], manifest.find("kind"):
        case "helm.toolkit.fluxcd.io", "HelmRelease":
            return [manifest]
        case "argoproj.io", "Application":
            sources = manifest.listed("spec", "sources") or [manifest.below("spec", "source")]
            return [each for each in sources if each.find("chart") or each.find("helm")]
    return []


def _chart(source: Layer) -> str:
    paths = ("spec", "chart", "spec", "chart"), ("spec", "chartRef", "name"), ("chart",), ("path",)
    name = next(filter(None, (source.find(*path) for path in paths)), "")
    return str(name).rstrip("/").rpartition("/")[2]


def _flux(release: Layer, objects: Sequence[Layer]) -> HelmRelease:
    layers, unread = [], _texts(release.listed("spec", "chart", "spec", "valuesFiles"))
    own = release.find("metadata", "namespace")
    for source in release.listed("spec", "valuesFrom"):
        kind, name, key = map(source.find, ("kind", "name", "valuesKey"))
        field = "stringData" if kind == "Secret" else "data"
        holders = (
            each
            for each in objects
            if (each.find("kind"), each.find("metadata", "name")) == (kind, name)
            and (own is None or each.find("metadata", "namespace") in (None, own))
        )
        text = next((each.below(field, str(key or "values.yaml")) for each in holders), None)
        if text and text.find() and not source.find("targetPath"):
            layers += _embedded(text)
        else:
            unread.append(f"{kind} {name}")
    namespace = release.find("spec", "targetNamespace") or own
    layers.append(release.below("spec", "values"))
    return HelmRelease(str(namespace or ""), layers, [], unread)


def _argo(application: Layer, source: Layer) -> HelmRelease:
    helm = source.below("helm")
    inline = helm.below("valuesObject")
    return HelmRelease(
        str(application.find("spec", "destination", "namespace") or ""),
        [inline] if inline.find() is not None else _embedded(helm.below("values")),
        list(map(_parameter, helm.listed("parameters"))),
        _texts(helm.listed("valueFiles")),
    )


def _texts(items: list[Layer]) -> list[str]:
    return [str(each.find()) for each in items]


def _embedded(field: Layer) -> list[Layer]:
    """The values in a string field. Their lines count from the start of the string."""
    if not isinstance(text := field.find(), str):
        return [field]
    place = field_place(field.place, field.at, field.line)
    documents = read_documents(text.encode(errors="replace"), place, line_depth=MAX_DEPTH)
    return [Layer(place, each) for each in documents]


def _parameter(parameter: Layer) -> Parameter:
    name, value = str(parameter.find("name") or ""), parameter.find("value")
    path = tuple(_steps(name))
    if not 0 < len(path) <= MAX_DEPTH or isinstance(path[0], int):
        place = field_place(parameter.place, parameter.at, parameter.line)
        raise FaultError(Fault(place, f"{quote(name)} is no key", "write it as for helm --set"))
    if isinstance(value, str) and not parameter.find("forceString"):
        is_list = value.startswith("{") and value.endswith("}")
        value = value[1:-1].split(",") if is_list else _scalar(value.replace("\\,", ","))
    return Parameter(parameter, path, value)


def _steps(name: str) -> Iterator[str | int]:
    for index, key in _NAME_STEP.findall(name):
        yield int(index) if index else re.sub(r"\\(.)", r"\1", key)


def _scalar(text: str) -> object:
    return _LITERALS[text.lower()] if text.lower() in _LITERALS else number_or_text(text)
