"""What a replica remembers across a restart."""

from collections.abc import Iterator
from typing import Generic, TypeVar

from msgspec import Raw, field
from msgspec.structs import replace

from gslbdns.fleet.codec import decode_entry, encode
from gslbdns.model.entries import Claim, Drain, Glue, Hold, Incumbent, StaticRecords
from gslbdns.model.export import Export
from gslbdns.model.keys import EntryKey
from gslbdns.model.value import Value

Kept = Claim | StaticRecords | Glue | Export
E = TypeVar("E")
"""Entries are written as values. They are read as bytes, since most starts never need them."""

SAVED_STATE_LASTS = 86400
_PIECE = 500


class SavedCluster(Value, Generic[E], frozen=True):
    confirmed: float
    """Unix time at which the entries were last known to be true."""
    entries: tuple[E, ...]


class Snapshot(Value, Generic[E], frozen=True):
    cluster: str
    clusters: dict[str, SavedCluster[E]] = field(default_factory=dict)
    ledger: tuple[Drain | Hold, ...] = ()
    drain_objects: tuple[str, ...] = ()
    incumbents: tuple[Incumbent, ...] = ()


def encode_in_pieces(snapshot: Snapshot[Kept]) -> Iterator[bytes]:
    """Its JSON. In one piece, a large fleet's would hold the interpreter and much memory."""
    yield encode(replace(snapshot, clusters={})).removesuffix(b"}") + b',"clusters":{'
    for index, (tag, saved) in enumerate(snapshot.clusters.items()):
        opening = encode({tag: replace(saved, entries=())})[1:].removesuffix(b"]}}")
        yield b"," * bool(index) + opening
        for at in range(0, len(saved.entries), _PIECE):
            yield b"," * bool(at) + encode(saved.entries[at : at + _PIECE])[1:-1]
        yield b"]}"
    yield b"}}"


def entries_of(saved: SavedCluster[Raw]) -> dict[EntryKey, Kept]:
    """Less any that this version cannot use."""
    return {e.key: e for e in map(decode_entry, saved.entries) if isinstance(e, Kept)}
