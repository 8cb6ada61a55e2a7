"""The keys in force. They stay when a file is broken, or when a change would fail validation."""

from collections.abc import Collection, Mapping, Sequence

from gslbdns.config.schema import ZoneConfig
from gslbdns.dns.dnskey import matching_ds
from gslbdns.dnssec.key_file import ZoneKeys, key_path, read_keys
from gslbdns.model.fault import Fault, FaultError


class Keyring:
    def __init__(self) -> None:
        self.by_zone: dict[str, ZoneKeys] = {}
        """The signed zones. One has no keys if it has never had a good file."""
        self.faults: dict[str, Fault] = {}
        """By zone: why its file or config is not in force."""
        self._served: set[str] = set()

    def read(self, zones: Sequence[ZoneConfig], parent_ds: Mapping[str, Collection[str]]) -> None:
        self.faults = {}
        found = (self._keys_for(zone, parent_ds.get(zone.name, ())) for zone in zones)
        self.by_zone = {keys.zone: keys for keys in found if keys}
        self._served = {zone.name for zone in zones}

    def _keys_for(self, zone: ZoneConfig, parent_ds: Collection[str]) -> ZoneKeys | None:
        name, last = zone.name, self.by_zone.get(zone.name)
        try:
            new = read_keys(zone.dnssec.keys, name) if zone.dnssec else None
        except FaultError as error:
            kept = last if name in self._served else ZoneKeys(name, ())
            fault = error.faults[0]
            self.faults[name] = Fault(fault.place, f"{fault.problem}, {_so(kept)}", fault.remedy)
            return kept
        if not (last and matching_ds(name, last.dnskeys, parent_ds)):
            return new
        if new and matching_ds(name, new.dnskeys, parent_ds):
            return new
        place = str(key_path(zone.dnssec.keys, name)) if zone.dnssec else f"zones: {name}"
        change = "it has no key of the parent's DS" if new else "dnssec is off, but there is a DS"
        remedy = "undo that before a restart, and follow `gslbdns dnssec status`"
        self.faults[name] = Fault(place, f"{change}, {_so(last)}", remedy)
        return last


def _so(kept: ZoneKeys | None) -> str:
    if kept is None:
        return "so the zone stays unsigned"
    return "so the last good keys sign" if kept.pairs else "so validating resolvers get SERVFAIL"
