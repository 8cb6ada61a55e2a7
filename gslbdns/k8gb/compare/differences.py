"""Decides whether two nameservers' replies to one question differ by more than chance.

gslbdns steers by answering with one site's addresses, and k8gb by listing that site's first. So
weights are compared by each reply's first record, which is the one that most clients use.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import comb
from typing import Literal, NamedTuple

SIGNIFICANCE = 1e-6
"""The chance that one count makes two identical servers look different."""

Aspect = Literal["response", "records", "shares", "ttl"]


class SampledReply(NamedTuple):
    rcode: str
    records: tuple[str, ...] = ()
    """The RDATA, in the order of the response."""
    ttl: int | None = None


Sample = Sequence[SampledReply]


def differences(first: Sample, second: Sample) -> Iterator[tuple[Aspect, str, str]]:
    """Each aspect that differs, and its value at each server. The samples have equal length."""
    samples = first, second
    rcodes = [Counter(reply.rcode for reply in sample) for sample in samples]
    if rcodes[0].keys() != rcodes[1].keys():
        yield "response", _summary(first), _summary(second)
        return
    if _lacks_record(first, second) or _lacks_record(second, first):
        yield "records", _summary(first), _summary(second)
    elif _first_varies(first) and _first_varies(second):
        sites = _sites(samples)
        one, other = (Counter(sites[r.records[0]] for r in s if r.records) for s in samples)
        if any(is_significant(one[site], other[site], len(first)) for site in one | other):
            yield "shares", _shares(one), _shares(other)
    ttls = [max((r.ttl for r in sample if r.ttl is not None), default=None) for sample in samples]
    if None not in ttls and ttls[0] != ttls[1]:
        yield "ttl", str(ttls[0]), str(ttls[1])


def needs_more(first: Sample, second: Sample) -> bool:
    """Whether more replies are needed: the records vary, or both servers vary their order."""
    contents = {(reply.rcode, frozenset(reply.records)) for reply in (*first, *second)}
    return len(contents) != 1 or (_first_varies(first) and _first_varies(second))


def is_significant(one: int, other: int, size: int) -> bool:
    """Fisher's exact test, of two counts that are each out of `size`."""
    total = one + other
    tail = sum(comb(size, k) * comb(size, total - k) for k in range(min(one, other) + 1))
    return 2 * tail / comb(2 * size, total) < SIGNIFICANCE


def _lacks_record(sample: Sample, other: Sample) -> bool:
    seen = {record for reply in sample for record in reply.records}
    given = Counter(record for reply in other for record in set(reply.records))
    leading = Counter(reply.records[0] for reply in other if reply.records)
    # k8gb always lists every record, so how often one comes first is its real weight.
    return any(
        is_significant(leading[record] or count, 0, len(other))
        for record, count in given.items()
        if record not in seen
    )


def _first_varies(sample: Sample) -> bool:
    """Whether the first record varies between replies. If not, the sample shows no weights."""
    return len({reply.records[:1] for reply in sample}) > 1


def _sites(samples: Sequence[Sample]) -> dict[str, str]:
    """Each record's site. Records answered together are one site, whatever their order."""
    sites = {record: record for sample in samples for reply in sample for record in reply.records}
    for sample in samples:
        answers = {frozenset(reply.records) for reply in sample}
        for records in sorted(answers, key=sorted) if len(answers) > 1 else ():
            sites.update(dict.fromkeys(records, "+".join(sorted(records))))
    return sites


def _summary(sample: Sample) -> str:
    texts = {text for r in sample for text in r.records or [r.rcode.replace("NOERROR", "NODATA")]}
    return ", ".join(sorted(texts))


def _shares(leading: Counter[str]) -> str:
    return ", ".join(f"{site} {n / leading.total():.0%}" for site, n in sorted(leading.items()))
