"""One cluster as its replicas' reports show it."""

import math
from collections import ChainMap
from collections.abc import Iterable, Mapping

from gslbdns.fleet.report import Report
from gslbdns.fleet.timing import LOST, SILENT
from gslbdns.model.report import Contact, Entry
from gslbdns.model.value import Value

EQUALLY_FRESH = 0.9
"""Reports confirmed within this of each other tie. It is more than a heartbeat's length."""
RETIRED = 15.0
"""A replica silent for this long is forgotten, unless its report is still the cluster's word.
Until then its votes stand in for those that its successor has yet to cast."""


class Hearing(Value, frozen=True):
    """How far a cluster's word can be relied on."""

    contact: Contact
    stale: bool
    orphaned: bool
    """The replica that gave the word is lost, and no other has read the cluster since."""
    answering: frozenset[str] = frozenset()
    """Addresses at which some host has passed since then."""


def speaker_among(reports: Iterable[Report]) -> Report | None:
    """The report that counts. Every nameserver that holds the same ones picks the same."""
    synced = [report for report in reports if report.head.synced]
    synced = [report for report in synced if report.source != "saved"] or synced
    freshest = max((report.fresh_at for report in synced), default=0.0)
    return min(
        (report for report in synced if report.fresh_at >= freshest - EQUALLY_FRESH),
        key=lambda r: (r.head.leaving, r.head.stale_for is not None, r.head.partial, r.origin.boot),
        default=None,
    )


def understudy_among(reports: Iterable[Report], speaker: Report | None) -> Report | None:
    """The last whole report, which supplies what a partial speaker could not read."""
    if speaker is None or not speaker.head.partial:
        return None
    return speaker_among(report for report in reports if not report.head.partial)


class Cluster:
    def __init__(self) -> None:
        self.reports: dict[str, Report] = {}
        """By boot id."""
        self.speaker: Report | None = None
        self.understudy: Report | None = None
        self.word: Mapping[str, Entry] = {}
        self.voters: list[Report] = []
        """Whose votes count, the first that has one for an address."""
        self.contact: Contact = "unknown"
        self.voice: Contact = "unknown"
        """The speaker's own contact. A replica that has read nothing is heard, and cannot speak."""
        self.stale = False
        self.hearing = Hearing(self.contact, stale=False, orphaned=False)

    @property
    def heard_at(self) -> float:
        return max((report.heard_at for report in self.reports.values()), default=-math.inf)

    @property
    def known(self) -> bool:
        """A name that its word lacks does not exist there."""
        speaker = self.speaker
        return speaker is not None and speaker.source != "saved" and not speaker.head.partial

    def refresh(self, now: float, answering: frozenset[str]) -> set[str]:
        """Choose again who speaks and votes. Returns the keys whose entries that changes."""
        spoke, voters = (self.speaker, self.understudy), self.voters
        self.speaker = speaker_among(self.reports.values())
        self.understudy = understudy_among(self.reports.values(), self.speaker)
        speaking = self.speaker, self.understudy
        self.reports = {
            boot: report
            for boot, report in self.reports.items()
            if report in speaking or (report.source != "saved" and report.silence(now) < RETIRED)
        }
        silence = min((report.silence(now) for report in self.reports.values()), default=None)
        self.contact = _contact(silence)
        self.voice = _contact(self.speaker.silence(now) if self.speaker else None)
        self.stale = self.speaker is not None and (
            self.speaker.head.stale_for is not None or self.voice != "heard"
        )
        self.hearing = Hearing(self.contact, self.stale, self.voice == "lost", answering)
        self.voters = sorted(
            (
                r
                for r in self.reports.values()
                if self.contact != "lost"
                and r.silence(now) < RETIRED
                # Votes that were dropped with their cluster do not come back with a successor.
                and (r in voters or r.silence(now) < LOST)
            ),
            key=lambda report: (report.silence(now) >= SILENT, report.origin.boot),
        )

        changed: set[str] = set()
        if speaking != spoke:
            parts = [report.entries for report in speaking if report is not None]
            old, new = self.word, parts[0] if len(parts) == 1 else ChainMap(*parts)
            changed.update(key for key in {*old, *new} if old.get(key) != new.get(key))
            self.word = new
        if voters != self.voters:
            for report in {*voters, *self.voters}:
                changed.update(key for key in report.entries if key.startswith("votes/"))
        return changed


def _contact(silence: float | None) -> Contact:
    if silence is None:
        return "unknown"
    return "heard" if silence < SILENT else "silent" if silence < LOST else "lost"
