"""A document is lines of JSON, gzipped, in a ConfigMap. Its first line is a header.

Each line is a gzip member of its own (RFC 1952, 2.2), so that a document can be built in short
steps, with its size known after each.
"""

import base64
import gzip
import io
import zlib
from collections.abc import Generator, Iterator
from typing import TypeVar

from gslbdns.model.objects import Object

FORMAT = 1
"""Incremented only for a change that older releases cannot ignore. They ignore unknown fields."""
MAX_BYTES = 1_000_000
"""Kubernetes limits a ConfigMap's data to 1 MiB."""
DATA_KEY = "memory.jsonl.gz"
DECODE_ERRORS = (ValueError, IndexError, OSError, EOFError, RecursionError, zlib.error)
"""What reading a damaged document raises."""

T = TypeVar("T")
Work = Generator[None, None, T]
"""A long computation, which yields every few milliseconds and returns its result."""


class NewerFormatError(Exception):
    """A later release wrote the ConfigMap."""


def compress(line: bytes) -> bytes:
    return gzip.compress(line + b"\n", compresslevel=6, mtime=0)


def lines(data: bytes) -> Iterator[bytes]:
    with gzip.GzipFile(fileobj=io.BytesIO(data)) as file:
        for line in file:
            yield line.removesuffix(b"\n")


def to_config_map(data: bytes) -> Object:
    binary = {DATA_KEY: base64.b64encode(data).decode()}
    return {"data": {"format": str(FORMAT)}, "binaryData": binary}


def from_config_map(obj: Object) -> bytes:
    """Raises NewerFormatError or DECODE_ERRORS."""
    version = obj.get("data", {}).get("format", "")
    if version.isdecimal() and int(version) > FORMAT:
        raise NewerFormatError(f"its format is {version}, and this release reads {FORMAT}")
    if version != str(FORMAT) or DATA_KEY not in obj.get("binaryData", {}):
        raise ValueError(f"it lacks `format` or `{DATA_KEY}`")
    return base64.b64decode(obj["binaryData"][DATA_KEY])


def check_writer(written_by: str, cluster: str) -> None:
    if written_by != cluster:
        raise ValueError(f"it was written by the cluster {written_by!r}")
