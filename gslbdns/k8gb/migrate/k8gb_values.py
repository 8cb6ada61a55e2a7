"""k8gb's Helm values, merged as Helm merges them, with a record of which keys were used."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from gslbdns.documents.document import MAX_DEPTH, Document
from gslbdns.documents.fields import FieldPath, quote
from gslbdns.documents.reader import read_documents
from gslbdns.documents.typed import convert, field_place
from gslbdns.model.fault import Fault, FaultError

MAX_BYTES = 2**20
_HEADINGS = ("USER-SUPPLIED VALUES", "COMPUTED VALUES")
"""`helm get values` prints one of these first, and it parses as a key."""
_YAML_1_1 = {"yes": True, "y": True, "on": True, "no": False, "n": False, "off": False}

T = TypeVar("T")


class K8gbValues:
    def __init__(self, files: Sequence[tuple[str, bytes]]) -> None:
        """`files` holds each file's name and content. Raises FaultError."""
        self.faults: list[Fault] = []
        self._files = [(place, _read(place, data)) for place, data in files]
        self._values: dict[str, Any] = {}
        self._used: set[FieldPath] = set()
        for _, document in self._files:
            self._values = _merged(self._values, document.value)

    def peek(self, *path: str | int) -> Any:
        return _find(self._values, path)

    def take(self, wanted: Any, default: T, *path: str | int) -> T:
        """Convert the value at `path`, and mark it used. `default` replaces an empty or bad one."""
        self._used.add(path)
        value = self.peek(*path)
        if wanted is bool and isinstance(value, str):
            value = _YAML_1_1.get(value.lower(), value)
        return default if value in (None, "") else self.parse(value, wanted, default, *path)

    def parse(self, value: object, wanted: Any, default: T, *path: str | int) -> T:
        """Convert `value`, which was derived from `path`. A fault is reported at `path`."""
        place, document = self._origin(path)
        try:
            parsed: T = convert(value, wanted, place, at=path, line_of=document.line_of)
        except FaultError as error:
            self.faults += error.faults
            return default
        return parsed

    def refuse(self, path: FieldPath, problem: str, remedy: str) -> None:
        place, document = self._origin(path)
        self.faults.append(Fault(field_place(place, path, document.line_of(path)), problem, remedy))

    def ignore(self, *path: str | int) -> None:
        self._used.add(path)

    def unused(self) -> Iterator[FieldPath]:
        """The outermost keys that have a value and were neither used nor ignored."""
        entered = {path[:end] for path in self._used for end in range(len(path))}

        def walk(value: Any, path: FieldPath) -> Iterator[FieldPath]:
            if path in self._used or _is_blank(value):
                return
            if path not in entered or not isinstance(value, dict | list):
                yield path
                return
            for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
                yield from walk(inner, (*path, key))

        return walk(self._values, ())

    def _origin(self, path: FieldPath) -> tuple[str, Document]:
        setting = [file for file in self._files if _find(file[1].value, path) is not None]
        return (setting or self._files)[-1]


def _read(place: str, data: bytes) -> Document:
    remedy = "give the values of k8gb's chart, as `helm get values RELEASE --all` prints them"
    if len(data) > MAX_BYTES:
        raise FaultError(Fault(place, "it is larger than 1 MiB", remedy))
    documents = read_documents(data, place, line_depth=MAX_DEPTH)
    if len(documents) != 1:
        raise FaultError(Fault(place, f"it holds {len(documents)} documents, not one", remedy))
    [document] = documents
    if not isinstance(document.value, dict):
        raise FaultError(Fault(place, f"it holds {quote(document.value)}, not values", remedy))
    for heading in _HEADINGS:
        document.value.pop(heading, None)
    return document


def _find(value: Any, path: FieldPath) -> Any:
    for step in path:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def _merged(base: Any, over: Any) -> Any:
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: _merged(base.get(key), value) for key, value in over.items()}
    return over


def _is_blank(value: Any) -> bool:
    if isinstance(value, dict):
        switch = str(value.get("enabled")).lower()
        return (
            switch == "false"
            or _YAML_1_1.get(switch) is False
            or all(map(_is_blank, value.values()))
        )
    return value is None or value is False or value in ("", [])
