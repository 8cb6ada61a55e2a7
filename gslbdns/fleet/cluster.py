"""One cluster as its replicas' reports show it."""

import math
from collections import ChainMap
from collections.abc import Iterable, Mapping

from gslbdns.fleet.report import Report
from gslbdns.model.evidence import Currency
from gslbdns.model.keys import EntryKey, LivenessKey, VotesKey
from gslbdns.model.report import Contact, Entry

VOTE_KEYS = (VotesKey, LivenessKey)
"""Entries that count from every voting replica, not only from the one that speaks."""
STARTED_TOGETHER = 0.25
"""Start times are only estimates, so replicas that began within this of each other tie."""


def active_report_among(reports: Iterable[Report]) -> Report | None:
    """The report that counts. Every nameserver that holds the same ones picks the same."""
    synced = [report for report in reports if report.head.synced]
    if len(synced) < 2:
        return next(iter(synced), None)
    synced = [report for report in synced if report.source != "saved"] or synced
    freshest = max(report.fresh_at for report in synced)
    fresh = [r for r in synced if r.fresh_at >= freshest - r.timing.equally_fresh]
    fewest = min(map(_shortcomings, fresh))
    return _longest_running([report for report in fresh if _shortcomings(report) == fewest])


def last_full_report_among(
    reports: Iterable[Report], active_report: Report | None
) -> Report | None:
    """The last whole report, which supplies what a partial speaker could not read."""
    if active_report is None or not active_report.head.partial:
        return None
    return active_report_among(report for report in reports if not report.head.partial)


class Cluster:
    def __init__(self) -> None:
        self.reports: dict[str, Report] = {}
        """By boot id."""
        self.installation = ""
        """The identity of the one that speaks under this tag, or last did."""
        self.members: list[Report] = []
        """The reports of the installation that speaks under this tag."""
        self.rivals: list[Report] = []
        """The reports of any other installation that uses the tag. Nothing in them counts."""
        self.active_report: Report | None = None
        self.last_full_report: Report | None = None
        self.entries: Mapping[EntryKey, Entry] = {}
        self.voters: list[Report] = []
        """Whose votes count, the first that has one for an address."""
        self._old_voters: list[Report] = []
        """Those of version 0.1, or so far only relayed by it. Their liveness votes do not count."""
        self.contact: Contact = "unknown"
        self.voice: Contact = "unknown"
        """The speaker's own contact. A replica that has read nothing is heard, and cannot speak."""
        self.currency: Currency = "current"

    @property
    def heard_at(self) -> float:
        return max((report.heard_at for report in self.members), default=-math.inf)

    @property
    def known(self) -> bool:
        """True when the report is live and complete, so a host that it lacks is absent there."""
        report = self.active_report
        return report is not None and report.source != "saved" and not report.head.partial

    @property
    def stale(self) -> bool:
        return self.currency != "current"

    def source_of(self, key: EntryKey) -> Report | None:
        """The report that supplies an entry of `word`."""
        if self.active_report is not None and key in self.active_report.entries:
            return self.active_report
        return self.last_full_report

    def refresh(self, now: float, incumbent: str) -> set[EntryKey]:
        """Choose again who speaks and votes. Returns the keys whose entries that changes."""
        spoke, voters = (self.active_report, self.last_full_report), self.voters
        members, rivals = self._split(now, incumbent)
        self.active_report = active_report_among(members)
        self.last_full_report = last_full_report_among(members, self.active_report)
        speaking = self.active_report, self.last_full_report
        self.members = [r for r in members if r in speaking or not r.is_retired(now)]
        self.rivals = [report for report in rivals if not report.is_retired(now)]
        self.reports = {report.origin.boot: report for report in (*self.members, *self.rivals)}

        contacts = {report: report.contact(now) for report in self.members}
        self.contact = min(contacts.values(), key=_CONTACTS.index, default="unknown")
        self.voice = contacts[self.active_report] if self.active_report else "unknown"
        self.currency = self._currency(contacts)
        self.voters = [
            report
            for report, contact in contacts.items()
            if self.contact != "lost"
            and not report.is_retired(now)
            # Votes that were dropped with their cluster do not come back with a successor.
            and (report in voters or contact != "lost")
        ]
        # Of those that have gone silent, the last to do so has the latest results.
        self.voters.sort(
            key=lambda r: (-math.inf if contacts[r] == "heard" else -r.heard_at, r.origin.boot)
        )

        changed: set[EntryKey] = set()
        if speaking != spoke:
            parts = [report.entries for report in speaking if report is not None]
            old, new = self.entries, parts[0] if len(parts) == 1 else ChainMap(*parts)
            changed.update(key for key in {*old, *new} if old.get(key) != new.get(key))
            # An entry may pass, unchanged, from read to unread.
            if spoke[1] or self.last_full_report:
                changed.update(new)
            self.entries = new
        old_voters = [report for report in self.voters if report.head.uptime is None]
        if (voters, self._old_voters) != (self.voters, old_voters):
            self._old_voters = old_voters
            for report in {*voters, *self.voters}:
                changed.update(key for key in report.entries if isinstance(key, VOTE_KEYS))
        return changed

    def _split(self, now: float, incumbent: str) -> tuple[list[Report], list[Report]]:
        """The incumbent speaks while any of its replicas is heard, else the longest running."""
        reports = list(self.reports.values())
        if len(reports) == 1:
            self.installation = reports[0].head.installation
            return reports, []
        able = {report.head.installation for report in reports if report.head.synced} - {""}
        present = [r for r in reports if r.head.installation in able and r.contact(now) != "lost"]
        if any(report.head.installation == incumbent for report in present):
            self.installation = incumbent
        elif present:
            self.installation = _longest_running(present).head.installation
        elif self.installation not in able:
            self.installation = incumbent if incumbent in able else min(able, default="")
        # A rebuilt cluster's replica is no rival while it reads its objects and nobody else speaks.
        contested = bool(present)
        members = [
            report
            for report in reports
            if report.head.installation in ("", self.installation)
            or not (contested or report.head.synced)
        ]
        return members, [report for report in reports if report not in members]

    def _currency(self, contacts: Mapping[Report, Contact]) -> Currency:
        active_report = self.active_report
        if active_report is None:
            return "current"
        if self.contact == "lost":
            return "lost"
        if self.voice != "lost":
            return "lastKnown" if self.voice != "heard" or active_report.is_stale else "current"
        # The cluster was never lost if replicas have followed each other in time ever since.
        followed = active_report.source == "live" and any(
            contact != "lost"
            and report.head.uptime is not None
            and report.unbroken_since - active_report.heard_at < active_report.timing.lost
            for report, contact in contacts.items()
        )
        return "lastKnown" if followed else "interrupted"


_CONTACTS: tuple[Contact, ...] = ("heard", "silent", "lost")


def _shortcomings(report: Report) -> tuple[bool, bool, bool]:
    return report.head.leaving, report.is_stale, report.head.partial


def _longest_running(reports: list[Report]) -> Report:
    first = min(report.started_at for report in reports)
    oldest = (report for report in reports if report.started_at <= first + STARTED_TOGETHER)
    return min(oldest, key=lambda report: report.origin.boot)
