"""Tracks the objects of one file, which may be read while it is half written. No I/O.

A file that is being rewritten is often valid YAML for a moment: empty, or truncated. Additions and
edits apply at once. A change that truncation could explain (a missing object, or a last object
that has lost its end) stays pending until it has lasted QUIET_SECONDS.
"""

from typing import Any, NamedTuple
from zlib import crc32

from gslbdns.aio.file_watcher import OPEN_SECONDS, SETTLE_SECONDS, Stamp
from gslbdns.kube.directory.parsing import FileParser, ManifestObject, ParsedFile
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Key

QUIET_SECONDS = 0.75
_UNREAD = Key("", "", "", "")
"""A placeholder in the pending changes for the objects of a file that was never fully read."""


class FileContent(NamedTuple):
    data: bytes
    stamp: Stamp
    writer: bool | None
    """Whether a process has the file open for writing, or None if that is unknown."""


class ManifestFile:
    def __init__(self, place: str, parser: FileParser, *, unknown: bool) -> None:
        self.place = place
        self.objects: dict[Key, ManifestObject] = {}
        self.faults: list[Fault] = []
        self.unknown = unknown
        """Whether the file existed at the start and has never been read in full."""
        self.stamp: Stamp | None = None
        self.due: float | None = None
        """When to read the file again, even without a file event."""
        self._parser = parser
        self._pending: dict[Key, float] = {}
        """The changes that are not yet applied, and when each was first seen."""
        self._absent: set[Key] = set()
        self._size = self._checksum = 0
        self._has_failed = False
        self._writer_since: float | None = None

    def is_being_removed(self, key: Key) -> bool:
        return key in self._absent

    def read(self, content: FileContent, now: float) -> None:
        if not content.writer:
            self._writer_since = None
        elif self._writer_since is None:
            self._writer_since = now
        open_for = OPEN_SECONDS if self._writer_since is None else now - self._writer_since
        if open_for >= QUIET_SECONDS:
            self._parse(content, now, writing=open_for < OPEN_SECONDS)
        if open_for < OPEN_SECONDS:
            self._pending.clear()
            self.due = now + SETTLE_SECONDS

    def _parse(self, content: FileContent, now: float, *, writing: bool) -> None:
        data = content.data
        if len(data) > self._size and crc32(data[: self._size]) == self._checksum:
            self._pending.clear()  # The writer is still appending, so the wait starts again.
        self._size, self._checksum = len(data), crc32(data)
        try:
            self._apply(self._parser.parse(data), content, now, writing)
        except FaultError as error:
            self.fail(*error.faults)
        self.stamp = content.stamp

    def fail(self, *faults: Fault) -> None:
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

    def _apply(self, parsed: ParsedFile, content: FileContent, now: float, writing: bool) -> None:
        self.faults = list(parsed.faults)
        self._has_failed |= parsed.damaged
        present: dict[Key, ManifestObject] = {}
        for found in parsed.objects:
            if (first := present.setdefault(found.key, found)) is not found:
                self.faults.append(duplicate(found, first))
        missing = self.objects.keys() - present.keys()
        broken = parsed.damaged or (parsed.faults and not present)
        deferred = set() if broken else set(missing)
        for last in parsed.objects[-1:]:
            if writing or self._may_be_truncated(last, content, bool(missing)):
                deferred.add(last.key)
        if broken:  # A missing object may be the one that is broken.
            present = {key: self.objects[key] for key in missing} | present
        elif self.unknown and self._has_failed and not present:
            deferred.add(_UNREAD)
        self._update(present, deferred, now)
        self.unknown &= parsed.damaged or writing or _UNREAD in self._pending

    def _may_be_truncated(
        self, last: ManifestObject, content: FileContent, others_missing: bool
    ) -> bool:
        renamed_in = self.stamp and self.stamp[0] != content.stamp[0] and content.writer is False
        if renamed_in or last.is_json:
            return False
        if before := self.objects.get(last.key):
            return before.encoded != last.encoded and _is_truncation(last.object(), before.object())
        # Truncation inside the metadata makes a known object look like a new one.
        return others_missing and next(reversed(last.object())) == "metadata"

    def _update(self, present: dict[Key, ManifestObject], deferred: set[Key], now: float) -> None:
        """Apply `present`, except for changes in `deferred` that have not lasted long enough."""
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


def duplicate(ignored: ManifestObject, in_use: ManifestObject) -> Fault:
    problem = f"{ignored.key} is also at {in_use.place}, which is the one in use"
    return Fault(ignored.place, problem, "remove or rename one of them")


def _is_truncation(new: Any, old: Any) -> bool:
    """Whether `new` could be `old` with its end cut off."""
    if isinstance(new, dict) and isinstance(old, dict):
        # The parser adds a missing namespace, so that key does not show where the text ended.
        written = [key for key in new if key != "namespace"]
        if not written or written[-1] not in old:
            return False
        keys = list(old)
        lost = any(key not in new for key in keys[keys.index(written[-1]) :])
        return lost or _is_truncation(new[written[-1]], old[written[-1]])
    if isinstance(new, list) and isinstance(old, list):
        if not new or len(new) > len(old):
            return new[-1:] == [None]  # The first dash of `---` reads as an empty item.
        return len(new) < len(old) or _is_truncation(new[-1], old[-1])
    if isinstance(old, dict | list) or new is None:
        return bool(new != old)
    return bool(new != old) and str(old).lower().startswith(str(new).lower())
