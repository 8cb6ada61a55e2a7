"""Reconciles each name that a Gslb or static records want into its Claim and its records."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from gslbdns.claims import ownership
from gslbdns.claims.candidates import HostCandidate
from gslbdns.claims.host_policies import HostPolicies
from gslbdns.claims.ownership import Ownership, OwnershipRules
from gslbdns.claims.records import RecordSets
from gslbdns.claims.resources import Resources, TaskQueue, TrackingReader
from gslbdns.claims.sites import SiteBuilder
from gslbdns.claims.targets import targets_of
from gslbdns.claims.zone_scope import ZoneScope
from gslbdns.model.entries import Claim, Site
from gslbdns.model.fault import Fault, Notice
from gslbdns.model.gslb import HostView
from gslbdns.model.keys import EntryKey
from gslbdns.model.objects import Key
from gslbdns.model.report import Entry
from gslbdns.model.value import Value


class CandidateStatus(Value, frozen=True):
    view: HostView
    notices: tuple[Notice, ...]

    def without_counts(self) -> tuple[object, ...]:
        """All that a Gslb's status shows of the candidate, which excludes endpoint counts."""
        site = self.view.site
        services = [(each.namespace, each.name, each.found) for each in site.backends]
        return replace(site, endpoints=0, backends=()), services, self.view.claimed, self.notices


class _NameState(Value, frozen=True):
    statuses: dict[Key, CandidateStatus]
    claim: Claim | None
    ownership: Ownership


_UNWANTED = _NameState({}, None, Ownership())


class NameReconciler:
    def __init__(self, resources: Resources, sites: SiteBuilder, zone_scope: ZoneScope) -> None:
        self.queue: TaskQueue[str] = TaskQueue()
        self.faults: dict[str, tuple[Fault, ...]] = {}
        self._resources = resources
        self._sites = sites
        self._zone_scope = zone_scope
        self._policies = HostPolicies()
        self._candidates: dict[str, dict[Key, HostCandidate]] = {}
        self._states: dict[str, _NameState] = {}
        self._served = 0
        self._over_limit: dict[str, None] = {}

    def configure(self, zone_scope: ZoneScope, policies: HostPolicies) -> None:
        self._zone_scope, self._policies = zone_scope, policies
        self.queue.add(self._states)

    def replace_candidates(
        self, old: Iterable[HostCandidate], new: Iterable[HostCandidate]
    ) -> None:
        """`old` and `new` belong to one owner."""
        before = {candidate.binding.host: candidate for candidate in old}
        for candidate in new:
            host = candidate.binding.host
            self._candidates.setdefault(host, {})[candidate.owner] = candidate
            if before.pop(host, None) != candidate:
                self.queue.add([host])
        for host, candidate in before.items():
            del self._candidates[host][candidate.owner]
            if not self._candidates[host]:
                del self._candidates[host]
        self.queue.add(before)

    def reconcile(self, name: str) -> tuple[dict[EntryKey, Entry | None], list[Key]]:
        """Returns a due name's changed entries, and the owners whose status changes with it."""
        reader = TrackingReader(self._resources)
        old, new = self._states.get(name, _UNWANTED), self._compute(name, reader)
        self.queue.done(name, reader.dependencies)
        self._store(name, old, new)
        entries: dict[EntryKey, Entry | None] = {}
        for was, now in ((old.claim, new.claim), (old.ownership.records, new.ownership.records)):
            if was != now and (entry := now or was):
                entries[entry.key] = now
        shown = {key: each.without_counts() for key, each in old.statuses.items()}
        owners = [k for k, each in new.statuses.items() if each.without_counts() != shown.get(k)]
        return entries, owners

    def status(self, candidate: HostCandidate) -> CandidateStatus:
        name = candidate.binding.host
        if name in self.queue.due:
            return self._compute(name, TrackingReader(self._resources)).statuses[candidate.owner]
        return self._states[name].statuses[candidate.owner]

    def owners(self, name: str) -> list[Key]:
        """The Gslbs that ask for `name`, whether or not they have it."""
        return sorted(self._candidates.get(name, ()))

    def _is_within_limit(self, old: _NameState) -> bool:
        """A name that is served stays served, however many others arrive."""
        return bool(old.ownership.namespaces) or self._served < ownership.MAX_NAMES

    def _store(self, name: str, old: _NameState, new: _NameState) -> None:
        for by_name in (self._states, self.faults, self._over_limit):
            by_name.pop(name, None)
        if new is not _UNWANTED:
            self._states[name] = new
            if not self._is_within_limit(old):
                self._over_limit[name] = None
        if new.ownership.faults:
            self.faults[name] = new.ownership.faults
        self._served += bool(new.ownership.namespaces) - bool(old.ownership.namespaces)
        if self._over_limit and self._served < ownership.MAX_NAMES:
            self.queue.add(self._over_limit)
            self._over_limit.clear()

    def _compute(self, name: str, reader: TrackingReader) -> _NameState:
        candidates, old = self._candidates.get(name, {}), self._states.get(name, _UNWANTED)
        # The catalog queues the names of changed records itself, so this read is not tracked.
        sets = TrackingReader(self._resources).find(("records", name), RecordSets)
        if not (candidates or sets):
            return _UNWANTED
        policies, served = self._policies.governing(name), old.ownership.namespaces
        fits = self._is_within_limit(old)
        rules = OwnershipRules(name, self._zone_scope, policies, served, fits, self._policies)
        decided = rules.decide(candidates.values(), sets)
        refusals, statuses, claim = dict(decided.refusals), {}, None
        for owner, candidate in candidates.items():
            site = self._sites.site(candidate, self._zone_scope.cluster, reader)
            if owner in refusals:
                found: tuple[Notice, ...] = (refusals[owner],)
            else:
                claim = self._claim(candidate, site, reader)
                found = (*self._sites.notices(candidate, site), *_ignored(candidate, claim))
            statuses[owner] = CandidateStatus(HostView(name, site, owner not in refusals), found)
        return _NameState(statuses, claim, decided)

    def _claim(self, candidate: HostCandidate, site: Site, reader: TrackingReader) -> Claim:
        host, gslb = candidate.binding.host, candidate.gslb
        policy, targets = gslb.policy, gslb.exposure.targets
        if targets:
            usable = targets_of(gslb, host, self._zone_scope)
            targets = tuple(self._sites.target(each, reader) for each in usable)
        cname = policy.fallback_cname
        if cname and (cname == host or self._zone_scope.is_apex(host)):
            action = "FailOpen" if policy.all_down == "Fallback" else policy.all_down
            policy = replace(policy, all_down=action, fallback_cname="")
        return Claim(
            host=host,
            owner=candidate.owner,
            site=site if gslb.exposure.is_local else None,
            policy=policy,
            valid=gslb.valid,
            created=candidate.created,
            targets=targets,
            liveness_probe=candidate.binding.liveness_probe,
            probe_networks=self._policies.probe_networks(host, candidate.owner.namespace),
            probe_secrets=self._policies.probe_secrets(host, candidate.owner.namespace),
        )


def _ignored(candidate: HostCandidate, claim: Claim) -> Iterator[Notice]:
    if claim.policy is not candidate.gslb.policy:
        problem = f"{claim.host} cannot have a CNAME to itself or at a zone's apex"
        yield Notice("FallbackIgnored", f"{problem}; use spec.strategy.allDown.addresses")
    for target in candidate.gslb.exposure.targets:
        if claim.host in target.hostnames:
            message = (
                f"the target {target.name} leads to {claim.host} itself; give another hostname"
            )
            yield Notice("TargetIgnored", message)
        elif claim.site and target.name == claim.site.name:
            message = f"the target {target.name} has this cluster's tag; rename the target"
            yield Notice("TargetIgnored", message)
        elif all(target.name != kept.name for kept in claim.targets):
            problem = f"the target {target.name} is in a served zone, and so cannot be flattened"
            yield Notice("TargetIgnored", f"{problem}; add {claim.host} to that name's own Gslb")
    for target in claim.targets:
        if target.hostnames and not target.addresses:
            problem = f"the name {target.hostnames[0]} of the target {target.name} has no address"
            yield Notice("TargetUnresolved", f"{problem}; check it, and the config's resolvers")
    if (probe := claim.policy.probe) and (denied := sorted(probe.secrets - {*claim.probe_secrets})):
        problem = f"no HostPolicy lets this namespace use {', '.join(denied)} for {claim.host}"
        remedy = "have it added to probeSecrets"
        yield Notice("ProbeSecretForbidden", f"{problem}, so the site is not probed; {remedy}")
