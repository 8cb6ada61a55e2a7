"""A chart's values, merged as Helm merges them, from the forms in which people keep them."""

from collections.abc import Callable, Sequence
from typing import Any

from gslbdns.documents.document import MAX_DEPTH
from gslbdns.documents.fields import FieldPath, quote
from gslbdns.documents.helm_releases import HelmRelease, Layer, find, releases_of
from gslbdns.documents.reader import read_documents
from gslbdns.model.fault import Fault, FaultError

MAX_BYTES = 2**20
_HEADINGS = ("USER-SUPPLIED VALUES", "COMPUTED VALUES")
"""`helm get values` prints one of these first, and it parses as a key."""


class HelmValues:
    def __init__(
        self, chart: str, files: Sequence[tuple[str, bytes]], is_own: Callable[[Any], bool]
    ) -> None:
        """`files` holds each file's name and content. Later files win. Raises FaultError.

        `is_own` tells the chart's values from those of an umbrella chart, which nests them.
        """
        releases = [_read(chart, place, data, is_own) for place, data in files]
        self.namespace = next((each.namespace for each in releases[::-1] if each.namespace), "")
        self.unread = [name for each in releases for name in each.unread]
        """The sources of more values that a HelmRelease or an Application names."""
        self._layers = [layer for each in releases for layer in each.layers]
        self._parameters = [parameter for each in releases for parameter in each.parameters]
        self._last_file = files[-1][0]
        merged: dict[str, Any] = {}
        for layer in self._layers:
            merged = _merged(merged, _mapping(layer))
        for parameter in self._parameters:
            merged = _with_value(merged, parameter.path, parameter.value)
        nested = (key for key in (chart, *merged) if is_own(merged.get(key)))
        is_plain = is_own(merged) and not is_own(merged.get(chart))
        self._prefix: FieldPath = () if is_plain else tuple(nested)[:1]
        self.values: dict[str, Any] = find(merged, self._prefix)
        if self._prefix and merged.get("global"):
            self.values = _merged(self.values, {"global": merged["global"]})

    def origin(self, path: FieldPath) -> tuple[str, int]:
        """The file and line that set `path`, or else its nearest ancestor."""
        whole = (*self._prefix, *path)
        for parameter in reversed(self._parameters):
            if parameter.path == whole[: len(parameter.path)]:
                return parameter.origin.place, parameter.origin.line
        for length in range(len(whole), -1, -1):
            for layer in (each.below(*whole[:length]) for each in reversed(self._layers)):
                if layer.find() is not None:
                    return layer.place, layer.line
        return self._last_file, 1


def _read(chart: str, place: str, data: bytes, is_own: Callable[[Any], bool]) -> HelmRelease:
    remedy = f"give the values of {chart}'s chart, or its HelmRelease or Application"
    if len(data) > MAX_BYTES:
        raise FaultError(Fault(place, "it is larger than 1 MiB", remedy))
    layers = [Layer(place, each) for each in read_documents(data, place, line_depth=MAX_DEPTH)]
    if any(each.find("apiVersion") and each.find("kind") for each in layers):
        objects = [item for each in layers for item in each.listed("items") or [each]]
        releases = releases_of(chart, objects, is_own, or_any=True)
        if len(releases) != 1:
            raise FaultError(Fault(place, f"it holds {len(releases)} releases, not one", remedy))
        return releases[0]
    if len(layers) != 1:
        raise FaultError(Fault(place, f"it holds {len(layers)} documents, not one", remedy))
    return HelmRelease("", layers, [], [])


def _mapping(layer: Layer) -> dict[str, Any]:
    values = {} if layer.at and layer.find() is None else layer.find()
    if not isinstance(values, dict):
        problem = f"it holds {quote(values)}, not values"
        raise FaultError(Fault(layer.place, problem, "give a mapping of the chart's values"))
    return {key: value for key, value in values.items() if key not in _HEADINGS}


def _merged(base: Any, over: Any) -> Any:
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: _merged(base.get(key), value) for key, value in over.items()}
    return over


def _with_value(base: Any, path: FieldPath, value: object) -> Any:
    if not path:
        return value
    step, inner = path[0], _with_value(find(base, path[:1]), path[1:], value)
    if isinstance(step, int):
        items = [*(base if isinstance(base, list) else ())]
        return [*(items + [None] * step)[:step], inner, *items[step + 1 :]]
    return (base if isinstance(base, dict) else {}) | {step: inner}
