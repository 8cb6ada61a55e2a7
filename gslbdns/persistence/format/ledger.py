"""The ledger's document: a header, then lines of drains and holds."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from gslbdns.fleet.codec import decode_entry, encode
from gslbdns.model.entries import Drain, Hold, Incumbent
from gslbdns.model.value import Value
from gslbdns.persistence.format.document import MAX_BYTES, Work, check_writer, compress, lines

ENTRIES_PER_LINE = 250
_PRIORITY = {
    (Drain, "active"): 0,
    (Drain, "lifted"): 1,
    (Hold, "active"): 2,
    (Hold, "provisional"): 2,
    (Drain, "deleted"): 3,
    (Hold, "released"): 4,
}
"""If the ledger does not fit, the entries with the highest numbers are left out first."""


class LedgerHeader(Value, frozen=True):
    cluster: str
    drain_objects: tuple[str, ...] = ()
    incumbents: tuple[Incumbent, ...] = ()
    """Both tuples must be sorted, so that equal ledgers have equal digests."""


class LedgerDocument(NamedTuple):
    data: bytes
    digest: int
    """Equal for equivalent ledgers, whichever replica wrote them. Valid only in this process."""
    omitted: int = 0


def pack_ledger(
    header: LedgerHeader, entries: Iterable[Drain | Hold], limit: int = MAX_BYTES
) -> Work[LedgerDocument]:
    groups: dict[int, dict[str, Drain | Hold]] = {}
    for count, entry in enumerate(entries, 1):
        groups.setdefault(_PRIORITY[type(entry), entry.state], {})[str(entry.key)] = entry
        if count % (8 * ENTRIES_PER_LINE) == 0:
            yield
    ordered = [group[key] for _, group in sorted(groups.items()) for key in sorted(group)]
    data, digest = bytearray(compress(encode(header))), hash(header)
    for start in range(0, len(ordered), ENTRIES_PER_LINE):
        yield
        batch = ordered[start : start + ENTRIES_PER_LINE]
        member = compress(encode(batch))
        if len(data) + len(member) > limit:
            return LedgerDocument(bytes(data), digest, len(ordered) - start)
        data += member
        digest = _extended(digest, batch)
    return LedgerDocument(bytes(data), digest)


def unpack_ledger(
    data: bytes, cluster: str
) -> Work[tuple[LedgerHeader, list[list[Drain | Hold]], int]]:
    rest = lines(data)
    header = msgspec.json.decode(next(rest, b""), type=LedgerHeader)
    check_writer(header.cluster, cluster)
    batches, digest = [], hash(header)
    for line in rest:
        yield
        decoded = map(decode_entry, msgspec.json.decode(line, type=list[msgspec.Raw]))
        batches.append([entry for entry in decoded if isinstance(entry, Drain | Hold)])
        digest = _extended(digest, batches[-1])
    return header, batches, digest


def _extended(digest: int, entries: Sequence[Drain | Hold]) -> int:
    return hash((digest, *map(_comparable, entries)))


def _comparable(entry: Drain | Hold) -> Drain | Hold:
    """Drops `changed`, which differs between replicas, unless it dates a drain that will expire."""
    timed = isinstance(entry, Drain) and entry.state == "active" and entry.expires is not None
    return entry if timed else replace(entry, changed=0.0)
