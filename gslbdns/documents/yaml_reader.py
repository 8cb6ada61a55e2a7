"""Reads YAML into plain data.

The data is built from libyaml's events, because its composer recurses in C with no depth limit.
YAML 1.1's implicit types are not applied: keys, `no`, `12:30` and dates all stay strings.
"""

from collections.abc import Iterator
from typing import Any, NoReturn

import yaml
from yaml.events import (
    AliasEvent,
    DocumentStartEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
    StreamEndEvent,
)

from gslbdns.documents import document
from gslbdns.documents.document import MAX_DEPTH, TOO_DEEP, Document, number_or_text
from gslbdns.documents.fields import FieldPath, quote
from gslbdns.documents.syntax import NO_BREAK_SPACE
from gslbdns.model.fault import Fault, FaultError

MAX_ALIASED_VALUES = 500_000
"""The most values that a file's aliases may expand to. Every 32 characters count as one more."""

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_KEYWORDS = {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
} | {"": None, "~": None}
_STANDARD_TAG = "tag:yaml.org,2002:"
_TYPED_TAGS = {_STANDARD_TAG + name for name in ("int", "float", "bool", "null")}


class YamlReader:
    """Reads the parts of one file, which all count towards one MAX_ALIASED_VALUES."""

    def __init__(self, place: str, line_depth: int) -> None:
        self._place = place
        self._line_depth = line_depth
        self._aliased = 0

    def documents(self, text: str, first_line: int) -> Iterator[Document]:
        """Raises YAMLError for bad syntax, or FaultError if valid YAML is refused."""
        self._first_line = first_line
        try:
            self._next = _Loader(text).get_event
            while type(event := self._next()) is not StreamEndEvent:
                if type(event) is DocumentStartEvent and (found := self._document()):
                    yield found
        except UnicodeDecodeError:
            problem = "a YAML tag has a %-escape that is not UTF-8"
            raise FaultError(Fault(self._place, problem, "remove the tag")) from None

    def _document(self) -> Document | None:
        event = self._next()
        self._anchors: dict[str, Any] = {}
        self._keys: dict[str, str] = {}
        self._lines: dict[FieldPath, int] = {(): self._line(event)}
        value = self._value(event, 0, ())
        return None if value is None else Document(value, self._lines)

    def _value(self, event: Any, depth: int, path: FieldPath) -> Any:
        """Build the value that starts at `event`. `path` is cut off at `line_depth`."""
        kind = type(event)
        if kind is AliasEvent:
            if event.anchor not in self._anchors:
                problem = f"the alias {quote('*' + event.anchor)} has no anchor before it"
                self._refuse(event, problem, "put text that starts with * in quotes")
            return self._expand_alias(self._anchors[event.anchor], depth, event)
        if event.tag is not None and event.tag != "!" and not event.tag.startswith(_STANDARD_TAG):
            problem = f"the YAML tag {quote(event.tag)} is not supported"
            self._refuse(event, problem, "put text that starts with ! in quotes")
        if kind is ScalarEvent:
            typed = event.tag in _TYPED_TAGS if event.tag else not event.style
            value = _plain_value(event.value) if typed else event.value
        elif depth >= MAX_DEPTH:
            self._refuse(event, *TOO_DEEP)
        elif kind is MappingStartEvent:
            value = self._mapping(depth + 1, path)
        else:
            value = self._sequence(depth + 1, path)
        if event.anchor is not None:
            self._anchors[event.anchor] = value
        return value

    def _sequence(self, depth: int, path: FieldPath) -> list[Any]:
        items: list[Any] = []
        while type(event := self._next()) is not SequenceEndEvent:
            here = self._record_line(path, len(items), event) if depth <= self._line_depth else path
            items.append(self._value(event, depth, here))
            if len(items) > document.MAX_ENTRIES:
                self._refuse(event, *document.TOO_LONG)
        return items

    def _mapping(self, depth: int, path: FieldPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while type(event := self._next()) is not MappingEndEvent:
            if type(event) is not ScalarEvent:
                remedy = "if this is a {{ template }}, render it first, or put it in quotes"
                self._refuse(event, "a key is not plain text", remedy)
            key = self._keys.setdefault(event.value, event.value)
            if "\u00a0" in key and not event.style:  # indentation pasted from a web page
                self._refuse(event, *NO_BREAK_SPACE)
            if key in mapping:
                self._refuse(event, *document.given_twice(key))
            here = self._record_line(path, key, event) if depth <= self._line_depth else path
            value = self._value(self._next(), depth, here)
            if key == "<<" and not event.style:
                self._merge(value, merged, event)
            else:
                mapping[key] = value
            if len(mapping) > document.MAX_ENTRIES:
                self._refuse(event, *document.TOO_LONG)
        return merged | mapping if merged else mapping

    def _merge(self, value: Any, merged: dict[str, Any], event: Any) -> None:
        for source in value if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                self._refuse(event, f"<< merges {quote(source)}", "give it a mapping's alias")
            for key, member in source.items():
                merged.setdefault(key, member)

    def _expand_alias(self, value: Any, depth: int, event: Any) -> Any:
        self._aliased += 1 + (len(value) // 32 if isinstance(value, str) else 0)
        if self._aliased > MAX_ALIASED_VALUES:
            problem = f"aliases stand for more than {MAX_ALIASED_VALUES:,} values"
            self._refuse(event, problem, "use fewer aliases, or split the file")
        if not isinstance(value, dict | list):
            return value
        if depth >= MAX_DEPTH:
            self._refuse(event, *TOO_DEEP)
        if isinstance(value, list):
            return [self._expand_alias(item, depth + 1, event) for item in value]
        return {
            self._expand_alias(key, depth, event): self._expand_alias(member, depth + 1, event)
            for key, member in value.items()
        }

    def _record_line(self, path: FieldPath, step: str | int, event: Any) -> FieldPath:
        here = (*path, step)
        if len(self._lines) < document.MAX_FIELD_LINES:
            self._lines[here] = self._line(event)
        return here

    def _line(self, event: Any) -> int:
        return int(event.start_mark.line) + self._first_line

    def _refuse(self, event: Any, problem: str, remedy: str) -> NoReturn:
        raise FaultError(Fault(f"{self._place}:{self._line(event)}", problem, remedy))


def _plain_value(text: str) -> Any:
    if text in _KEYWORDS:
        return _KEYWORDS[text]
    return number_or_text(text) if text[-1].isdigit() else text
