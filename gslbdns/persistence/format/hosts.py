"""The hosts' document: a header with the glue, then blocks of hosts, then of static records."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

import msgspec

from gslbdns.fleet.codec import decode_entry, encode
from gslbdns.model.entries import Claim, Glue, StaticRecords
from gslbdns.model.value import Value
from gslbdns.persistence.format.blocks import Block, BlockPacker, claims_in
from gslbdns.persistence.format.claims import Omission
from gslbdns.persistence.format.document import MAX_BYTES, Work, check_writer, compress, lines

NAMES_PER_BLOCK = 200
ENTRIES_PER_YIELD = 1000


class HostsHeader(Value, frozen=True):
    cluster: str
    clusters: dict[str, Glue | None]


class HostsDocument(NamedTuple):
    data: bytes
    digest: bytes
    stable_hash: int
    """Covers everything but the addresses resolved from hostnames. Valid only in this process."""
    omission: Omission


def pack_hosts(
    cluster: str, clusters: Mapping[str, Iterable[object]], limit: int = MAX_BYTES
) -> Work[HostsDocument]:
    """Of a cluster's entries with the same key, the last wins. Other kinds of entry are ignored."""
    glue: dict[str, Glue | None] = dict.fromkeys(sorted(clusters))
    claims: dict[str, dict[str, Claim]] = {tag: {} for tag in glue}
    records: dict[str, dict[str, StaticRecords]] = {tag: {} for tag in glue}
    for tag in glue:
        for count, entry in enumerate(clusters[tag], 1):
            if isinstance(entry, Claim):
                claims[tag][entry.host] = entry
            elif isinstance(entry, StaticRecords):
                records[tag][entry.name] = entry
            elif isinstance(entry, Glue):
                glue[tag] = entry
            if count % ENTRIES_PER_YIELD == 0:
                yield
    header = encode(HostsHeader(cluster, glue))
    for omission in Omission:
        packer = BlockPacker(omission)
        data, digest, stable = bytearray(compress(header)), hashlib.sha256(header), hash(header)
        for block in chain(
            (packer.pack(hosts, claims) for hosts in _batches(claims)),
            (packer.pack_records(names, records) for names in _batches(records)),
        ):
            yield
            member = compress(line := encode(block))
            if len(data) + len(member) > limit:
                break
            data += member
            digest.update(line)
            stable = hash((stable, packer.stable_hash if block.hosts else line))
            yield
        else:
            break
    return HostsDocument(bytes(data), digest.digest(), stable, omission)


def check_hosts(data: bytes, cluster: str) -> Work[tuple[HostsHeader, bytes]]:
    """Returns the header and the digest, without decoding any block. Raises DECODE_ERRORS."""
    rest = lines(data)
    digest = hashlib.sha256(first := next(rest, b""))
    header = msgspec.json.decode(first, type=HostsHeader)
    check_writer(header.cluster, cluster)
    for line in rest:
        yield
        digest.update(line)
    return header, digest.digest()


def unpack_hosts(data: bytes, tag: str) -> Iterator[Claim | StaticRecords | Glue]:
    """One cluster's entries, without any that this version cannot use. Raises DECODE_ERRORS."""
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
