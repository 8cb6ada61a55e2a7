"""One replica's report, as its author or any other replica holds it."""

import math
from collections.abc import Iterable, Mapping
from itertools import takewhile
from typing import Literal, NamedTuple

from msgspec.structs import replace

from gslbdns.fleet.timing import SETTLE, Timing
from gslbdns.model.keys import ClaimKey, EntryKey
from gslbdns.model.report import Contact, Entry, Head

UNREACHABLE = 99
"""The hop count of a report that has no route."""


class Origin(NamedTuple):
    cluster: str
    boot: str


class Item(NamedTuple):
    """An entry in transit. `entry` is None if this version cannot decode it."""

    entry: Entry | None
    verbatim: bytes | None = None
    """The author's bytes, for relaying. Kept only if encoding `entry` would give other bytes."""


class Report:
    """`head` always describes `entries`. A head of a later revision only advances `heard_at`."""

    def __init__(
        self,
        head: Head,
        now: float,
        timing: Timing,
        source: Literal["live", "restored", "polled"] = "live",
    ) -> None:
        self.origin = Origin(head.cluster, head.boot)
        self.source = source
        """Only live reports are relayed."""
        self.head = head
        self.head_at = self.heard_at = now - head.age
        self.started_at = -math.inf
        self._set_head(head, self.head_at)
        self.timing = timing
        self.stalled_for = 0.0
        """Seconds since `heard_at` that are not silence: a stall here, and reconnection after."""
        self.replaced_votes: set[tuple[EntryKey, str, bool]] = set()
        """The key, address and `is_liveness` of each vote that a heard sibling has cast while this
        replica has not been heard."""
        self.dead_ports: dict[str, tuple[int, ...]] = {}
        """By address, the ports that a heard sibling has found dead while this replica has not
        been heard."""
        self.hops = UNREACHABLE
        self.entries: dict[EntryKey, Entry] = {}
        self._hosts = (0, 0)
        """The revision at which `hosts` was last counted, and the count."""
        self._last_number = head.number
        self._number_at_freeze = -math.inf
        self._verbatim: dict[EntryKey, bytes] = {}
        self._changed: dict[EntryKey, int] = {}
        """The revision at which each key last changed, oldest first, back to `_oldest_revision`."""
        self._oldest_revision = head.revision

    @property
    def fresh_at(self) -> float:
        """When the entries were last known to be true."""
        return self.head_at - (self.head.stale_for or 0.0)

    @property
    def unbroken_since(self) -> float:
        """Since when the cluster has had a running replica, with no gap that would make it lost."""
        return self.started_at - self.head.preceded

    @property
    def hosts(self) -> int:
        if self._hosts[0] != self.head.revision:
            self._hosts = self.head.revision, sum(isinstance(key, ClaimKey) for key in self.entries)
        return self._hosts[1]

    def silence(self, now: float) -> float:
        return now - self.heard_at - self.stalled_for

    def allow_reconnection(self, now: float) -> None:
        """A freeze ends every link, so count the silence afresh, and stay heard for SETTLE."""
        self.stalled_for = now - self.heard_at + max(SETTLE - self.timing.silent, 0.0)
        self._number_at_freeze = self._last_number

    @property
    def predates_freeze(self) -> bool:
        """The replica was heard when this process froze, and nothing has confirmed or replaced
        its entries since."""
        return self.head.number <= self._number_at_freeze

    @property
    def is_stale(self) -> bool:
        return self.head.stale_for is not None

    @property
    def is_current(self) -> bool:
        """Whether the replica has read all of its source, and still watches it."""
        return self.head.synced and not (self.head.partial or self.is_stale)

    def contact(self, now: float) -> Contact:
        silence, timing = self.silence(now), self.timing
        return "heard" if silence < timing.silent else "silent" if silence < timing.lost else "lost"

    def contact_changes_at(self, now: float) -> float:
        silence, timing = self.silence(now), self.timing
        limit = timing.silent if silence < timing.silent else timing.lost
        return now + limit - silence if silence < limit else math.inf

    def is_retired(self, now: float) -> bool:
        return self.source == "restored" or self.silence(now) >= self.timing.retired

    def head_to_send(self, now: float) -> Head:
        return replace(self.head, age=round(max(now - self.head_at, 0.0), 3), hops=self.hops)

    def apply_heartbeat(self, head: Head, now: float) -> None:
        if head.revision > self.head.revision and self.silence(now) >= self.timing.lost:
            return  # Stay lost until the newer entries arrive, or old readiness would be served.
        # `age` omits the time in transit, so the earlier of two estimates is the more accurate.
        at = now - head.age
        if head.number > self._last_number:
            self._last_number, self.heard_at, self.stalled_for = head.number, at, 0.0
        elif head.number == self._last_number:
            self.heard_at = min(self.heard_at, at)
        if head.revision == self.head.revision and head.number >= self.head.number:
            self._set_head(head, min(at, self.head_at) if head.number == self.head.number else at)

    def apply_changes(
        self, head: Head, items: Mapping[EntryKey, Item | None], now: float, *, full: bool = False
    ) -> list[EntryKey]:
        """Move to a later revision. Returns the keys whose entries changed."""
        if full:
            items = {**dict.fromkeys(self._keys()), **items}
        differing = [key for key, item in items.items() if self._store(key, item)]
        if full or len(self._changed) > 2 * len(self.entries) + 1000:
            self._changed.clear()
            self._oldest_revision = head.revision if full else self.head.revision
        if not full:
            for key in items:
                self._changed.pop(key, None)
                self._changed[key] = head.revision
        self._set_head(head, now - head.age)
        self.apply_heartbeat(head, now)
        return differing

    def changes_since(self, revision: int) -> tuple[int, dict[EntryKey, Entry | bytes | None]]:
        """The revision that the changes follow, and the changes. After 0, they are every entry."""
        keys: Iterable[EntryKey]
        if revision < max(self._oldest_revision, 1):
            revision, keys = 0, self._keys()
        else:
            keys = takewhile(lambda key: self._changed[key] > revision, reversed(self._changed))
        return revision, {key: self._verbatim.get(key) or self.entries.get(key) for key in keys}

    def _keys(self) -> set[EntryKey]:
        return self.entries.keys() | self._verbatim.keys()

    def _set_head(self, head: Head, at: float) -> None:
        """Version 0.1 strips unknown fields from the heads that it relays, so those fields keep the
        values that came by another route."""
        last, elapsed = self.head, at - self.head_at
        if head.is_legacy and last.uptime is not None:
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
