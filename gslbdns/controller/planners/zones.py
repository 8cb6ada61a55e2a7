"""Validates the zones in GslbResolvers and ZoneDelegations by the config file's rules."""

from collections.abc import Sequence

from msgspec.structs import replace

from gslbdns.config.consistency import mistakes
from gslbdns.config.schema import Config, ZoneConfig
from gslbdns.controller.writing.comparison import section
from gslbdns.documents.typed import convert
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Object

_FIELDS = {"loadBalancedZone": "name", "parentZone": "parent", "dnsZoneNegTTL": "negativeTtl"}


def zone_faults(config: Config, zones: Sequence[ZoneConfig], place: str) -> list[Fault]:
    found = mistakes(replace(config, zones=tuple(zones)))
    return [Fault(place, problem, remedy) for at, problem, remedy in found if at[0] == "zones"]


def parse_zone_delegation(obj: Object, place: str) -> ZoneConfig:
    """The zone of one of k8gb's ZoneDelegations. Raises FaultError."""
    spec = section(obj, "spec")
    fields = {ours: spec[theirs] for theirs, ours in _FIELDS.items() if theirs in spec}
    return convert(fields, ZoneConfig, place)


def read_zone_delegation(config: Config, obj: Object, place: str) -> ZoneConfig:
    """Parse a ZoneDelegation, and check its zone against the config. Raises FaultError."""
    zone = parse_zone_delegation(obj, place)
    if faults := zone_faults(config, [zone], place):
        raise FaultError(faults)
    return zone
