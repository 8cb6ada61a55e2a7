"""Every name that something bids for, and the entries that come of it."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from gslbdns.claims import notices, ownership
from gslbdns.claims.drafts import Offer
from gslbdns.claims.host_policies import Permissions
from gslbdns.claims.inventory import Agenda, Inventory, TrackingReader
from gslbdns.claims.ownership import Contest, Ruling
from gslbdns.claims.records import RecordSets
from gslbdns.claims.sites import Sites
from gslbdns.claims.zone_scope import ZoneScope
from gslbdns.model.entries import Claim, Site, StaticRecords
from gslbdns.model.fault import Fault, Notice
from gslbdns.model.gslb import HostView
from gslbdns.model.keys import EntryKey
from gslbdns.model.objects import Key
from gslbdns.model.report import Entry
from gslbdns.model.value import Value


class Standing(Value, frozen=True):
    """How one offer fares."""

    view: HostView
    notices: tuple[Notice, ...]

    def shows_as(self, other: "Standing | None") -> bool:
        """Whether a Gslb's status, which has no counts of endpoints, is the same for both."""
        return other is not None and self.without_counts() == other.without_counts()

    def without_counts(self) -> tuple[object, ...]:
        site = self.view.site
        services = [(each.namespace, each.name, each.found) for each in site.backends]
        return replace(site, endpoints=0, backends=()), services, self.view.claimed, self.notices


class _Outcome(Value, frozen=True):
    standings: dict[Key, Standing]
    claim: Claim | None
    ruling: Ruling


class Names:
    def __init__(self, inventory: Inventory, sites: Sites, zone_scope: ZoneScope) -> None:
        self.agenda: Agenda[str] = Agenda()
        self._inventory = inventory
        self._sites = sites
        self._zone_scope = zone_scope
        self._permissions = Permissions()
        self._offers: dict[str, dict[Key, Offer]] = {}
        self._outcomes: dict[str, _Outcome] = {}
        self._faults: dict[str, tuple[Fault, ...]] = {}
        self._served = 0
        self._crowded_out: dict[str, None] = {}

    def govern(self, zone_scope: ZoneScope, permissions: Permissions) -> None:
        self._zone_scope, self._permissions = zone_scope, permissions
        self.agenda.add(self._outcomes)

    def exchange(self, old: Iterable[Offer], new: Iterable[Offer]) -> None:
        """Replace one owner's offers."""
        before = {offer.binding.host: offer for offer in old}
        for offer in new:
            host = offer.binding.host
            self._offers.setdefault(host, {})[offer.owner] = offer
            if before.pop(host, None) != offer:
                self.agenda.add([host])
        for host, offer in before.items():
            del self._offers[host][offer.owner]
            if not self._offers[host]:
                del self._offers[host]
        self.agenda.add(before)

    def settle(self, name: str) -> tuple[dict[EntryKey, Entry | None], list[Key]]:
        """Decide a name that is due. Returns its changed entries, and the owners concerned."""
        reader = TrackingReader(self._inventory)
        old = self._outcomes.get(name) or _Outcome({}, None, Ruling())
        new, is_wanted = self._judge(name, reader)
        self.agenda.done(name, reader.topics)
        self._keep(name, old, new, is_wanted)
        entries: dict[EntryKey, Entry | None] = {}
        if claim := new.claim or old.claim:
            entries |= {claim.key: new.claim} if new.claim != old.claim else {}
        records, namespaces = new.ruling.records, new.ruling.record_namespaces
        if (records, namespaces) != (old.ruling.records, old.ruling.record_namespaces):
            entry = StaticRecords(name, records, namespaces)
            entries[entry.key] = entry if records else None
        shown = old.standings
        return entries, [
            key for key, each in new.standings.items() if not each.shows_as(shown.get(key))
        ]

    def standing(self, offer: Offer) -> Standing:
        name = offer.binding.host
        if name in self.agenda.due:
            return self._judge(name, TrackingReader(self._inventory))[0].standings[offer.owner]
        return self._outcomes[name].standings[offer.owner]

    def faults(self) -> list[Fault]:
        return [fault for faults in self._faults.values() for fault in faults]

    def _keep(self, name: str, old: _Outcome, new: _Outcome, is_wanted: bool) -> None:
        for kept in (self._outcomes, self._faults, self._crowded_out):
            kept.pop(name, None)
        if is_wanted:
            self._outcomes[name] = new
        if new.ruling.faults:
            self._faults[name] = new.ruling.faults
        if is_wanted and new.ruling.crowded_out:
            self._crowded_out[name] = None
        self._served += bool(new.ruling.holders) - bool(old.ruling.holders)
        if self._crowded_out and self._served < ownership.MAX_NAMES:
            self.agenda.add(self._crowded_out)
            self._crowded_out.clear()

    def _judge(self, name: str, reader: TrackingReader) -> tuple[_Outcome, bool]:
        """The outcome, and whether anything still wants the name."""
        offers = self._offers.get(name, {})
        # A changed DNSEndpoint makes its names due itself, so they need not wait on it.
        sets = TrackingReader(self._inventory).find(("records", name), RecordSets)
        holders = self._outcomes[name].ruling.holders if name in self._outcomes else ()
        has_room = bool(holders) or self._served < ownership.MAX_NAMES
        policies = self._permissions.governing(name)
        ruling = Contest(name, self._zone_scope, policies, holders, has_room).rule(
            offers.values(), sets
        )
        refusals = dict(ruling.refusals)
        standings, claim = {}, None
        for owner, offer in offers.items():
            site = self._sites.site(offer, self._zone_scope.cluster, reader)
            if owner == ruling.winner:
                claim = self._claim(offer, site)
                found = (*self._sites.shortcomings(offer, site), *_omitted(offer, claim))
            else:
                found = (refusals[owner],)
            standings[owner] = Standing(HostView(name, site, owner == ruling.winner), found)
        return _Outcome(standings, claim, ruling), bool(offers or sets)

    def _claim(self, offer: Offer, site: Site) -> Claim:
        host, gslb = offer.binding.host, offer.gslb
        policy, targets = gslb.policy, gslb.exposure.targets
        cname = policy.fallback_cname
        if cname and (cname == host or self._zone_scope.is_apex(host)):
            action = "FailOpen" if policy.all_down == "Fallback" else policy.all_down
            policy = replace(policy, all_down=action, fallback_cname="")
        if gslb.exposure.is_local:
            targets = tuple(target for target in targets if target.name != site.name)
        return Claim(
            host=host,
            owner=offer.owner,
            site=site if gslb.exposure.is_local else None,
            policy=policy,
            valid=gslb.valid,
            created=offer.created,
            targets=targets,
            liveness_probe=offer.binding.liveness_probe,
            probe_networks=self._permissions.probe_networks(host, offer.owner.namespace),
        )


def _omitted(offer: Offer, claim: Claim) -> Iterator[Notice]:
    """The settings that could not go into the claim."""
    if claim.policy is not offer.gslb.policy:
        yield notices.fallback_ignored(claim.host)
    for target in offer.gslb.exposure.targets:
        if target not in claim.targets:
            yield notices.target_ignored(target.name)
