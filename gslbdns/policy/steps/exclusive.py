"""Only the active site is answered. The package `exclusive` elects it, and holds the leases."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from gslbdns.documents.openapi import cel
from gslbdns.model.decision import Role, Situation
from gslbdns.model.policy import Policy, PromotionMode, StrategyType
from gslbdns.model.value import Value
from gslbdns.policy.steps.interface import Contradiction, Step

_SPLITS = "it would split an exclusive host's traffic between sites"
_REFUSED = {
    "weight": ("weight", "has(self.weight) && size(self.weight) > 0"),
    "weigh_by_endpoints": (
        "weighByEndpoints",
        "has(self.weighByEndpoints) && self.weighByEndpoints",
    ),
    "regions": ("regions", "has(self.regions) && size(self.regions) > 0"),
    "locations": ("locations", "has(self.locations) && size(self.locations) > 0"),
    "sticky": ("sticky", "has(self.sticky)"),
}
"""The other steps' fields that split traffic: each one's written name, and CEL for "it is set"."""
_OPEN_ALL_DOWN = (
    "has(self.allDown) && (has(self.allDown.cname)"
    " || (has(self.allDown.addresses) && size(self.allDown.addresses) > 0)"
    " || (has(self.allDown.action) && self.allDown.action == 'FailOpen'))"
)
_SHARED_TIER = "has(self.tiers) && self.tiers.exists(tier, size(tier) > 1)"


class ElectionSpec(Value, frozen=True):
    promotion: PromotionMode = "Manual"
    """Who replaces the active site: only `gslbdns promote`, or also a majority of the clusters,
    once it fails or is drained."""


class ExclusiveSpec(Value, frozen=True):
    exclusive: ElectionSpec | None = None
    """For `failover`, the whole fleet answers at most one site, which stays active until it is
    replaced. A nameserver without a majority's lease gives SERVFAIL."""

    cel_rules = tuple(
        cel(f"!has(self.exclusive) || !({is_set})", message, field=name)
        for name, is_set, message in (
            *((name, is_set, _SPLITS) for name, is_set in _REFUSED.values()),
            ("tiers", _SHARED_TIER, "an exclusive host has one site in each tier"),
            ("failback", "has(self.failback)", "an exclusive host never fails back"),
            ("allDown", _OPEN_ALL_DOWN, "an exclusive host answers only its active site"),
        )
    )


class ExclusiveStep(Step[ExclusiveSpec]):
    spec = ExclusiveSpec
    implies: Mapping[str, StrategyType] = {"exclusive": "failover"}
    reasons: Mapping[Role, str] = {
        "Inactive": "it is not the active site",
        "Promoting": "it becomes active only when the earlier site's answers have expired",
        "NoLease": "this replica has no lease from a majority of the clusters",
    }

    def contradictions(self, spec: Any, kind: StrategyType) -> Iterator[Contradiction]:
        """`spec` is the whole strategy."""
        if spec.exclusive is None:
            return
        for field, (name, _) in _REFUSED.items():
            if getattr(spec, field):
                yield name, _SPLITS, "remove it, or remove exclusive"
        if any(len(tier) > 1 for tier in spec.tiers):
            yield "tiers", "a tier has several sites", "with exclusive, put one in each"
        if spec.failback:
            yield "failback", "an exclusive host never fails back", "remove it"
        if (down := spec.all_down) and (down.cname or down.addresses or down.action == "FailOpen"):
            problem = "an exclusive host answers only its active site"
            yield "allDown", problem, "use the action ServFail or Empty, with no fallback"

    def configure(self, policy: Policy, spec: ExclusiveSpec) -> Policy:
        return replace(policy, exclusive=spec.exclusive.promotion) if spec.exclusive else policy

    def describe(self, policy: Policy) -> str:
        return ""  # `policy.explain_exclusive` describes the host in place of the whole chain.


EXCLUSIVE = ExclusiveStep()


def answered_site(situation: Situation) -> str:
    """The one site that this replica may answer now. Empty if there is none."""
    assignment = situation.assignment
    return assignment.site if assignment and situation.has_lease and not assignment.pending else ""


def role_while_unanswered(site: str, situation: Situation) -> Role:
    if (assignment := situation.assignment) is None:
        return "Inactive" if situation.has_lease else "NoLease"
    if site != assignment.site or assignment.in_doubt:
        return "Inactive"
    return "Promoting" if situation.has_lease else "NoLease"


def for_active_site(policy: Policy, situation: Situation) -> Policy:
    """`policy` with no fallback, no failing open, and no TTL longer than a promotion waits for."""
    is_empty = policy.all_down == "Empty" and answered_site(situation)
    return replace(
        policy,
        ttl=min(policy.ttl, situation.assignment.ttl) if situation.assignment else policy.ttl,
        all_down="Empty" if is_empty else "ServFail",
        fallback_addresses=(),
        fallback_cname="",
    )
