"""Cuts the text of a List into its items, so that an edit costs only the items that it changes.

The cut is a guess. It is right if every part then parses, and the shell has SHELL_ITEMS.
"""

import re
from typing import NamedTuple

import msgspec

from gslbdns.documents.reader import MAX_ENTRIES

SHELL_ITEMS = [0]
_YAML_ITEMS = re.compile(r"^items: *\n( *)- ", re.MULTILINE)


class CutList(NamedTuple):
    shell: str
    """The document with SHELL_ITEMS in the place of its items."""
    items: list[tuple[int, str]]
    """The number of lines before each, and its text as a list of one."""


class _JsonList(msgspec.Struct):
    items: list[msgspec.Raw]


def cut_list(text: str) -> CutList | None:
    """None where `text` does not look like a List, as kubectl prints one or people write it."""
    if "List" not in text:
        return None
    return _cut_json(text) if text.lstrip().startswith("{") else _cut_yaml(text)


def _cut_json(text: str) -> CutList | None:
    data = text.encode()
    try:
        raws = msgspec.json.decode(data, type=_JsonList).items
    except (msgspec.DecodeError, RecursionError):
        return None
    if not 0 < len(raws) <= MAX_ENTRIES:
        return None
    items, line, start = [], 0, 0
    first = end = data.index(raws[0])
    for raw in map(bytes, raws):
        last, start = start, data.index(raw, end)
        line, end = line + data.count(b"\n", last, start), start + len(raw)
        items.append((line, f"[{raw.decode()}]"))
    return CutList((data[:first] + b"0" + data[end:]).decode(), items)


def _cut_yaml(text: str) -> CutList | None:
    if not (head := _YAML_ITEMS.search(text)):
        return None
    first, dash = head.start(1), f"{head[1]}- "
    next_key = re.compile(r"\n(?=[^\s#-]|--)").search(text, first)
    end = next_key.end() if next_key else len(text)
    if text.count(f"\n{dash}", first, end) >= MAX_ENTRIES:
        return None
    items, line = [], text.count("\n", 0, first)
    for item in re.split(f"(?<=\n)(?={dash})", text[first:end]):
        items.append((line, item))
        line += item.count("\n")
    return CutList(f"{text[:first]}{dash}0\n{text[end:]}", items)
