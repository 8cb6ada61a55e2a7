"""Merges the static records that several clusters give for one name."""

from collections.abc import Collection, Iterable, Mapping

from gslbdns.model.answer import Record
from gslbdns.model.entries import StaticRecords

_ADDRESSING = ("A", "AAAA", "CNAME")


def merged_records(
    entries: Mapping[str, StaticRecords], absent: Collection[str], *, is_host: bool
) -> tuple[Record, ...]:
    """The union of the clusters' records, since each may be answering its own ACME challenge.

    An `absent` cluster's records are replaced by a present cluster's from the same namespace.
    """
    present = [entry for tag, entry in entries.items() if tag not in absent]
    records = [
        record
        for tag, entry in entries.items()
        for record in entry.records
        if tag not in absent or not _is_replaced(record, entry.namespaces, present)
    ]
    # RFC 2181: a CNAME stands alone (10.1), and a record set has one TTL (5.2).
    others = [record for record in records if record.type != "CNAME"]
    records = others if others or is_host else records[:1]
    ttls = {r.type: r.ttl for r in sorted(records, key=lambda r: r.ttl, reverse=True)}
    distinct = sorted({(record.type, record.data) for record in records})
    return tuple(Record(kind, ttls[kind], data) for kind, data in distinct)


def _is_replaced(record: Record, namespaces: Iterable[str], present: list[StaticRecords]) -> bool:
    """A record of the same type or a CNAME replaces it. A, AAAA and CNAME replace each other."""
    replacing = _ADDRESSING if record.type in _ADDRESSING else (record.type, "CNAME")
    return any(
        other.type in replacing
        for entry in present
        if not set(entry.namespaces).isdisjoint(namespaces)
        for other in entry.records
    )
