"""Fills the gaps in this cluster's claims with what was last known, and publishes the result.

A blank status, a name that cannot be looked up and a file that cannot be read are missing
evidence, not signs of failure. The cluster itself fills them in, so that every nameserver gives
the same answer, whatever it has seen before.
"""

import math
from typing import NamedTuple

from msgspec.structs import replace

from gslbdns.engine.clock import Clock
from gslbdns.engine.stored import REMEMBERED, Entries, Stored
from gslbdns.fleet.report import Report
from gslbdns.fleet.state import Fleet
from gslbdns.model.entries import Claim, Site
from gslbdns.model.keys import EntryKey
from gslbdns.model.report import Entry

BLANK_KEEPS = 300.0
"""How long a site keeps its addresses while its ingress's status has none."""
MOVED_KEEPS = 45.0
"""And while the load balancer that it has moved to has a name with no address."""


class _Last(NamedTuple):
    claim: Claim
    site: Site
    age: float
    """Seconds since it was last known to be true."""
    deadline: float | None
    """`site.kept_until`, on this replica's monotonic clock."""
    is_own: bool
    """This replica reported it."""


class LastKnown:
    def __init__(self, fleet: Fleet, clock: Clock, stored: Stored) -> None:
        self._fleet = fleet
        self._clock = clock
        self._stored = stored
        self._claims: dict[EntryKey, Claim] = {}
        """Those with a gap, as the objects give them."""
        self._due: set[EntryKey] = set()
        self._partial = False
        self._deadlines: dict[EntryKey, float] = {}
        """When kept addresses are given up. Monotonic, so that no clock's error moves it."""
        self._next_expiry = math.inf

    def takes(self, key: EntryKey, entry: Entry | None) -> bool:
        """Whether this is a claim with a gap, which `step` will publish."""
        if isinstance(entry, Claim) and entry.site and _has_gap(entry.site):
            self._claims[key] = entry
            self._due.add(key)
            return True
        self._claims.pop(key, None)
        self._deadlines.pop(key, None)
        self._due.discard(key)
        return False

    def needs_history(self, *, partial: bool) -> bool:
        """Whether what an earlier replica reported could fill any gap."""
        sites = (claim.site for claim in self._claims.values() if claim.site)
        return any(_lacks_address(site) or partial for site in sites)

    def step(self, *, partial: bool) -> None:
        """`partial`: some objects are unread, so an absent one may exist."""
        if partial != self._partial or self._fleet.now >= self._next_expiry:
            self._partial, self._next_expiry = partial, math.inf
            self._due.update(self._claims)
        if not self._due:
            return
        starting = not self._fleet.own.head.synced and self.needs_history(partial=partial)
        stored = self._stored.own() if starting else Entries({}, 0)
        for key in sorted(self._due, key=str):
            self._fleet.publish(key, self._filled(self._claims[key], self._last(key, stored)))
        self._due.clear()

    def _last(self, key: EntryKey, stored: Entries) -> _Last | None:
        fleet = self._fleet
        if isinstance(claim := fleet.own_entry(key), Claim):
            deadline = self._deadlines.get(key)
            return _Last(claim, claim.site, 0, deadline, is_own=True) if claim.site else None
        members = [r for r in fleet.clusters[fleet.tag].members if r.origin.boot != REMEMBERED]
        for report in (*sorted(members, key=lambda report: report.fresh_at, reverse=True), None):
            entries, age = (report.entries, fleet.now - report.fresh_at) if report else stored
            claim = None if report is fleet.own else entries.get(key)
            if isinstance(claim, Claim) and claim.site:
                deadline = self._monotonic(claim.site.kept_until, report)
                return _Last(claim, claim.site, age, deadline, is_own=False)
        return None

    def _monotonic(self, time: float | None, author: Report | None) -> float | None:
        """Of a Unix time in a report. In stored entries, it is taken to be by our own clock."""
        if time is None:
            return None
        if author is None or author.head.clock is None:
            return time - self._fleet.wall + self._fleet.now
        return time - author.head.clock + author.head_at

    def _filled(self, claim: Claim, last: _Last | None) -> Claim:
        site = claim.site
        assert site is not None
        # Once this replica has read a site's objects, their absence is a deletion that it has seen.
        was_read = last is not None and last.is_own and last.site.unread_since is None
        if site.incomplete and self._partial and not was_read:
            if last is None:
                site = replace(site, unread_since=self._clock.now)
            else:
                site = _with_last_readiness(site, last, self._clock.now)
                claim = replace(
                    claim, liveness_probe=claim.liveness_probe or last.claim.liveness_probe
                )
        self._deadlines.pop(claim.key, None)
        if last is not None and _lacks_address(site):
            site = self._with_last_addresses(claim.key, site, last)
        return replace(claim, site=site)

    def _with_last_addresses(self, key: EntryKey, site: Site, last: _Last) -> Site:
        fleet, deadline = self._fleet, last.deadline
        if not last.site.addresses and deadline is None:
            return site
        if site.blank or site.hostnames != last.site.hostnames:
            limit = fleet.now - last.age + (BLANK_KEEPS if site.blank else MOVED_KEEPS)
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


def _has_gap(site: Site) -> bool:
    return site.incomplete or _lacks_address(site)


def _lacks_address(site: Site) -> bool:
    return not site.addresses and (site.blank or site.unresolved)


def _with_last_readiness(site: Site, last: _Last, wall: float) -> Site:
    """With the last addresses too, where the ingress itself is unread."""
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
