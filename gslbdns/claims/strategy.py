"""A Gslb's strategy and probe, as a Policy."""

from collections import Counter
from collections.abc import Iterator

from gslbdns.claims.reading import salvage
from gslbdns.claims.spec import AllDownSpec, FailbackSpec, RegionSpec, Strategy
from gslbdns.config.probe import ProbeSpec, check_of
from gslbdns.model.policy import (
    DEFAULT_TTL,
    Damping,
    Failback,
    Location,
    Policy,
    Region,
)


def contradictions(strategy: Strategy) -> Iterator[tuple[str, str, str]]:
    """Fields that are right alone and wrong together: the field, the problem, the remedy."""
    # primaryGeoTag is missing here since k8gb lets it stand beside any type.
    for name, value, meant_for in (
        ("weight", strategy.weight, "roundRobin"),
        ("weighByEndpoints", strategy.weigh_by_endpoints, "roundRobin"),
        ("tiers", strategy.tiers, "failover"),
        ("minReadyEndpoints", strategy.min_ready_endpoints, "failover"),
        ("failback", strategy.failback, "failover"),
        ("regions", strategy.regions, "geoip"),
        ("locations", strategy.locations, "geoip"),
    ):
        if value and strategy.type != meant_for:
            yield name, f"it means nothing to {strategy.type}", f"remove it, or use {meant_for}"
    if strategy.type == "failover" and not (strategy.primary_geo_tag or strategy.tiers):
        yield "primaryGeoTag", "failover has no primary", "name one site here, or give tiers"
    if strategy.primary_geo_tag and strategy.tiers:
        yield "primaryGeoTag", "tiers are given too", "keep one of the two"
    for site, times in Counter(site for tier in strategy.tiers for site in set(tier)).items():
        if times > 1:
            yield "tiers", f"{site!r} is in {times} tiers", "keep it in one"


def salvaged_strategy(value: object) -> Strategy:
    saved = salvage(value, Strategy)
    if saved.get("primary_geo_tag") or saved.get("tiers"):
        saved.setdefault("type", "failover")
    if saved.get("regions") or saved.get("locations"):
        saved.setdefault("type", "geoip")
    saved.setdefault("type", "roundRobin")
    return Strategy(**saved)


def policy_of(strategy: Strategy, probe: ProbeSpec | None) -> Policy:
    """Settings that the strategy's type has no use for are left out."""
    weighs, fails_over, locates = (
        strategy.type == name for name in ("roundRobin", "failover", "geoip")
    )
    all_down = strategy.all_down or AllDownSpec()
    has_fallback = all_down.addresses or all_down.cname
    locations = sorted(strategy.locations.items()) if locates else []
    return Policy(
        strategy=strategy.type,
        ttl=strategy.dns_ttl_seconds or DEFAULT_TTL,
        weights=tuple(sorted(strategy.weight.items())) if weighs else (),
        weigh_by_endpoints=weighs and strategy.weigh_by_endpoints,
        tiers=_tiers(strategy) if fails_over else (),
        min_ready=(fails_over and strategy.min_ready_endpoints) or 1,
        failback=_failback(strategy.failback) if fails_over and strategy.failback else Failback(),
        regions=tuple(map(_region, strategy.regions)) if locates else (),
        locations=tuple((tag, Location(at.latitude, at.longitude)) for tag, at in locations),
        probe=check_of(probe),
        all_down=all_down.action or ("Fallback" if has_fallback else "FailOpen"),
        fallback_addresses=_in_order(all_down.addresses),
        fallback_cname=all_down.cname or "",
    )


def _tiers(strategy: Strategy) -> tuple[tuple[str, ...], ...]:
    """A site stays in the first tier that lists it."""
    primary = [(strategy.primary_geo_tag,)] if strategy.primary_geo_tag else []
    tiers, placed = [], set[str]()
    for tier in strategy.tiers or primary:
        if sites := set(tier) - placed:
            tiers.append(tuple(sorted(sites)))
            placed |= sites
    return tuple(tiers)


def _failback(spec: FailbackSpec) -> Failback:
    damping = None
    if given := spec.damping:
        damping = Damping(given.flaps, float(given.window_seconds), float(given.hold_seconds))
    return Failback(spec.mode, float(spec.delay_seconds or 0), damping)


def _region(spec: RegionSpec) -> Region:
    return Region(
        tuple(dict.fromkeys(spec.sites)),
        _in_order(spec.networks),
        _in_order(spec.countries),
        _in_order(spec.continents),
    )


def _in_order(items: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(set(items)))
