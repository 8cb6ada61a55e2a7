"""Chooses a site by the client's location. `dns.client_routes` finds each query's route."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from gslbdns.documents.fields import quote
from gslbdns.documents.openapi import cel, openapi
from gslbdns.model.answer import Route
from gslbdns.model.decision import Situation
from gslbdns.model.fault import BadValueError
from gslbdns.model.policy import Fence, Location, Policy, Region, StrategyType
from gslbdns.model.value import Value
from gslbdns.policy.fields import ByTag, Network, Sites
from gslbdns.policy.steps.interface import Candidates, NextStep, Selection, Step, with_routes

_COUNTRY = "[A-Za-z]{2}"


def _country(text: str) -> str:
    if re.fullmatch(_COUNTRY, text):
        return text.upper()
    raise BadValueError(
        f"{quote(text)} is not a country code", "write ISO 3166's two letters, as in DE"
    )


Country = Annotated[str, Meta(extra={"parse": _country}), openapi(pattern=f"^{_COUNTRY}$")]
Continent = Literal["AF", "AN", "AS", "EU", "NA", "OC", "SA"]


class RegionSpec(Value, frozen=True):
    sites: Sites
    """Tags, best first. With `weight`, the healthy ones share the region's clients."""
    networks: Annotated[tuple[Network, ...], Meta(max_length=1024)] = ()
    """Client networks, as CIDRs."""
    countries: Annotated[tuple[Country, ...], Meta(max_length=256)] = ()
    """ISO 3166 codes, looked up in the GeoIP database."""
    continents: Annotated[tuple[Continent, ...], Meta(max_length=7)] = ()
    """Continent codes, looked up in the GeoIP database."""
    strict: bool = False
    """The region's clients never get another site, a fallback, or an answer that is in doubt."""

    cel_rules = (
        cel(
            "(has(self.networks) && size(self.networks) > 0)"
            " || (has(self.countries) && size(self.countries) > 0)"
            " || (has(self.continents) && size(self.continents) > 0)",
            "the region has no clients; give networks, countries or continents",
        ),
    )

    def __post_init__(self) -> None:
        if not (self.networks or self.countries or self.continents):
            raise BadValueError(
                "the region has no clients", "give networks, countries or continents"
            )


class LocationSpec(Value, frozen=True):
    latitude: Annotated[float, Meta(ge=-90, le=90)]
    """Degrees north."""
    longitude: Annotated[float, Meta(ge=-180, le=180)]
    """Degrees east."""


class PlaceSpec(Value, frozen=True):
    regions: Annotated[tuple[RegionSpec, ...], Meta(max_length=64)] = ()
    """Which clients get which sites. The longest network wins, then the country, then the
    continent."""
    locations: ByTag[LocationSpec] = field(default_factory=dict)
    """Where each tag's site lies. A client in no region gets the nearest."""


class PlaceStep(Step[PlaceSpec]):
    spec = PlaceSpec
    implies: Mapping[str, StrategyType] = {"regions": "geoip", "locations": "geoip"}

    def configure(self, policy: Policy, spec: PlaceSpec) -> Policy:
        locations = sorted(spec.locations.items())
        return replace(
            policy,
            regions=tuple(map(_region, spec.regions)),
            fences=tuple(fence_of(region) for region in spec.regions if region.strict),
            locations=tuple((tag, Location(at.latitude, at.longitude)) for tag, at in locations),
        )

    def choose(
        self, policy: Policy, situation: Situation, next_step: NextStep, sites: Candidates
    ) -> Selection:
        """A region with no usable site has no route, so its clients take the next that matches."""
        if not _applies(policy):
            return next_step(sites)
        alone = {name: next_step({name: site}).pools for name, site in sites.items()}
        routes = []
        for region in policy.regions:
            if names := _region_sites(policy, situation, [s for s in region.sites if s in sites]):
                pools = next_step({name: sites[name] for name in sorted(names)}).pools
                routes.append(Route(pools, region.networks, region.countries, region.continents))
        routes += [Route(alone[tag], location=at) for tag, at in policy.locations if tag in sites]
        if not policy.regions and not policy.locations:
            routes += [Route(pools, datacenter=name) for name, pools in alone.items()]
        return with_routes(next_step(sites), routes)

    def describe(self, policy: Policy) -> str:
        return "the answer depends on where the client is" * _applies(policy)

    def named_sites(self, policy: Policy) -> Iterable[str]:
        return set(dict(policy.locations)).union(*(region.sites for region in policy.regions))

    def field_naming(self, policy: Policy, site: str) -> str:
        in_region = any(site in region.sites for region in policy.regions)
        return "spec.strategy.regions" if in_region else "spec.strategy.locations"

    def needs_database(self, policy: Policy) -> bool:
        by_place = any(region.countries or region.continents for region in policy.regions)
        by_place |= any(fence.countries or fence.continents for fence in policy.fences)
        by_field = policy.strategy == "geoip" and not policy.regions
        return by_place or by_field or bool(policy.locations)


PLACE = PlaceStep()


def fence_of(spec: RegionSpec) -> Fence:
    region = _region(spec)
    return Fence(tuple(sorted(region.sites)), region.networks, region.countries, region.continents)


def _applies(policy: Policy) -> bool:
    return policy.strategy == "geoip" or bool(policy.regions or policy.locations)


def _region_sites(policy: Policy, situation: Situation, usable: list[str]) -> list[str]:
    """Of a region's usable sites, those with a weight, or else the first. Held ones come last."""
    usable = [s for s in usable if not any(s in tier for tier in situation.held)] or usable
    weights = dict(policy.weights) or dict.fromkeys(usable, int(policy.weigh_by_endpoints))
    return [site for site in usable if weights.get(site)] or usable[:1]


def _region(spec: RegionSpec) -> Region:
    clients = (
        tuple(sorted(set(each))) for each in (spec.networks, spec.countries, spec.continents)
    )
    return Region(tuple(dict.fromkeys(spec.sites)), *clients)
