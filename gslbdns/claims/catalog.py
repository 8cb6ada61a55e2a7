"""Turns one cluster's objects into the entries of its report and a view of each Gslb.

There are three stages, and each redoes only what a change affects: objects are indexed as they
arrive; each Gslb yields a candidate for each host (candidates.py); each name gets one owner
(names.py).
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from gslbdns.claims import notices
from gslbdns.claims.backends import api_addresses, slices_key, summarize_slice
from gslbdns.claims.candidates import GslbCandidates, find_candidates
from gslbdns.claims.drains import DrainObject
from gslbdns.claims.glue import GlueSource
from gslbdns.claims.gslbs import Gslb
from gslbdns.claims.host_policies import HostPolicies, HostPolicy
from gslbdns.claims.ingresses.ingress import IngressSummary
from gslbdns.claims.ingresses.service import API_SERVICE, summarize_service
from gslbdns.claims.names import NameReconciler
from gslbdns.claims.parsers import CATALOG_PARSERS
from gslbdns.claims.promotions import PromotionObject
from gslbdns.claims.quota import QUOTA_FREED, Quota
from gslbdns.claims.records import RecordSets
from gslbdns.claims.resources import Resource, Resources, TaskQueue, TrackingReader
from gslbdns.claims.sites import Hostnames, SiteBuilder
from gslbdns.claims.zone_scope import zone_scope_of
from gslbdns.config.schema import Config, NameserverConfig
from gslbdns.kube.kinds import DRAIN, ENDPOINT_SLICE, GSLB, SERVICE
from gslbdns.kube.objects.parsing import ParsedChange, faults_of, parse_changes
from gslbdns.model.entries import Drain, Lift
from gslbdns.model.exclusive import Promotion
from gslbdns.model.fault import Fault
from gslbdns.model.gslb import GslbView
from gslbdns.model.keys import DrainKey, EntryKey
from gslbdns.model.objects import Change, Key
from gslbdns.model.report import Entry


class CatalogUpdate(NamedTuple):
    entries: dict[EntryKey, Entry | None]
    """The entries that changed. None withdraws an entry."""
    gslbs: frozenset[Key]
    """The Gslbs and opted-in Ingresses whose view may have changed, endpoint counts aside."""
    busy: bool
    """The flush reached its limit with work left."""


_API_DEPENDENCIES = (API_SERVICE, slices_key(API_SERVICE.namespace, API_SERVICE.name))
_SUMMARIES = {SERVICE.group_kind: summarize_service, ENDPOINT_SLICE.group_kind: summarize_slice}
"""Other packages share these kinds' parsed values, which hold more than the catalog needs."""


class Catalog:
    def __init__(self, config: Config | None) -> None:
        """Without a config, every name counts as being in a served zone."""
        self._zone_scope = zone_scope_of(config)
        self._nameserver = config.nameserver if config else NameserverConfig()
        self._resources = Resources(lambda key, resource: resource.index_keys(key))
        self._hostnames = Hostnames()
        self._sites = SiteBuilder(self._resources, self._hostnames)
        self._names = NameReconciler(self._resources, self._sites, self._zone_scope)
        self._owners: TaskQueue[Key] = TaskQueue()
        self._candidates: dict[Key, GslbCandidates] = {}
        self._quota = Quota()
        self._faults: dict[Key, tuple[Fault, ...]] = {}
        self._rules_changed = False
        self._operations: dict[Key, Drain | Lift | Promotion] = {}
        """The entries of the Drains and Promotions."""
        self._changed_operations: set[Key] = set()
        self._glue = GlueSource(self._hostnames)
        self._api_addresses: frozenset[str] | None = None

    def configure(self, config: Config) -> None:
        self._nameserver = config.nameserver
        self._glue.due = True
        if (zone_scope := zone_scope_of(config)) != self._zone_scope:
            self._zone_scope = zone_scope
            self._rules_changed = True
            self._changed_operations.update(self._operations)
            self._owners.add(k for k, each in self._resources.objects.items() if _is_owner(each))

    def accept(self, changes: Iterable[ParsedChange]) -> None:
        for change in changes:
            if change.key.group_kind in CATALOG_PARSERS:
                self._accept(change)

    def observe(self, changes: Iterable[Change]) -> None:
        self.accept(parse_changes(changes, CATALOG_PARSERS))

    def resolved(self, hostname: str, addresses: tuple[str, ...]) -> None:
        if self._hostnames.set_addresses(hostname, addresses):
            changed = {("hostname", hostname)}
            self._names.queue.invalidate(changed)
            self._glue.invalidate(changed)

    def flush(self, limit: int | None = None) -> CatalogUpdate:
        entries = self._flush_operations()
        if self._glue.due:
            reader = TrackingReader(self._resources)
            entries |= self._glue.update(self._nameserver, self._zone_scope, reader)
        if self._rules_changed:
            self._rules_changed = False
            policies = (p for p in self._resources.objects.values() if isinstance(p, HostPolicy))
            self._names.configure(self._zone_scope, HostPolicies(policies))
        gslbs, done = set[Key](), 0
        while self._owners.due and done != limit:
            for key in list(islice(self._owners.due, limit and limit - done)):
                self._reconcile_owner(key)
                gslbs.add(key)
                done += 1
        # Names come after all owners, so a host that moves between Gslbs is never withdrawn.
        due = self._names.queue.due
        while due and done != limit:
            for name in list(islice(due, limit and limit - done)):
                changed, owners = self._names.reconcile(name)
                entries |= changed
                gslbs.update(owners)
                done += 1
        self._sites.clear_cache()
        return CatalogUpdate(entries, frozenset(gslbs), bool(self._owners.due or due))

    def view(self, key: Key) -> GslbView | None:
        if (found := self._candidates.get(key)) is None:
            return None
        statuses = [self._names.status(candidate) for candidate in found.hosts]
        hosts = tuple(each.view for each in statuses)
        invalid = map(notices.invalid_spec, self._faults.get(key, ()))
        all_notices = chain(invalid, found.notices, *(each.notices for each in statuses))
        return GslbView(
            key,
            found.generation,
            hosts,
            tuple(sorted({address for host in hosts for address in host.site.addresses})),
            tuple(dict.fromkeys(all_notices)),
            found.superseded_by,
            targets_only=any(not each.gslb.exposure.is_local for each in found.hosts),
        )

    def views(self) -> Iterator[GslbView]:
        return filter(None, map(self.view, sorted(self._candidates)))

    def views_of(self, host: str) -> Iterator[GslbView]:
        return filter(None, map(self.view, self._names.owners(host)))

    def faults(self) -> Sequence[Fault]:
        """Invalid settings. Missing objects and addresses are notices in the views instead."""
        return [*chain(*self._faults.values(), *self._names.faults.values())]

    @property
    def hostnames(self) -> frozenset[str]:
        """The load balancer hostnames to look up, as of the last flush."""
        return self._hostnames.wanted()

    @property
    def unreadable_drains(self) -> list[DrainKey]:
        cluster = self._zone_scope.cluster
        return [
            DrainKey(cluster, key.namespace, key.name)
            for key in self._faults
            if key.kind == DRAIN.name
        ]

    @property
    def api_addresses(self) -> frozenset[str]:
        if self._api_addresses is None:
            self._api_addresses = api_addresses(TrackingReader(self._resources))
        return self._api_addresses

    def _accept(self, change: ParsedChange) -> None:
        key, old = change.key, self._resources.get(change.key)
        try:
            summarize = _SUMMARIES.get(key.group_kind)
            new = summarize(change) if summarize else change.get(Resource)
            new, faults = (new.replacing(old), new.faults) if new else (None, ())
        except Exception as error:  # The last version of a malformed object stays in use.
            new, faults = old, faults_of(error, change.place)
        has_view = key in self._candidates or key.kind == GSLB.name
        if self._faults.pop(key, ()) != faults and has_view:
            self._owners.add([key])
        if faults:
            self._faults[key] = faults
        if (changed := self._resources.put(key, new)) is None:
            return
        changed.add(key)
        self._sites.clear_cache()
        self._owners.invalidate(changed)
        self._names.queue.invalidate(changed)
        self._glue.invalidate(changed)
        if not changed.isdisjoint(_API_DEPENDENCIES):
            self._api_addresses = None
        for resource in (old, new):
            if _is_owner(resource):
                self._owners.add([key])
            elif isinstance(resource, RecordSets):
                self._names.queue.add(resource.by_name)
            elif isinstance(resource, DrainObject | PromotionObject):
                self._changed_operations.add(key)
            elif isinstance(resource, HostPolicy):
                self._rules_changed = True

    def _reconcile_owner(self, key: Key) -> None:
        reader = TrackingReader(self._resources)
        old = self._candidates.pop(key, GslbCandidates())
        new = find_candidates(key, reader, self._zone_scope, self._quota.available(key), old.hosts)
        # A Gslb that cannot be parsed still gets a view, which shows its faults.
        has_view = new is not None or (key.kind == GSLB.name and key in self._faults)
        new = new or GslbCandidates()
        if has_view:
            self._candidates[key] = new
        if self._quota.record(key, new.size):
            self._owners.invalidate([QUOTA_FREED])
        self._owners.done(key, reader.dependencies if _is_owner(self._resources.get(key)) else ())
        self._names.replace_candidates(old.hosts, new.hosts)
        self._hostnames.replace(old.balancer_hostnames, new.balancer_hostnames)

    def _flush_operations(self) -> dict[EntryKey, Entry | None]:
        entries: dict[EntryKey, Entry | None] = {}
        while self._changed_operations:
            key = self._changed_operations.pop()
            old, new, found = self._operations.pop(key, None), None, self._resources.get(key)
            if isinstance(found, DrainObject | PromotionObject):
                new = found.entry(key, self._zone_scope)
            if old and old != new:
                entries[old.key] = None
            if new:
                self._operations[key] = new
                entries |= {new.key: new} if new != old else {}
        return entries


def _is_owner(resource: Resource | None) -> bool:
    opted_in = isinstance(resource, IngressSummary) and resource.opt_in is not None
    return opted_in or isinstance(resource, Gslb)
