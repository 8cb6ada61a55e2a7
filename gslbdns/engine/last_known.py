"""Fills the gaps in this cluster's claims with the last known values, and publishes the result.

A blank Ingress status, a name that does not resolve and an unreadable file are missing evidence,
not failures. The claim's own cluster fills them in, so that every nameserver gives the same
answer, whatever it has seen before.
"""

import math
from typing import NamedTuple

from msgspec.structs import replace

from gslbdns.engine.clock import FleetClock
from gslbdns.engine.persisted import FROM_CONFIG_MAP, EntriesAndAge, PersistedState
from gslbdns.fleet.state import Fleet
from gslbdns.model.entries import Claim, Site
from gslbdns.model.keys import EntryKey
from gslbdns.model.report import Entry

KEEP_WHILE_BLANK_SECONDS = 300.0
"""How long a site keeps its addresses while its ingress's status has none."""
KEEP_AFTER_MOVE_SECONDS = 45.0
"""How long a site keeps its addresses after moving to a load balancer that does not resolve."""


class _LastClaim(NamedTuple):
    claim: Claim
    site: Site
    age: float
    """Seconds since the claim was last known to be true."""
    deadline: float | None
    """`site.kept_until`, on this replica's monotonic clock."""
    is_own: bool
    """This replica reported the claim, not a sibling or an earlier replica."""


class LastKnown:
    def __init__(self, fleet: Fleet, clock: FleetClock, persisted: PersistedState) -> None:
        self._fleet = fleet
        self._clock = clock
        self._persisted = persisted
        self._with_gaps: dict[EntryKey, Claim] = {}
        self._due: set[EntryKey] = set()
        self._partial = False
        self._deadlines: dict[EntryKey, float] = {}
        """When kept addresses expire. Monotonic, so that a wrong wall clock cannot move it."""
        self._next_expiry = math.inf

    def intercept(self, key: EntryKey, entry: Entry | None) -> bool:
        """Returns true for a claim with a gap, which `step` publishes in place of the caller."""
        if isinstance(entry, Claim) and (s := entry.site) and (s.incomplete or _lacks_address(s)):
            self._with_gaps[key] = entry
            self._due.add(key)
            return True
        self._with_gaps.pop(key, None)
        self._deadlines.pop(key, None)
        self._due.discard(key)
        return False

    def needs_history(self) -> bool:
        """Whether an earlier replica's report could fill any gap."""
        sites = (claim.site for claim in self._with_gaps.values() if claim.site)
        return any(_lacks_address(site) or self._fleet.source.partial for site in sites)

    def step(self) -> None:
        partial = self._fleet.source.partial
        if partial != self._partial or self._fleet.now >= self._next_expiry:
            self._partial, self._next_expiry = partial, math.inf
            self._due.update(self._with_gaps)
        if not self._due:
            return
        starting = not self._fleet.own.head.synced and self.needs_history()
        persisted = self._persisted.own_entries() if starting else ({}, 0.0)
        for key in sorted(self._due, key=str):
            last = self._last(key, persisted)
            self._fleet.publish(key, self._filled(self._with_gaps[key], last))
        self._due.clear()

    def _last(self, key: EntryKey, persisted: EntriesAndAge) -> _LastClaim | None:
        """Looks in this replica's report, then its siblings' by freshness, then persisted state."""
        fleet = self._fleet
        if isinstance(claim := fleet.own_entry(key), Claim):
            deadline = self._deadlines.get(key)
            return _LastClaim(claim, claim.site, 0, deadline, is_own=True) if claim.site else None
        members = [r for r in fleet.clusters[fleet.tag].members if r.origin.boot != FROM_CONFIG_MAP]
        for report in (*sorted(members, key=lambda report: report.fresh_at, reverse=True), None):
            entries, age = (report.entries, fleet.now - report.fresh_at) if report else persisted
            claim = None if report is fleet.own else entries.get(key)
            if isinstance(claim, Claim) and (site := claim.site):
                # `kept_until` is by its author's clock. Where that is unknown, ours is assumed.
                wall, at = fleet.wall, fleet.now
                if report and report.head.clock is not None:
                    wall, at = report.head.clock, report.head_at
                deadline = None if site.kept_until is None else site.kept_until - wall + at
                return _LastClaim(claim, site, age, deadline, is_own=False)
        return None

    def _filled(self, claim: Claim, last: _LastClaim | None) -> Claim:
        site = claim.site
        assert site is not None
        # In a partial source, an absent object may only be unread, unless it was read before.
        was_read = last is not None and last.is_own and last.site.unread_since is None
        if site.incomplete and self._partial and not was_read:
            if last is None:
                site = replace(site, unread_since=self._clock.now)
            else:
                site = _with_last_readiness(site, last, self._clock.now)
                probe = claim.liveness_probe or last.claim.liveness_probe
                claim = replace(claim, liveness_probe=probe)
        self._deadlines.pop(claim.key, None)
        if last is not None and _lacks_address(site):
            site = self._with_last_addresses(claim.key, site, last)
        return replace(claim, site=site)

    def _with_last_addresses(self, key: EntryKey, site: Site, last: _LastClaim) -> Site:
        fleet, deadline = self._fleet, last.deadline
        if not last.site.addresses and deadline is None:
            return site
        if site.blank or site.hostnames != last.site.hostnames:
            keep = KEEP_WHILE_BLANK_SECONDS if site.blank else KEEP_AFTER_MOVE_SECONDS
            limit = fleet.now - last.age + keep
            deadline = limit if deadline is None else min(limit, deadline)
        if deadline is None:
            return replace(site, addresses=last.site.addresses)
        unchanged = last.is_own and deadline == last.deadline
        until = last.site.kept_until if unchanged else fleet.wall + deadline - fleet.now
        self._deadlines[key] = deadline
        if deadline <= fleet.now:
            return replace(site, unresolved=False, kept_until=until)
        self._next_expiry = min(self._next_expiry, deadline)
        return replace(site, addresses=last.site.addresses, kept_until=until)


def _lacks_address(site: Site) -> bool:
    return not site.addresses and (site.blank or site.unresolved)


def _with_last_readiness(site: Site, last: _LastClaim, wall: float) -> Site:
    """The last known site, with the current addresses if the ingress itself could be read."""
    known = replace(
        last.site,
        incomplete=last.site.readiness_unknown,
        unread_since=last.site.unread_since or wall - last.age,
    )
    if not (site.addresses or site.hostnames or site.blank):
        return known
    return replace(
        known,
        addresses=site.addresses,
        unresolved=site.unresolved,
        hostnames=site.hostnames,
        blank=site.blank,
        kept_until=None,
    )
