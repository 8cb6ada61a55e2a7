"""JSON to and from the API server."""

import json
import re

import msgspec

from gslbdns.kube.kinds import api_version
from gslbdns.model.objects import Key, Kind, Object

MAX_DEPTH = 100

_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[][{}]')
_NOT_PLAIN_YAML = re.compile("[\x7f-\uffff]")


def encode(body: object) -> bytes:
    """Encode JSON that survives the YAML parser which the server uses for server-side apply.

    That parser rejects escaped surrogate pairs, and unescaped control characters.
    """
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
    return _NOT_PLAIN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode()


def decode(data: bytes | bytearray) -> Object:
    """Raises ValueError. Very deep nesting is pruned, so one object cannot fail a whole list."""
    try:
        # This pass allocates nothing, so the GC cannot run finalizers at the recursion limit.
        msgspec.json.decode(data, type=msgspec.Raw)
    except RecursionError:
        data = _pruned(data)
    return msgspec.json.decode(data, type=Object)


def _pruned(data: bytes | bytearray) -> bytes:
    """The same document, with null for whatever lies deeper than MAX_DEPTH."""
    parts, depth, start = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(data):
        if token[0] in (b"[", b"{"):
            depth += 1
            if depth == MAX_DEPTH + 1:
                parts.append(data[start : token.start()])
        elif token[0] in (b"]", b"}"):
            depth -= 1
            if depth == MAX_DEPTH:
                start = token.end()
    return b"null".join([*parts, data[start:]])


def tidy(obj: Object, kind: Kind, version: str) -> Object:
    """Set `apiVersion` and `kind`, which list items lack, and drop the bulky `managedFields`."""
    obj["apiVersion"], obj["kind"] = api_version(kind, version), kind.name
    obj["metadata"].pop("managedFields", None)
    return obj


def key_of(obj: Object, kind: Kind) -> Key:
    metadata = obj["metadata"]
    return Key(kind.group, kind.name, metadata.get("namespace", ""), metadata["name"])
