"""Keeps clients from every site that their fences do not allow, before any site is ranked.

A strict region is a fence for its clients, and `unlistedSites: Never` is one for every client.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Literal

from msgspec.structs import replace

from gslbdns.documents.openapi import cel
from gslbdns.model.decision import Role
from gslbdns.model.policy import CLOSED_FENCE, Fence, Policy, StrategyType
from gslbdns.model.value import Value
from gslbdns.policy.steps.interface import Contradiction, Step

MAX_COMBINATIONS = 128
"""The clients of any further combination of overlapping fences get SERVFAIL."""


class FenceSpec(Value, frozen=True):
    unlisted_sites: Literal["Allowed", "Never"] | None = None
    """With `Never`, a site that no tier, weight, region or location names is never answered, not
    even when the host fails open. The default is `Allowed`."""

    cel_rules = (
        cel(
            "!has(self.unlistedSites) || self.unlistedSites != 'Never'"
            " || (self.type in ['failover', 'latency'] && has(self.primaryGeoTag)"
            " && self.primaryGeoTag != '')"
            + "".join(
                f" || (has(self.{name}) && size(self.{name}) > 0)"
                for name in ("tiers", "weight", "regions", "locations")
            ),
            "no site is listed; name some in tiers, weight, regions or locations",
            field="unlistedSites",
        ),
    )


class FenceStep(Step[FenceSpec]):
    spec = FenceSpec
    reasons: Mapping[Role, str] = {"Fenced": "a fence keeps every client from it"}

    def contradictions(self, spec: Any, kind: StrategyType) -> Iterator[Contradiction]:
        """`spec` is the whole strategy."""
        primary = spec.primary_geo_tag and kind in ("failover", "latency")
        lists_some = primary or spec.tiers or spec.weight or spec.regions or spec.locations
        if spec.unlisted_sites == "Never" and not lists_some:
            remedy = "name some in tiers, weight, regions or locations"
            yield "unlistedSites", "no site is listed", remedy

    def configure(self, policy: Policy, spec: FenceSpec) -> Policy:
        if spec.unlisted_sites != "Never":
            return policy
        listed = {*dict(policy.weights), *dict(policy.locations)}.union(
            *policy.tiers, *(region.sites for region in policy.regions)
        )
        return replace(policy, fences=(Fence(tuple(sorted(listed))), *policy.fences))

    def describe(self, policy: Policy) -> str:
        if CLOSED_FENCE in policy.fences:
            return "a fence cannot be read, so no site is answered"
        allowed = allowed_for_everyone(policy)
        clauses = [] if allowed is None else [f"only {'+'.join(sorted(allowed))} may be answered"]
        if region_fences(policy):
            clauses.append("a strict region's clients get only its sites")
        return "; ".join(clauses)


FENCE = FenceStep()


def allowed_for_everyone(policy: Policy) -> frozenset[str] | None:
    """The sites that any client may get. None means all."""
    limits = [frozenset(fence.sites) for fence in policy.fences if fence.binds_everyone]
    return frozenset.intersection(*limits) if limits else None


def allows_no_site(policy: Policy) -> bool:
    return allowed_for_everyone(policy) == frozenset()


def region_fences(policy: Policy) -> tuple[Fence, ...]:
    """The fences of strict regions, which bind only some clients."""
    return tuple([fence for fence in policy.fences if not fence.binds_everyone])


def combinations(fences: Iterable[Fence]) -> tuple[tuple[str, ...], ...]:
    """Each set of sites that some of the fences together allow, but not the empty one."""
    return _intersections(tuple(dict.fromkeys(fence.sites for fence in fences)))


@lru_cache(maxsize=256)
def _intersections(sets: tuple[tuple[str, ...], ...]) -> tuple[tuple[str, ...], ...]:
    found = [sites for sites in sets if sites]
    for known in found:  # The loop also visits what it appends.
        for other in sets:
            common = tuple(site for site in known if site in other)
            if common and len(found) < MAX_COMBINATIONS and common not in found:
                found.append(common)
    return tuple(found)
