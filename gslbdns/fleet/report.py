"""One replica's report, as its author or any other replica holds it."""

import math
from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import Literal, NamedTuple

from msgspec.structs import replace

from gslbdns.fleet.timing import Timing
from gslbdns.model.keys import ClaimKey, EntryKey
from gslbdns.model.report import Contact, Entry, Head

UNREACHABLE = 99
"""The hops of a report that no link brings."""


class Origin(NamedTuple):
    cluster: str
    boot: str


class Item(NamedTuple):
    """An entry as it travels."""

    entry: Entry | None
    verbatim: bytes | None = None
    """Its author's bytes, kept only where encoding `entry` would not give them again."""


class Report:
    """`head` always describes `entries`: a head that runs ahead of them only counts as a pulse."""

    def __init__(
        self,
        head: Head,
        now: float,
        timing: Timing,
        source: Literal["live", "saved", "polled"] = "live",
    ) -> None:
        self.origin = Origin(head.cluster, head.boot)
        self.source = source
        """Only live reports are passed on."""
        self.head = head
        self.head_at = self.heard_at = now - head.age
        self.started_at = -math.inf
        self._set_head(head, self.head_at)
        self.timing = timing
        """The limits by which its silence is judged."""
        self.excused = 0.0
        """Seconds since `heard_at` in which this process was stalled and could hear nothing."""
        self.hops = UNREACHABLE
        self.entries: dict[EntryKey, Entry] = {}
        self._hosts = (0, 0)
        """The revision at which they were last counted, and the count."""
        self._pulse = head.number
        self._verbatim: dict[EntryKey, bytes] = {}
        self._changed: dict[EntryKey, int] = {}
        """The revision at which each key last changed, oldest first, back to `_horizon`."""
        self._horizon = head.revision

    @property
    def fresh_at(self) -> float:
        """When the entries were last known to be true."""
        return self.head_at - (self.head.stale_for or 0.0)

    @property
    def unbroken_since(self) -> float:
        """Since when its cluster has had a replica, with no gap long enough to lose it."""
        return self.started_at - self.head.preceded

    @property
    def hosts(self) -> int:
        if self._hosts[0] != self.head.revision:
            self._hosts = self.head.revision, sum(isinstance(key, ClaimKey) for key in self.entries)
        return self._hosts[1]

    def silence(self, now: float) -> float:
        return now - self.heard_at - self.excused

    @property
    def is_stale(self) -> bool:
        return self.head.stale_for is not None

    def contact(self, now: float) -> Contact:
        silence, timing = self.silence(now), self.timing
        return "heard" if silence < timing.silent else "silent" if silence < timing.lost else "lost"

    def contact_changes_at(self, now: float) -> float:
        """When `contact` next changes, if nothing is heard."""
        silence, timing = self.silence(now), self.timing
        limit = timing.silent if silence < timing.silent else timing.lost
        return now + limit - silence if silence < limit else math.inf

    def is_retired(self, now: float) -> bool:
        return self.source == "saved" or self.silence(now) >= self.timing.retired

    def advertised(self, now: float) -> Head:
        return replace(self.head, age=round(max(now - self.head_at, 0.0), 3), hops=self.hops)

    def hear(self, head: Head, now: float) -> None:
        if head.revision > self.head.revision and self.silence(now) >= self.timing.lost:
            return  # It stays lost until its newer entries arrive, or old readiness would count.
        # An age leaves out the time in transit, so of two estimates the earlier is the truer.
        at = now - head.age
        if head.number > self._pulse:
            self._pulse, self.heard_at, self.excused = head.number, at, 0.0
        elif head.number == self._pulse:
            self.heard_at = min(self.heard_at, at)
        if head.revision == self.head.revision and head.number >= self.head.number:
            self._set_head(head, min(at, self.head_at) if head.number == self.head.number else at)

    def change(
        self, head: Head, items: Mapping[EntryKey, Item | None], now: float, *, whole: bool = False
    ) -> list[EntryKey]:
        """Move to a later revision. Returns the keys whose entries now differ."""
        if whole:
            items = {**dict.fromkeys(self.keys()), **items}
        differing = [key for key, item in items.items() if self._store(key, item)]
        if whole or len(self._changed) > 2 * len(self.entries) + 1000:
            self._changed.clear()
            self._horizon = head.revision if whole else self.head.revision
        if not whole:
            for key in items:
                self._changed.pop(key, None)
                self._changed[key] = head.revision
        self._set_head(head, now - head.age)
        self.hear(head, now)
        return differing

    def keys(self) -> Iterable[EntryKey]:
        return self.entries.keys() | self._verbatim.keys()

    def changed_since(self, revision: int) -> Iterable[EntryKey] | None:
        """None where that is too long ago, and the whole report must go."""
        if revision < max(self._horizon, 1):
            return None
        return takewhile(lambda key: self._changed[key] > revision, reversed(self._changed))

    def sendable(self, key: EntryKey) -> Entry | bytes | None:
        return self._verbatim.get(key) or self.entries.get(key)

    def _set_head(self, head: Head, at: float) -> None:
        """Version 0.1 relays a head without the fields that it does not know. They keep the values
        that came by another route."""
        last, elapsed = self.head, at - self.head_at
        if head.uptime is None and last.uptime is not None:
            head = replace(
                head,
                lost_after=last.lost_after,
                uptime=last.uptime + elapsed,
                installation=last.installation,
                clock=None if last.clock is None else last.clock + elapsed,
                preceded=last.preceded,
            )
        if head.uptime is not None and self.started_at == -math.inf:
            self.started_at = at - head.uptime
        self.head, self.head_at = head, at

    def _store(self, key: EntryKey, item: Item | None) -> bool:
        entry, verbatim = item or (None, None)
        if verbatim is None:
            self._verbatim.pop(key, None)
        else:
            self._verbatim[key] = verbatim
        if entry is None:
            return self.entries.pop(key, None) is not None
        differs = self.entries.get(key) != entry
        self.entries[key] = entry
        return differs
