"""Whether two nameservers' replies to one question differ by more than chance.

gslbdns steers by giving one site's addresses, and k8gb by putting them first. So weights are
compared by what comes first, which is what most clients use.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import comb
from typing import Literal, NamedTuple

CHANCE = 1e-6
"""How seldom equal servers may look different, for each thing that is counted."""

Aspect = Literal["response", "records", "shares", "ttl"]


class Reply(NamedTuple):
    rcode: str
    records: tuple[str, ...] = ()
    """In the order given."""
    ttl: int | None = None


Sample = Sequence[Reply]


def differences(first: Sample, second: Sample) -> Iterator[tuple[Aspect, str, str]]:
    """What differs, and how each server has it. The samples are equally long."""
    samples = first, second
    rcodes = [Counter(reply.rcode for reply in sample) for sample in samples]
    if rcodes[0].keys() != rcodes[1].keys():
        yield "response", _summary(first), _summary(second)
        return
    if _lacks(first, second) or _lacks(second, first):
        yield "records", _summary(first), _summary(second)
    elif _steers(first) and _steers(second):
        sites = _sites([*samples])
        one, other = (Counter(sites[r.records[0]] for r in s if r.records) for s in samples)
        if any(is_telling(one[site], other[site], len(first)) for site in one | other):
            yield "shares", _shares(one), _shares(other)
    ttls = [max((r.ttl for r in sample if r.ttl is not None), default=None) for sample in samples]
    if None not in ttls and ttls[0] != ttls[1]:
        yield "ttl", str(ttls[0]), str(ttls[1])


def is_settled(first: Sample, second: Sample) -> bool:
    """More replies would add nothing: the same records every time, in an order that one fixes."""
    contents = {(reply.rcode, frozenset(reply.records)) for reply in (*first, *second)}
    return len(contents) == 1 and not (_steers(first) and _steers(second))


def is_telling(one: int, other: int, size: int) -> bool:
    """Fisher's exact test, of two counts that are each out of `size`."""
    total = one + other
    tail = sum(comb(size, k) * comb(size, total - k) for k in range(min(one, other) + 1))
    return 2 * tail / comb(2 * size, total) < CHANCE


def _lacks(sample: Sample, other: Sample) -> bool:
    """Whether `other` has a record that `sample` would have shown by now."""
    seen = {record for reply in sample for record in reply.records}
    given = Counter(record for reply in other for record in set(reply.records))
    leading = Counter(reply.records[0] for reply in other if reply.records)
    # A record that leads now and then is one with a small weight, though k8gb always lists it.
    return any(
        is_telling(leading[record] or count, 0, len(other))
        for record, count in given.items()
        if record not in seen
    )


def _steers(sample: Sample) -> bool:
    """A fixed order of several records says nothing of weights."""
    return len({reply.records[:1] for reply in sample}) > 1


def _sites(samples: Sequence[Sample]) -> dict[str, str]:
    """Each record's site: those that a server draws together, as the order within is no weight."""
    sites = {record: record for sample in samples for reply in sample for record in reply.records}
    for sample in samples:
        drawn = {frozenset(reply.records) for reply in sample}
        for records in sorted(drawn, key=sorted) if len(drawn) > 1 else ():
            sites.update(dict.fromkeys(records, "+".join(sorted(records))))
    return sites


def _summary(sample: Sample) -> str:
    said = {word for r in sample for word in r.records or [r.rcode.replace("NOERROR", "NODATA")]}
    return ", ".join(sorted(said))


def _shares(leading: Counter[str]) -> str:
    return ", ".join(f"{site} {n / leading.total():.0%}" for site, n in sorted(leading.items()))
