"""The objects of one file, given that it may be read while it is half written.

A file that is being rewritten is often valid YAML for a moment: empty, or cut off. Additions and
edits count at once. A change that a cut could explain (a missing object, or a last object that
has lost its end) is pending until it has lasted QUIET_SECONDS. This module does no I/O.
"""

from typing import Any, NamedTuple
from zlib import crc32

from gslbdns.aio.file_watcher import OPEN_SECONDS, SETTLE_SECONDS, Stamp
from gslbdns.kube.directory.parsing import FileParser, Found, Parsed
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Key

QUIET_SECONDS = 0.75
_UNREAD = Key("", "", "", "")
"""Stands, among the pending changes, for the objects of a file that has never been read whole."""


class Reading(NamedTuple):
    data: bytes
    stamp: Stamp
    writer: bool | None
    """Whether someone holds it open for writing, where that can be told."""


class ManifestFile:
    def __init__(self, place: str, parser: FileParser, *, unknown: bool) -> None:
        self.place = place
        self.objects: dict[Key, Found] = {}
        self.faults: list[Fault] = []
        self.unknown = unknown
        """It was there at the start, and has never been read whole."""
        self.stamp: Stamp | None = None
        self.due: float | None = None
        """When to look at it again, even if nothing touches it."""
        self._parser = parser
        self._pending: dict[Key, float] = {}
        """The changes that do not count yet, and when each was first seen."""
        self._absent: set[Key] = set()
        self._size = self._checksum = 0
        self._has_failed = False
        self._writer_since: float | None = None

    def is_leaving(self, key: Key) -> bool:
        return key in self._absent

    def read(self, reading: Reading, now: float) -> None:
        if not reading.writer:
            self._writer_since = None
        elif self._writer_since is None:
            self._writer_since = now
        if self._writer_since is not None and now < self._writer_since + OPEN_SECONDS:
            self._pending.clear()
            self.due = now + SETTLE_SECONDS
            return
        data = reading.data
        if len(data) > self._size and crc32(data[: self._size]) == self._checksum:
            self._pending.clear()  # The writer is still appending, so the wait starts again.
        self._size, self._checksum = len(data), crc32(data)
        try:
            self._take(self._parser.parse(data), reading, now)
        except FaultError as error:
            self.broke(*error.faults)
        self.stamp = reading.stamp

    def broke(self, *faults: Fault) -> None:
        self.faults, self._has_failed = list(faults), True
        self.freeze()

    def freeze(self) -> None:
        """Keep the last good objects, even those whose removal was pending."""
        self._pending.clear()
        self._absent.clear()
        self.stamp = self.due = None

    def vanished(self, now: float) -> None:
        self.faults, self.stamp, self._writer_since = [], None, None
        self._size = self._checksum = 0
        self._update({}, {*self.objects, _UNREAD} if self.unknown else set(self.objects), now)
        self.unknown = _UNREAD in self._pending

    def _take(self, parsed: Parsed, reading: Reading, now: float) -> None:
        self.faults = list(parsed.faults)
        self._has_failed |= parsed.damaged
        present: dict[Key, Found] = {}
        for found in parsed.objects:
            if (first := present.setdefault(found.key, found)) is not found:
                self.faults.append(duplicate(found, self.place, first, self.place))
        missing = self.objects.keys() - present.keys()
        deferred = set() if parsed.faults else set(missing)
        if parsed.objects and self._may_be_cut(parsed.objects[-1], reading, bool(missing)):
            deferred.add(parsed.objects[-1].key)
        if parsed.faults:  # A missing object may be the one that is broken.
            present = {key: self.objects[key] for key in missing} | present
        elif self.unknown and self._has_failed and not present:
            deferred.add(_UNREAD)
        self._update(present, deferred, now)
        self.unknown &= parsed.damaged or _UNREAD in self._pending

    def _may_be_cut(self, last: Found, reading: Reading, others_missing: bool) -> bool:
        renamed_in = self.stamp and self.stamp[0] != reading.stamp[0] and reading.writer is False
        if renamed_in or last.is_json:
            return False
        if before := self.objects.get(last.key):
            return before.encoded != last.encoded and _stops_short(last.object(), before.object())
        # A cut within the metadata makes a known object look like a new one.
        return others_missing and next(reversed(last.object())) == "metadata"

    def _update(self, present: dict[Key, Found], deferred: set[Key], now: float) -> None:
        """Hold `present`, but for the changes in `deferred` that have yet to last long enough."""
        since = {key: self._pending.get(key, now) for key in deferred}
        self._pending = {key: at for key, at in since.items() if now < at + QUIET_SECONDS}
        self._absent = self._pending.keys() - present.keys()
        for key in self._pending:
            if key in self.objects:
                present[key] = self.objects[key]
            else:
                present.pop(key, None)
        self.objects = present
        self.due = min(self._pending.values()) + QUIET_SECONDS if self._pending else None


def duplicate(loser: Found, loser_file: str, winner: Found, winner_file: str) -> Fault:
    problem = f"{loser.key} is also at {winner_file}:{winner.line}, which is the one in use"
    return Fault(f"{loser_file}:{loser.line}", problem, "remove or rename one of them")


def _stops_short(new: Any, old: Any) -> bool:
    """Whether `new` lacks something that came at the end of `old`."""
    if isinstance(new, dict) and isinstance(old, dict):
        # The namespace is filled in by the parser, so it says nothing about where the text ended.
        written = [key for key in new if key != "namespace"]
        if not written or written[-1] not in old:
            return False
        keys = list(old)
        lost = any(key not in new for key in keys[keys.index(written[-1]) :])
        return lost or _stops_short(new[written[-1]], old[written[-1]])
    if isinstance(new, list) and isinstance(old, list):
        if not new or len(new) > len(old):
            return new[-1:] == [None]  # The first dash of `---` reads as an empty item.
        return len(new) < len(old) or _stops_short(new[-1], old[-1])
    if isinstance(old, dict | list) or new is None:
        return bool(new != old)
    return bool(new != old) and str(old).lower().startswith(str(new).lower())
