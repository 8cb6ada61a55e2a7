"""Reads JSON with the standard parser, and adds what that lacks: line numbers and limits."""

import json
import re
from collections.abc import Iterator
from typing import NoReturn

from gslbdns.documents import document
from gslbdns.documents.document import MAX_DEPTH, Document, number_or_text
from gslbdns.documents.fields import FieldPath
from gslbdns.model.fault import Fault, FaultError

_SPACE = re.compile(r"[ \t\n]*")
_TOKEN_GAP = re.compile(r"[ \t\n,:]*")
_SURROGATE = re.compile("[\ud800-\udfff]")


def _require_unique_keys(pairs: list[tuple[str, object]]) -> None:
    if len(dict(pairs)) < len(pairs):
        raise KeyError


_PARSER = json.JSONDecoder(parse_int=number_or_text, parse_float=number_or_text, parse_constant=str)
_KEY_CHECKER = json.JSONDecoder(object_pairs_hook=_require_unique_keys, parse_int=str)


class JsonReader:
    def __init__(self, text: str, place: str, first_line: int, line_depth: int) -> None:
        self._text = text
        self._place = place
        self._line_depth = line_depth
        self._last_position = 0, first_line

    def documents(self, start: int) -> Iterator[Document]:
        """Each top-level value. Raises JSONDecodeError, or FaultError if valid JSON is refused."""
        while (start := self._skip(_SPACE, start)) < len(self._text):
            try:
                value, end = _PARSER.raw_decode(self._text, start)
            except RecursionError:
                self._refuse(start, *document.TOO_DEEP)
            self._lines: dict[FieldPath, int] = {(): self._line(start)}
            self._walk(start, ())
            if value is not None:
                yield Document(value, self._lines, is_json=True)
            start = end

    def _walk(self, start: int, path: FieldPath) -> int:
        """Record line numbers and check limits in an already parsed value. Returns its end."""
        text = self._text
        if text[start] not in "[{":
            return self._scalar(start)[1]
        if len(path) == self._line_depth and (end := self._end_if_within_limits(start, len(path))):
            return end
        if len(path) >= MAX_DEPTH:
            self._refuse(start, *document.TOO_DEEP)
        steps: set[str | int] = set()
        end = start + 1
        while text[member := self._skip(_TOKEN_GAP, end)] not in "]}":
            step, end = self._scalar(member) if text[start] == "{" else (len(steps), member)
            if step in steps:
                self._refuse(member, *document.given_twice(step))
            steps.add(step)
            if len(steps) > document.MAX_ENTRIES:
                self._refuse(member, *document.TOO_LONG)
            if len(path) < self._line_depth and len(self._lines) < document.MAX_FIELD_LINES:
                self._lines[*path, step] = self._line(member)
            end = self._walk(self._skip(_TOKEN_GAP, end), (*path, step))
        return member + 1

    def _end_if_within_limits(self, start: int, depth: int) -> int | None:
        """The end of a list or mapping that cannot break a limit, or None if it needs a walk."""
        try:
            end = _KEY_CHECKER.raw_decode(self._text, start)[1]
        except (KeyError, RecursionError):
            return None
        span = self._text[start:end]
        shallow = depth + span.count("[") + span.count("{") <= MAX_DEPTH
        return end if shallow and len(span) < document.MAX_ENTRIES and "\\u" not in span else None

    def _scalar(self, start: int) -> tuple[str, int]:
        value, end = _PARSER.raw_decode(self._text, start)
        # `json` accepts half a surrogate pair, which could never be encoded as UTF-8.
        if _SURROGATE.search(text := str(value)):
            self._refuse(start, "a \\u escape is half of a surrogate pair", "write the character")
        return text, end

    def _skip(self, gap: re.Pattern[str], start: int) -> int:
        return match.end() if (match := gap.match(self._text, start)) else start

    def _line(self, offset: int) -> int:
        """The line at `offset`. Counting resumes from the last call, so offsets must not fall."""
        start, line = self._last_position
        self._last_position = offset, line + self._text.count("\n", start, offset)
        return self._last_position[1]

    def _refuse(self, offset: int, problem: str, remedy: str) -> NoReturn:
        raise FaultError(Fault(f"{self._place}:{self._line(offset)}", problem, remedy))
