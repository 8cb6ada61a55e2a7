"""The state that a replica persists across a restart."""

from collections.abc import Iterator
from typing import Generic, TypeVar

from msgspec import Raw, field
from msgspec.structs import replace

from gslbdns.fleet.codec import decode_entry, encode
from gslbdns.model.entries import Claim, Drain, Glue, Hold, Incumbent, StaticRecords
from gslbdns.model.export import Export
from gslbdns.model.keys import EntryKey
from gslbdns.model.value import Value

PersistedEntry = Claim | StaticRecords | Glue | Export
E = TypeVar("E")
"""PersistedEntry when writing. Raw when reading, because most starts never decode the entries."""

MAX_SAVED_STATE_AGE = 86400
_ENTRIES_PER_PIECE = 500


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


def encode_in_pieces(snapshot: Snapshot[PersistedEntry]) -> Iterator[bytes]:
    """The snapshot as JSON. Encoding a large one whole would hold the GIL and much memory."""
    yield encode(replace(snapshot, clusters={})).removesuffix(b"}") + b',"clusters":{'
    for index, (tag, saved) in enumerate(snapshot.clusters.items()):
        opening = encode({tag: replace(saved, entries=())})[1:].removesuffix(b"]}}")
        yield b"," * bool(index) + opening
        for at in range(0, len(saved.entries), _ENTRIES_PER_PIECE):
            yield b"," * bool(at) + encode(saved.entries[at : at + _ENTRIES_PER_PIECE])[1:-1]
        yield b"]}"
    yield b"}}"


def entries_of(saved: SavedCluster[Raw]) -> dict[EntryKey, PersistedEntry]:
    """Decodes the entries, and skips any that this version cannot use."""
    return {e.key: e for e in map(decode_entry, saved.entries) if isinstance(e, PersistedEntry)}
