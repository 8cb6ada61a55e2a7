"""A parsed document, and the limits and rules that the YAML and JSON readers share."""

import re
from dataclasses import dataclass
from typing import Any

from gslbdns.documents.fields import FieldPath, quote

MAX_DEPTH = 64
MAX_ENTRIES = 200_000
MAX_FIELD_LINES = 2 * MAX_ENTRIES
"""The most line numbers kept for one document. Each takes more memory than its field's value."""
TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep", "nest them less"
TOO_LONG = f"a list or mapping has more than {MAX_ENTRIES:,} entries", "split it up"

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_FRACTION = re.compile(r"-?[0-9]{1,17}\.[0-9]{1,17}")


@dataclass(frozen=True, slots=True)
class Document:
    value: Any
    lines: dict[FieldPath, int]
    is_json: bool = False

    @property
    def line(self) -> int:
        return self.lines[()]

    def line_of(self, path: FieldPath) -> int:
        """The line of the field at `path`, or of its nearest ancestor whose line is known."""
        while path not in self.lines:
            path = path[:-1]
        return self.lines[path]


def given_twice(key: object) -> tuple[str, str]:
    remedy = "keep one, or put a line of --- between two objects"
    return f"the key {quote(key)} is given twice", remedy


def number_or_text(text: str) -> int | float | str:
    """Parse `text` as a number only if formatting that number gives the same text back.

    So `010`, `1e3` and `1.10` stay strings, and `typed.convert` reads them by the field's type.
    """
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FRACTION.fullmatch(text) and repr(float(text)) == text:
        return float(text)
    return text
