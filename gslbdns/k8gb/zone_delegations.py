"""Serves the zones that k8gb's ZoneDelegations name."""

from collections.abc import Sequence

from gslbdns.config.schema import ZoneConfig
from gslbdns.controller.kinds import ZONE_DELEGATION
from gslbdns.controller.planners.zones import read_zone_delegation, zone_faults
from gslbdns.feature.interface import Context, Feature
from gslbdns.kube.kinds import is_kind
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Change, Key, Object


class DelegatedZones(Feature):
    """The kind is cluster-scoped, so only an operator can add a zone this way."""

    def __init__(self, context: Context) -> None:
        settings = context.config.controller
        if settings.zone_delegations and not settings.declared:
            self.kinds = (ZONE_DELEGATION,)
        self._context = context
        self._objects: dict[Key, tuple[Object, str]] = {}
        self._zones: dict[Key, ZoneConfig] = {}
        self._faults: list[Fault] = []
        self._read_for: tuple[str, ...] | None = None
        """The clusters, whose tags go into the nameservers' names. None after a change."""

    def observe(self, changes: Sequence[Change]) -> None:
        for key, obj, place in changes:
            if self.kinds and is_kind(key, ZONE_DELEGATION):
                self._read_for = None
                self._objects.pop(key, None)
                if obj is not None:
                    self._objects[key] = obj, place or str(key)

    def prepare(self) -> None:
        config = self._context.config
        if self._read_for == config.clusters:
            return
        self._read_for, self._faults = config.clusters, []
        last, self._zones = self._zones, {}
        for key, (obj, place) in sorted(self._objects.items()):
            try:
                self._zones[key] = read_zone_delegation(config, obj, place)
            except FaultError as error:
                self._faults += error.faults
                if key in last and not zone_faults(config, [last[key]], place):
                    self._zones[key] = last[key]
        # Of two objects for one zone, the first by name counts.
        by_name = {zone.name: zone for zone in reversed(self._zones.values())}
        self._context.add_zones([by_name[name] for name in sorted(by_name)])

    def faults(self) -> Sequence[Fault]:
        return self._faults
