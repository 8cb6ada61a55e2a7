"""Decides which of the Gslbs and static records that want a name may use it."""

from collections.abc import Iterable
from typing import NamedTuple

from gslbdns.claims.candidates import HostCandidate
from gslbdns.claims.host_policies import HostPolicies, HostPolicy
from gslbdns.claims.records import RecordSets
from gslbdns.claims.resources import age_order
from gslbdns.claims.zone_scope import ZoneScope
from gslbdns.model.answer import Record
from gslbdns.model.entries import StaticRecords
from gslbdns.model.fault import Fault, Notice
from gslbdns.model.objects import Key
from gslbdns.model.value import Value
from gslbdns.policy.records import ADDRESSING_TYPES, rrsets

MAX_NAMES = 50_000
MAX_RECORDS = 100
MAX_RECORD_BYTES = 32_768
"""The limit on one name's records, so that its answer fits a DNS message."""


class Ownership(Value, frozen=True):
    refusals: tuple[tuple[Key, Notice], ...] = ()
    """Every candidate but the one that owns the name, each with the reason."""
    records: StaticRecords | None = None
    faults: tuple[Fault, ...] = ()
    """Why some objects' static records are not served."""
    namespaces: tuple[str, ...] = ()
    """The namespaces that have a claim or records at the name."""


class _NameRefusal(NamedTuple):
    """Why an object may not use a name. A Gslb gets it as a notice, static records as a fault."""

    reason: str
    problem: str
    remedy: str


class OwnershipRules(Value, frozen=True):
    name: str
    zone_scope: ZoneScope
    policies: list[HostPolicy]
    """The HostPolicies that govern the name."""
    last_namespaces: tuple[str, ...]
    within_limit: bool
    every_policy: HostPolicies

    def decide(
        self, candidates: Iterable[HostCandidate], sets: list[tuple[Key, RecordSets]]
    ) -> Ownership:
        faults: list[Fault] = []
        admitted: list[tuple[Key, RecordSets]] = []
        for key, each in sorted(sets, key=lambda pair: age_order(pair[1].created, pair[0])):
            if refusal := self._refusal(key.namespace):
                faults.append(Fault(each.place, refusal.problem, refusal.remedy))
            else:
                admitted.append((key, each))

        winner: HostCandidate | None = None
        refusals: list[tuple[Key, Notice]] = []
        for candidate in sorted(candidates, key=lambda each: age_order(each.created, each.owner)):
            older = winner.owner if winner else self._older_address(candidate, admitted)
            if refusal := self._refusal(candidate.owner.namespace, older):
                notice = Notice(refusal.reason, f"{refusal.problem}; {refusal.remedy}")
                refusals.append((candidate.owner, notice))
            else:
                winner = candidate

        namespaces: set[str] = set()
        records: list[Record] = []
        authors: set[tuple[str, str]] = set()
        for key, each in admitted:
            added = each.by_name[self.name]
            if refusal := self._refusal(key.namespace, self._other_owner(key, winner, admitted[0])):
                faults.append(Fault(each.place, refusal.problem, refusal.remedy))
            elif conflict := (
                self._delegation_conflict(key, added) or self._conflict(records, added, winner)
            ):
                faults.append(Fault(each.place, *conflict))
            else:
                records += added
                namespaces.add(key.namespace)
                ns_and_glue = (r for r in added if r.type in ("NS", "A", "AAAA"))
                authors.update((key.namespace, record.data) for record in ns_and_glue)
        entry = None
        if records:
            known = tuple(sorted(authors)) if len(namespaces) > 1 else ()
            entry = StaticRecords(self.name, rrsets(records), tuple(sorted(namespaces)), known)
        if winner:
            namespaces.add(winner.owner.namespace)
        return Ownership(tuple(refusals), entry, tuple(faults), tuple(sorted(namespaces)))

    def _refusal(self, namespace: str, owner: Key | None = None) -> _NameRefusal | None:
        """Why `namespace` may not use the name. `owner` is the object that has it, if any."""
        name = self.name
        if not self.zone_scope.contains(name):
            problem = f"{name} lies outside every zone"
            return _NameRefusal("HostOutsideZones", problem, "correct it, or add its zone")
        if self.zone_scope.is_reserved(name):
            problem = f"{name} is kept for the nameservers"
            return _NameRefusal("HostReserved", problem, "choose another name")
        if self.policies and not self._is_admitted(namespace):
            problem = f"the namespace {namespace} may not use {name}"
            names = " or ".join(policy.name for policy in self.policies)
            return _NameRefusal(
                "HostForbidden", problem, f"have it added to the HostPolicy {names}"
            )
        if not self.within_limit:
            problem = f"{name} is not served, as this cluster has reached its {MAX_NAMES:,} names"
            return _NameRefusal("TooManyHosts", problem, "remove some")
        if owner:
            problem = f"{name} belongs to {owner}, which came first"
            remedy = "remove it from one of the two, or settle it with a HostPolicy"
            return _NameRefusal("HostClaimedElsewhere", problem, remedy)
        return None

    def _is_admitted(self, namespace: str) -> bool:
        """A HostPolicy with faults still admits the namespaces that already use the name."""
        return any(
            policy.admits(namespace) or (policy.faults and namespace in self.last_namespaces)
            for policy in self.policies
        )

    def _older_address(self, gslb: HostCandidate, sets: list[tuple[Key, RecordSets]]) -> Key | None:
        """Another namespace's older static records own the name if they give it an address."""
        for key, each in sets:
            if (
                key.namespace != gslb.owner.namespace
                and age_order(each.created, key) < age_order(gslb.created, gslb.owner)
                and any(record.type in ADDRESSING_TYPES for record in each.by_name[self.name])
            ):
                return key
        return None

    def _other_owner(
        self, key: Key, winner: HostCandidate | None, oldest: tuple[Key, RecordSets]
    ) -> Key | None:
        """The object in another namespace that keeps the records of `key` from an open name."""
        if self.policies or key.namespace == self.zone_scope.operator_namespace:
            return None
        if winner and winner.owner.namespace == key.namespace:
            return None
        owner, records = oldest
        if winner and age_order(winner.created, winner.owner) <= age_order(records.created, owner):
            owner = winner.owner
        return None if owner.namespace == key.namespace else owner

    def _delegation_conflict(self, key: Key, added: tuple[Record, ...]) -> tuple[str, str] | None:
        """NS records give away every name below theirs."""
        name, scope = self.name, self.zone_scope
        if all(record.type != "NS" for record in added):
            return None
        if scope.is_apex(name) or any(each.endswith(f".{name}") for each in scope.nameservers):
            return f"delegating {name} would hide the fleet's nameservers", "delegate a name below"
        for policies in self.every_policy.below(name):
            if not any(policy.admits(key.namespace) for policy in policies):
                problem = f"the namespace {key.namespace} may not use every name below {name}"
                return problem, f"have it added to the HostPolicy {policies[0].name}"
        return None

    def _conflict(
        self, kept: list[Record], added: tuple[Record, ...], winner: HostCandidate | None
    ) -> tuple[str, str] | None:
        """The problem and the remedy, if `added` cannot be served beside what the name has."""
        together = {(record.type, record.data) for record in (*kept, *added)}
        types = {kind for kind, _ in together}
        if winner and not types.isdisjoint(ADDRESSING_TYPES):
            return f"{winner.owner} gives {self.name} its addresses", "remove A, AAAA and CNAME"
        if winner and "NS" in types:
            return f"{self.name} is a host of {winner.owner}", "delegate another name"
        if "CNAME" in types and self.zone_scope.is_apex(self.name):
            return f"{self.name} is a zone's apex, which cannot have a CNAME", "use A and AAAA"
        if "CNAME" in types and len(together) > 1:  # RFC 2181, section 10.1
            return f"{self.name} has a CNAME beside another record", "keep one of the two"
        if ("CNAME", self.name) in together:
            return f"{self.name} has a CNAME to itself", "name another target"
        size = sum(len(data.encode()) for _, data in together)
        if len(together) > MAX_RECORDS or size > MAX_RECORD_BYTES:
            limit = f"{MAX_RECORDS} records or {MAX_RECORD_BYTES:,} bytes"
            return f"{self.name} has more than {limit}", "remove some"
        return None
