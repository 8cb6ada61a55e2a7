"""Combines the reports of one cluster's replicas into that cluster's entries and contact state.

The entries come from one report, the active one. If that is partial, because its replica could not
read some objects, the last full report supplies the entries that it lacks.
"""

import math
from collections import ChainMap
from collections.abc import Iterable, Mapping

from gslbdns.fleet.report import Report
from gslbdns.model.evidence import Freshness
from gslbdns.model.keys import EntryKey, LivenessKey, VotesKey
from gslbdns.model.report import Contact, Entry

VOTE_KEYS = (VotesKey, LivenessKey)
"""The entries that count in every voter's report, not only in the active one."""
STARTED_TOGETHER = 0.25
"""Start times are estimates, so replicas that started within this of each other tie."""
_BEST_FIRST: tuple[Contact, ...] = ("heard", "silent", "lost")


def active_report_among(reports: Iterable[Report]) -> Report | None:
    """Deterministic, so that every replica that holds the same reports picks the same one."""
    synced = [report for report in reports if report.head.synced]
    if len(synced) < 2:
        return next(iter(synced), None)
    synced = [report for report in synced if report.source != "restored"] or synced
    freshest = max(report.fresh_at for report in synced)
    fresh = [r for r in synced if r.fresh_at >= freshest - r.timing.equally_fresh]
    flaws = {r: (r.head.leaving, r.is_stale, r.head.partial) for r in fresh}
    fewest = min(flaws.values())
    return _longest_running([report for report in fresh if flaws[report] == fewest])


def last_full_report_among(reports: Iterable[Report], active: Report | None) -> Report | None:
    if active is None or not active.head.partial:
        return None
    return active_report_among(report for report in reports if not report.head.partial)


class Cluster:
    def __init__(self) -> None:
        self.reports: dict[str, Report] = {}
        """By boot id."""
        self.installation = ""
        """The identity of the installation that counts under this tag, or last counted."""
        self.members: list[Report] = []
        """That installation's reports."""
        self.clones: list[Report] = []
        """The reports of any other installation with this tag. They are ignored."""
        self.active_report: Report | None = None
        self.last_full_report: Report | None = None
        self.entries: Mapping[EntryKey, Entry] = {}
        self.voters: list[Report] = []
        """The reports whose votes count. For each address, the first with a vote wins."""
        self._legacy_voters: list[Report] = []
        """Voters of version 0.1, or only relayed by it. Their liveness votes do not count."""
        self.stand_ins: list[Report] = []
        """The voters that are not heard, while a sibling is."""
        self.contact: Contact = "unknown"
        self.active_contact: Contact = "unknown"
        """The active report's contact. `contact` may be better, thanks to an unsynced replica."""
        self.freshness: Freshness = "current"

    @property
    def heard_at(self) -> float:
        return max((report.heard_at for report in self.members), default=-math.inf)

    @property
    def is_complete(self) -> bool:
        """Whether the active report is live and complete, so a host that it lacks is absent."""
        report = self.active_report
        return report is not None and report.source != "restored" and not report.head.partial

    @property
    def stale(self) -> bool:
        return self.freshness != "current"

    def running(self, now: float) -> list[Report]:
        """The reports of the replicas that may be answering, clones included."""
        return [r for r in self.reports.values() if r.source == "live" and r.contact(now) != "lost"]

    def source_of(self, key: EntryKey) -> Report | None:
        if self.active_report is not None and key in self.active_report.entries:
            return self.active_report
        return self.last_full_report

    def may_be_clone(self, report: Report, now: float, incumbent: str) -> bool:
        """True for a known clone, and for a replica without an identity while the incumbent
        sees every Drain. Version 0.1 never has an identity, so it is taken for a sibling."""
        if report.head.installation or report.head.is_legacy:
            return report in self.clones
        identified = (r for r in self.members if incumbent and r.head.installation == incumbent)
        return any(r.is_current and r.contact(now) != "lost" for r in identified)

    def refresh(self, now: float, incumbent: str) -> set[EntryKey]:
        """Choose the active report and the voters again. Returns the keys that this affects."""
        were_in_use, voters = (self.active_report, self.last_full_report), self.voters
        members, clones = self._split(now, incumbent)
        self.active_report = active_report_among(members)
        self.last_full_report = last_full_report_among(members, self.active_report)
        in_use = self.active_report, self.last_full_report
        self.members = [r for r in members if r in in_use or not r.is_retired(now)]
        # While a clone counts, the incumbent's last report stays. Replicas would drop it at
        # different moments, and then disagree if the incumbent returned unsynced.
        last = active_report_among(
            r for r in clones if incumbent and r.head.installation == incumbent
        )
        self.clones = [r for r in clones if r is last or not r.is_retired(now)]
        self.reports = {report.origin.boot: report for report in (*self.members, *self.clones)}

        contacts = {report: report.contact(now) for report in self.members}
        self.contact = min(contacts.values(), key=_BEST_FIRST.index, default="unknown")
        self.active_contact = contacts[self.active_report] if self.active_report else "unknown"
        self.freshness = self._freshness(contacts)
        self.voters = [
            report
            for report, contact in contacts.items()
            if self.contact != "lost"
            and not report.is_retired(now)
            # Votes that were dropped when the cluster was lost do not return with a new replica.
            and (report in voters or contact != "lost")
        ]
        # Heard replicas come first, and then the one heard last, whose votes are the newest.
        self.voters.sort(
            key=lambda r: (-math.inf if contacts[r] == "heard" else -r.heard_at, r.origin.boot)
        )

        changed: set[EntryKey] = set()
        if in_use != were_in_use:
            parts = [report.entries for report in in_use if report is not None]
            old, new = self.entries, parts[0] if len(parts) == 1 else ChainMap(*parts)
            changed.update(key for key in {*old, *new} if old.get(key) != new.get(key))
            # An equal entry still changes meaning if it moves to or from the last full report.
            if were_in_use[1] or self.last_full_report:
                changed.update(new)
            self.entries = new
        legacy_voters = [report for report in self.voters if report.head.is_legacy]
        stand_ins = [r for r in self.voters if self.contact == "heard" and contacts[r] != "heard"]
        if (voters, self._legacy_voters, self.stand_ins) != (self.voters, legacy_voters, stand_ins):
            self._legacy_voters, self.stand_ins = legacy_voters, stand_ins
            for report in {*voters, *self.voters}:
                changed.update(key for key in report.entries if isinstance(key, VOTE_KEYS))
        for report, contact in contacts.items():
            if contact == "heard" and (report.replaced_votes or report.dead_ports):
                changed.update(key for key in report.entries if isinstance(key, VOTE_KEYS))
                report.replaced_votes.clear()
                report.dead_ports.clear()
        return changed

    def _split(self, now: float, incumbent: str) -> tuple[list[Report], list[Report]]:
        """Members and clones. The incumbent counts unless it is lost; then the longest running."""
        reports = list(self.reports.values())
        if len(reports) == 1:
            self.installation = reports[0].head.installation
            return reports, []
        synced = {report.head.installation for report in reports if report.head.synced} - {""}
        present = [r for r in reports if r.head.installation in synced and r.contact(now) != "lost"]
        if any(report.head.installation == incumbent for report in present):
            self.installation = incumbent
        elif present:
            self.installation = _longest_running(present).head.installation
        elif self.installation not in synced:
            self.installation = incumbent if incumbent in synced else min(synced, default="")
        # While every installation is lost, an unsynced replica may be a rebuilt cluster's.
        members = [
            report
            for report in reports
            if report.head.installation in ("", self.installation)
            or not (present or report.head.synced)
        ]
        return members, [report for report in reports if report not in members]

    def _freshness(self, contacts: Mapping[Report, Contact]) -> Freshness:
        active = self.active_report
        if active is None:
            return "current"
        if self.contact == "lost":
            return "lost"
        if self.active_contact != "lost":
            return "lastKnown" if self.active_contact != "heard" or active.is_stale else "current"
        # The active replica is lost. If unsynced ones took over in time, the cluster is not.
        taken_over = active.source == "live" and any(
            contact != "lost"
            and not report.head.is_legacy
            and report.unbroken_since - active.heard_at < active.timing.lost
            for report, contact in contacts.items()
        )
        return "lastKnown" if taken_over else "interrupted"


def _longest_running(reports: list[Report]) -> Report:
    first = min(report.started_at for report in reports)
    oldest = (report for report in reports if report.started_at <= first + STARTED_TOGETHER)
    return min(oldest, key=lambda report: report.origin.boot)
