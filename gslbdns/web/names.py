"""Suggests the served names that are most like an unknown one."""

import heapq
from collections.abc import Collection
from difflib import SequenceMatcher

SUGGESTIONS = 5
_SHORTLIST = 30


def nearest(name: str, zone: str, names: Collection[str]) -> tuple[str, ...]:
    """SequenceMatcher is too slow for thousands of names, so trigrams select a shortlist."""
    own = name.removesuffix(zone)
    trigrams = list(dict.fromkeys(own[at : at + 3] for at in range(max(len(own) - 2, 1))))[:24]
    shortlist = heapq.nlargest(
        _SHORTLIST,
        names,
        key=lambda other: (sum(map(other.__contains__, trigrams)), -abs(len(other) - len(name))),
    )
    shortlist.sort(key=lambda o: (-SequenceMatcher(None, own, o.removesuffix(zone)).ratio(), o))
    return tuple(shortlist[:SUGGESTIONS])
