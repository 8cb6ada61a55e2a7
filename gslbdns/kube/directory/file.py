"""What one file is believed to hold, given that it may be caught half written.

A file that is being rewritten is often valid YAML for a moment: empty, or cut off. Additions and
edits are believed at once. What a cut could explain (a missing object, or a last object that has
lost its end) is doubted until it has lasted a while. It is told the time and does no I/O.
"""

from typing import Any, NamedTuple
from zlib import crc32

from gslbdns.aio.file_watcher import OPEN_SECONDS, QUIET_SECONDS, Stamp
from gslbdns.kube.directory.parsing import FileParser, Found, Parsed
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Key

_UNREAD = Key("", "", "", "")
"""Stands, among the doubts, for whatever a file holds that has never been read whole."""
_POLL_SECONDS = 0.02
"""No event says that a writer has closed a file."""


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
        self._doubts: dict[Key, float] = {}
        self._absent: set[Key] = set()
        self._content = (0, 0)
        self._ending = ""
        self._has_failed = False
        self._opened: float | None = None

    def is_leaving(self, key: Key) -> bool:
        return key in self._absent

    def read(self, reading: Reading, now: float) -> None:
        writing = self._note_writer(reading, now)
        if writing and self._opened is not None and now < self._opened + QUIET_SECONDS:
            self._doubts.clear()
            self.due = now + _POLL_SECONDS
            return
        size, checksum = self._content
        if len(reading.data) > size and crc32(reading.data[:size]) == checksum:
            self._doubts.clear()  # it is being appended to
        self._content = len(reading.data), crc32(reading.data)
        try:
            parsed = self._parser.parse(reading.data)
        except FaultError as error:
            self.broke(*error.faults)
        else:
            self._take(parsed, reading, writing, now)
        self.stamp = reading.stamp
        if writing:
            self._doubts.clear()
            self.due = now + QUIET_SECONDS / 3

    def broke(self, *faults: Fault) -> None:
        self.faults, self._has_failed = list(faults), True
        self.freeze()

    def freeze(self) -> None:
        """Keep the last good objects, even those that a moment ago seemed to be leaving."""
        self._doubts.clear()
        self._absent.clear()
        self.stamp = self.due = None

    def vanished(self, now: float) -> None:
        self.faults, self.stamp, self._opened, self._content = [], None, None, (0, 0)
        self._believe({}, {*self.objects, _UNREAD} if self.unknown else set(self.objects), now)
        self.unknown = _UNREAD in self._doubts

    def _note_writer(self, reading: Reading, now: float) -> bool:
        if not reading.writer:
            self._opened = None
            return False
        if self._opened is None:
            self._opened = now
        return now < self._opened + OPEN_SECONDS

    def _take(self, parsed: Parsed, reading: Reading, writing: bool, now: float) -> None:
        self.faults = parsed.faults
        self._has_failed |= parsed.damaged
        present: dict[Key, Found] = {}
        for found in parsed.objects:
            if (first := present.setdefault(found.key, found)) is not found:
                self.faults.append(duplicate(found, self.place, first, self.place))
        doubted = self.objects.keys() - present.keys()
        if parsed.objects and (writing or self._may_be_cut(parsed, reading, bool(doubted))):
            doubted.add(parsed.objects[-1].key)
        if parsed.damaged or (parsed.faults and not present):
            # What is missing may be what is broken.
            missing = self.objects.keys() - present.keys()
            present = {key: self.objects[key] for key in missing} | present
            doubted -= missing
        elif self.unknown and self._has_failed and not present:
            doubted.add(_UNREAD)
        before = self.objects
        self._believe(present, doubted, now)
        if self.objects != before and not self._doubts:
            self._ending = parsed.ending
        self.unknown &= parsed.damaged or writing or _UNREAD in self._doubts

    def _may_be_cut(self, parsed: Parsed, reading: Reading, others_missing: bool) -> bool:
        last = parsed.objects[-1]
        before = self.objects.get(last.key)
        if before is None:
            # A cut within the metadata makes a known object look like a new one.
            return others_missing and next(reversed(last.object())) == "metadata"
        if before.encoded == last.encoded:
            return False
        if last.key not in self._doubts:
            renamed_in = self.stamp and self.stamp[0] != reading.stamp[0]
            if renamed_in and reading.writer is False:
                return False
        if reading.data.rstrip().endswith(b"}") and reading.data.lstrip().startswith(b"{"):
            return False  # JSON that is cut off does not parse
        mid_line = self._ending == "\n" and parsed.ending != "\n"
        return mid_line or _stops_short(last.object(), before.object())

    def _believe(self, present: dict[Key, Found], doubted: set[Key], now: float) -> None:
        since = {key: self._doubts.get(key, now) for key in doubted}
        self._doubts = {key: at for key, at in since.items() if now < at + QUIET_SECONDS}
        self._absent = self._doubts.keys() - present.keys()
        for key in self._doubts:
            if key in self.objects:
                present[key] = self.objects[key]
            else:
                present.pop(key, None)
        self.objects = present
        self.due = min(self._doubts.values()) + QUIET_SECONDS if self._doubts else None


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
            return False
        return len(new) < len(old) or _stops_short(new[-1], old[-1])
    if isinstance(old, dict | list) or new is None:
        return bool(new != old)
    return bool(new != old) and str(old).lower().startswith(str(new).lower())
