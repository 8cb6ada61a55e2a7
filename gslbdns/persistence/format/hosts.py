"""The hosts' document: a header with the glue, then blocks of hosts, then of static records."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import msgspec

from gslbdns.fleet.codec import decode_entry, encode
from gslbdns.model.entries import Claim, Glue, StaticRecords
from gslbdns.model.value import Value
from gslbdns.persistence.format.blocks import Block, BlockPacker, claims_in
from gslbdns.persistence.format.claims import Omission, stored_records
from gslbdns.persistence.format.document import MAX_BYTES, Work, check_writer, compress, lines

NAMES_PER_BLOCK = 200
ENTRIES_PER_TURN = 1000


class HostsHeader(Value, frozen=True):
    cluster: str
    clusters: dict[str, Glue | None]


@dataclass(frozen=True, slots=True)
class HostsDocument:
    data: bytes
    digest: bytes
    outline: int
    """A hash, within one process, of all but the addresses that come from looking up a name."""
    omission: Omission


class _Index:
    """Entries by cluster and name."""

    def __init__(self) -> None:
        self.glue: dict[str, Glue | None] = {}
        self.claims: dict[str, dict[str, Claim]] = {}
        self.records: dict[str, dict[str, StaticRecords]] = {}

    def add(self, tag: str, entries: Iterable[object]) -> Work[None]:
        self.glue[tag], self.claims[tag], self.records[tag] = None, {}, {}
        for count, entry in enumerate(entries, 1):
            if isinstance(entry, Claim):
                self.claims[tag][entry.host] = entry
            elif isinstance(entry, StaticRecords):
                self.records[tag][entry.name] = entry
            elif isinstance(entry, Glue):
                self.glue[tag] = entry
            if count % ENTRIES_PER_TURN == 0:
                yield

    def blocks(self, packer: BlockPacker, omission: Omission) -> Iterator[Block]:
        for hosts in _batches(self.claims):
            yield packer.pack(hosts, self.claims)
        for names in _batches(self.records):
            holders: dict[bytes, list[str]] = {}
            for name in names:
                for tag, by_name in self.records.items():
                    if name in by_name:
                        stored = encode(stored_records(by_name[name], omission))
                        holders.setdefault(stored, []).append(tag)
            yield Block(records=[(msgspec.Raw(raw), tags) for raw, tags in holders.items()])


def pack_hosts(
    cluster: str, clusters: Mapping[str, Iterable[object]], limit: int = MAX_BYTES
) -> Work[HostsDocument]:
    """Of a cluster's entries with one key, the last counts. Other kinds of entry are ignored."""
    index = _Index()
    for tag in sorted(clusters):
        yield from index.add(tag, clusters[tag])
    header = encode(HostsHeader(cluster, index.glue))
    for omission in Omission:
        packer = BlockPacker(omission)
        data, digest, outline = bytearray(compress(header)), hashlib.sha256(header), hash(header)
        for block in index.blocks(packer, omission):
            yield
            member = compress(line := encode(block))
            if len(data) + len(member) > limit:
                break
            data += member
            digest.update(line)
            outline = hash((outline, packer.outline if block.hosts else line))
            yield
        else:
            break
    return HostsDocument(bytes(data), digest.digest(), outline, omission)


def check_hosts(data: bytes, cluster: str) -> Work[tuple[HostsHeader, bytes]]:
    """The header and the digest. No block is decoded. Raises one of DAMAGE."""
    rest = lines(data)
    digest = hashlib.sha256(first := next(rest, b""))
    header = msgspec.json.decode(first, type=HostsHeader)
    check_writer(header.cluster, cluster)
    for line in rest:
        yield
        digest.update(line)
    return header, digest.digest()


def unpack_hosts(data: bytes, tag: str) -> Iterator[Claim | StaticRecords | Glue]:
    """One cluster's entries, less any that this version cannot use. Raises one of DAMAGE."""
    rest = lines(data)
    header = msgspec.json.decode(next(rest, b""), type=HostsHeader)
    if isinstance(glue := decode_entry(encode(header.clusters.get(tag))), Glue):
        yield glue
    settings: list[Claim | None] = []
    for line in rest:
        block = msgspec.json.decode(line, type=Block)
        decoded = map(decode_entry, block.new_settings)
        settings += (each if isinstance(each, Claim) else None for each in decoded)
        if tag in block.columns:
            yield from claims_in(block, tag, settings)
        for raw, tags in block.records:
            if tag in tags and isinstance(records := decode_entry(raw), StaticRecords):
                yield records


def _batches(by_cluster: Mapping[str, Mapping[str, object]]) -> Iterator[list[str]]:
    names = sorted(set[str]().union(*by_cluster.values()))
    for start in range(0, len(names), NAMES_PER_BLOCK):
        yield names[start : start + NAMES_PER_BLOCK]
