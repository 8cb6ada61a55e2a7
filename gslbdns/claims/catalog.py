"""One cluster's objects, as the entries of its report and a view of each Gslb.

Work is done in three stages, each only for what a change touches: an object is indexed as it
arrives; a Gslb is followed to its ingress (drafts.py); a name is given to a bidder (names.py).
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from gslbdns.claims import notices
from gslbdns.claims.drafts import Draft, draft
from gslbdns.claims.drains import DrainOrder
from gslbdns.claims.endpoints import API_SERVICE, slices_of, summarize_slice
from gslbdns.claims.glue import GlueSource
from gslbdns.claims.gslbs import Gslb
from gslbdns.claims.host_policies import HostPolicy, Permissions
from gslbdns.claims.ingresses.ingress import Ingress
from gslbdns.claims.ingresses.service import ServiceSummary, summarize_service
from gslbdns.claims.inventory import Agenda, Inventory, TrackingReader
from gslbdns.claims.names import Names
from gslbdns.claims.quota import ROOM, Quota
from gslbdns.claims.readers import READERS
from gslbdns.claims.reading import Resource
from gslbdns.claims.records import RecordSets
from gslbdns.claims.sites import Hostnames, Sites, usable_addresses
from gslbdns.claims.zone_scope import zone_scope_of
from gslbdns.config.schema import Config, NameserverConfig
from gslbdns.kube.kinds import DRAIN, ENDPOINT_SLICE, GSLB, SERVICE
from gslbdns.kube.objects.parsing import ParsedChange, faults_of, parse_changes
from gslbdns.model.entries import Drain, Lift
from gslbdns.model.fault import Fault
from gslbdns.model.gslb import GslbView
from gslbdns.model.keys import DrainKey, EntryKey
from gslbdns.model.objects import Change, Key
from gslbdns.model.report import Entry


class CatalogUpdate(NamedTuple):
    entries: dict[EntryKey, Entry | None]
    """Those that changed. None withdraws one."""
    gslbs: frozenset[Key]
    """The Gslbs and opted-in Ingresses whose view may have changed, other than in its counts of
    endpoints."""
    busy: bool
    """The limit was reached with work left."""


_NO_GSLBS = frozenset[Key]()
_API_TOPICS = (API_SERVICE, ("slices", API_SERVICE.namespace, API_SERVICE.name))
_SUMMARIES = {SERVICE.group_kind: summarize_service, ENDPOINT_SLICE.group_kind: summarize_slice}
"""For the kinds whose parsed value is shared, and holds more than the catalog keeps."""


class Catalog:
    def __init__(self, config: Config | None) -> None:
        """With no config, every name counts as lying in a zone."""
        self._zone_scope = zone_scope_of(config)
        self._nameserver = config.nameserver if config else NameserverConfig()
        self._inventory = Inventory()
        self._hostnames = Hostnames()
        self._sites = Sites(self._inventory, self._hostnames)
        self._names = Names(self._inventory, self._sites, self._zone_scope)
        self._owners: Agenda[Key] = Agenda()
        self._drafts: dict[Key, Draft] = {}
        self._quota = Quota()
        self._faults: dict[Key, tuple[Fault, ...]] = {}
        self._policies: dict[Key, HostPolicy] = {}
        self._rules_changed = False
        self._drains: dict[Key, Drain | Lift] = {}
        self._changed_drains: set[Key] = set()
        self._unreadable_drains: set[Key] = set()
        self._glue = GlueSource(self._hostnames)
        self._api_addresses: frozenset[str] | None = None

    def configure(self, config: Config) -> None:
        self._nameserver = config.nameserver
        self._glue.due = True
        if (zone_scope := zone_scope_of(config)) != self._zone_scope:
            self._zone_scope = zone_scope
            self._rules_changed = True
            self._changed_drains.update(self._drains)
            resources = self._inventory.resources.items()
            self._owners.add(key for key, resource in resources if _makes_offers(resource))

    def accept(self, changes: Iterable[ParsedChange]) -> None:
        for change in changes:
            if change.key[:2] in READERS:
                self._accept(change)

    def observe(self, changes: Iterable[Change]) -> None:
        """For a caller that has no other use for the parsed objects."""
        self.accept(parse_changes(changes, READERS))

    def resolved(self, hostname: str, addresses: tuple[str, ...]) -> None:
        topics = self._hostnames.answer(hostname, addresses)
        self._names.agenda.touch(topics)
        self._glue.touch(topics)

    def flush(self, limit: int | None = None) -> CatalogUpdate:
        """Work through what has changed: at most `limit` Gslbs and names."""
        entries = self._flush_drains()
        if self._glue.due:
            entries |= self._glue.update(
                self._nameserver, self._zone_scope, TrackingReader(self._inventory)
            )
        if self._rules_changed:
            self._rules_changed = False
            self._names.govern(self._zone_scope, Permissions(self._policies.values()))
        if not (self._owners.due or self._names.agenda.due):
            return CatalogUpdate(entries, _NO_GSLBS, False)
        gslbs, done = set[Key](), 0
        while owners := list(islice(self._owners.due, None if limit is None else limit - done)):
            for key in owners:
                self._redraft(key)
            gslbs.update(owners)
            done += len(owners)
        # Names wait for every draft: a host that moves between two Gslbs is never withdrawn.
        due = self._names.agenda.due
        while due and done != limit:
            for name in list(islice(due, None if limit is None else limit - done)):
                changed, concerned = self._names.settle(name)
                entries |= changed
                gslbs.update(concerned)
                done += 1
        self._sites.forget()
        return CatalogUpdate(entries, frozenset(gslbs), bool(self._owners.due or due))

    def view(self, key: Key) -> GslbView | None:
        if (found := self._drafts.get(key)) is None:
            return None
        standings = [self._names.standing(offer) for offer in found.offers]
        hosts = tuple(each.view for each in standings)
        told = [
            *map(notices.invalid_spec, self._faults.get(key, ())),
            *found.notices,
            *(notice for each in standings for notice in each.notices),
        ]
        addresses = sorted({address for host in hosts for address in host.site.addresses})
        return GslbView(
            key,
            found.generation,
            hosts,
            tuple(addresses),
            tuple(dict.fromkeys(told)),
            found.superseded_by,
            targets_only=any(not offer.gslb.exposure.is_local for offer in found.offers),
        )

    def views(self) -> Iterator[GslbView]:
        return filter(None, map(self.view, sorted(self._drafts)))

    def faults(self) -> Sequence[Fault]:
        """Wrong settings. What the cluster merely lacks is in the views' notices."""
        return [
            *(each for faults in self._faults.values() for each in faults),
            *self._names.faults(),
        ]

    @property
    def hostnames(self) -> frozenset[str]:
        """The load balancers' names to look up, as of the last flush."""
        return self._hostnames.wanted()

    @property
    def unreadable_drains(self) -> list[DrainKey]:
        """The keys that their entries would have."""
        cluster = self._zone_scope.cluster
        return [DrainKey(cluster, key.namespace, key.name) for key in self._unreadable_drains]

    @property
    def api_addresses(self) -> frozenset[str]:
        """Where this cluster's Kubernetes API is reached."""
        if self._api_addresses is None:
            reader = TrackingReader(self._inventory)
            service = reader.get(API_SERVICE, ServiceSummary)
            behind = [each for found in slices_of(reader, API_SERVICE) for each in found.addresses]
            own = service.cluster_addresses if service else ()
            self._api_addresses = frozenset(usable_addresses([*own, *behind]))
        return self._api_addresses

    def _accept(self, change: ParsedChange) -> None:
        key = change.key
        old = self._inventory.resources.get(key)
        new, faults = _kept(change, old)
        if self._faults.pop(key, ()) != faults and (key in self._drafts or key.kind == GSLB.name):
            self._owners.add([key])
        if faults:
            self._faults[key] = faults
        self._unreadable_drains.discard(key)
        if faults and key.kind == DRAIN.name:
            self._unreadable_drains.add(key)
        if new == old:
            return
        topics = self._inventory.put(key, new)
        self._sites.forget()
        self._owners.touch(topics)
        self._names.agenda.touch(topics)
        self._glue.touch(topics)
        if not topics.isdisjoint(_API_TOPICS):
            self._api_addresses = None
        for resource in (old, new):
            if _makes_offers(resource):
                self._owners.add([key])
            elif isinstance(resource, RecordSets):
                self._names.agenda.add(resource.by_name)
            elif isinstance(resource, DrainOrder):
                self._changed_drains.add(key)
            elif isinstance(resource, HostPolicy):
                self._rules_changed = True
        self._policies.pop(key, None)
        if isinstance(new, HostPolicy):
            self._policies[key] = new

    def _redraft(self, key: Key) -> None:
        reader = TrackingReader(self._inventory)
        old = self._drafts.pop(key, None)
        new = draft(key, reader, self._zone_scope, self._quota.room(key), old)
        if new is None and key.kind == GSLB.name and key in self._faults:
            new = Draft()  # unreadable, but its owner must be told
        if new is not None:
            self._drafts[key] = new
        if self._quota.record(key, new.size if new else 0):
            self._owners.touch([ROOM])
        self._owners.done(key, reader.topics if _makes_offers(reader.get(key, Resource)) else ())
        self._names.exchange(old.offers if old else (), new.offers if new else ())
        self._hostnames.exchange(old.hostnames if old else (), new.hostnames if new else ())

    def _flush_drains(self) -> dict[EntryKey, Entry | None]:
        entries: dict[EntryKey, Entry | None] = {}
        while self._changed_drains:
            key = self._changed_drains.pop()
            order = TrackingReader(self._inventory).get(key, DrainOrder)
            old, new = self._drains.pop(key, None), order and order.entry(key, self._zone_scope)
            if old and old != new:
                entries[old.key] = None
            if new:
                self._drains[key] = new
                entries |= {new.key: new} if new != old else {}
        return entries


def _kept(change: ParsedChange, last: Resource | None) -> tuple[Resource | None, tuple[Fault, ...]]:
    """A malformed object leaves its last version in use."""
    try:
        summarize = _SUMMARIES.get(change.key[:2])
        new = summarize(change) if summarize else change.get(Resource)
        return (new.replacing(last), new.faults) if new else (None, ())
    except Exception as error:
        return last, faults_of(error, change.place)


def _makes_offers(resource: Resource | None) -> bool:
    return isinstance(resource, Gslb) or (
        isinstance(resource, Ingress) and resource.opt_in is not None
    )
