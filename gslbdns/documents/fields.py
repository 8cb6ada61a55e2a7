"""Formats field paths and values for fault messages."""

from collections.abc import Iterable
from difflib import get_close_matches

FieldPath = tuple[str | int, ...]
"""Keys and list positions, from the document's root."""

_QUOTED_LENGTH = 60


def format_path(path: FieldPath) -> str:
    """Format a path like `zones[0].name`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step[:_QUOTED_LENGTH]}" for step in path)
    return "".join(steps).removeprefix(".")


def quote(value: object) -> str:
    """Describe a value briefly. A list's or mapping's contents may be secret, so are omitted."""
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, list | tuple):
        return "a list"
    if value is None:
        return "an empty value"
    if isinstance(value, bool):
        return str(value).lower()
    text = repr(value)
    return text if len(text) <= _QUOTED_LENGTH else text[:_QUOTED_LENGTH] + "..."


def closest(word: str, choices: Iterable[str]) -> str | None:
    folded = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(word[:_QUOTED_LENGTH].lower(), folded, n=1)
    return folded[matches[0]] if matches else None
