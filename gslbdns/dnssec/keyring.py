"""The keys in force. They stay when a file is broken, or when a change would fail validation."""

from collections.abc import Mapping, Sequence

from gslbdns.config.schema import ZoneConfig
from gslbdns.dns.dnskey import matching_ds
from gslbdns.dnssec.ds_history import DsHistory, DsSet
from gslbdns.dnssec.key_file import ZoneKeys, key_path, read_keys
from gslbdns.model.fault import Fault, FaultError


class Keyring:
    def __init__(self) -> None:
        self.by_zone: dict[str, ZoneKeys] = {}
        """The signed zones. One has no keys if it has never had a good file."""
        self.faults: dict[str, Fault] = {}
        """By zone: why its file or config is not in force."""
        self._served: set[str] = set()

    def read(
        self, zones: Sequence[ZoneConfig], histories: Mapping[str, DsHistory], now: float
    ) -> None:
        self.faults = {}
        found = (
            self._keys_for(zone, histories.get(zone.name) or DsHistory(), now) for zone in zones
        )
        self.by_zone = {keys.zone: keys for keys in found if keys}
        self._served = {zone.name for zone in zones}

    def _keys_for(self, zone: ZoneConfig, history: DsHistory, now: float) -> ZoneKeys | None:
        name, last = zone.name, self.by_zone.get(zone.name)
        try:
            new = read_keys(zone.dnssec.keys, name) if zone.dnssec else None
        except FaultError as error:
            kept = last if name in self._served else ZoneKeys(name, ())
            fault = error.faults[0]
            self.faults[name] = Fault(fault.place, f"{fault.problem}, {_so(kept)}", fault.remedy)
            return kept
        if last is None or not _breaks_validation(last, new or ZoneKeys(name, ()), history, now):
            return new
        place = str(key_path(zone.dnssec.keys, name)) if zone.dnssec else f"zones: {name}"
        change = (
            "it has no key of the parent's DS" if new else "dnssec is off, but caches hold a DS"
        )
        remedy = "undo that before a restart, and follow `gslbdns dnssec status`"
        self.faults[name] = Fault(place, f"{change}, {_so(last)}", remedy)
        return last


def _breaks_validation(last: ZoneKeys, new: ZoneKeys, history: DsHistory, now: float) -> bool:
    def validates(keys: ZoneKeys, records: DsSet) -> bool:
        return bool(matching_ds(keys.zone, keys.dnskeys, records))

    if validates(new, history.current) and not validates(last, history.current):
        return False
    cached = history.in_caches(now, is_guided=last.going_insecure)
    return any(validates(last, each) and not validates(new, each) for each in cached)


def _so(kept: ZoneKeys | None) -> str:
    if kept is None:
        return "so the zone stays unsigned"
    return "so the last good keys sign" if kept.pairs else "so validating resolvers get SERVFAIL"
