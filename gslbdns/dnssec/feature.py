"""Gives the workers each signed zone's keys, tells the fleet of them, and watches the DS."""

import asyncio
import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import aclosing

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from gslbdns.aio.file_watcher import watch_files
from gslbdns.aio.waiting import wait_until_set
from gslbdns.config.schema import Config, ZoneConfig
from gslbdns.delegation.records import listed
from gslbdns.delegation.signers import Signers, cdnskeys, signers_of, signs_under
from gslbdns.dns.dnskey import DELETE_CDNSKEY, key_tag
from gslbdns.dnssec.ds_history import DsHistory
from gslbdns.dnssec.key_file import ZoneKeys, key_path
from gslbdns.dnssec.keyring import Keyring
from gslbdns.engine.effects import Effects
from gslbdns.feature.interface import Context, Feature
from gslbdns.feature.metrics import gauge, labelled
from gslbdns.model.dnssec import SignedZone, Signing, ZoneSigning
from gslbdns.model.fault import Fault
from gslbdns.model.keys import SIGNING
from gslbdns.model.objects import Key

log = logging.getLogger(__name__)

REVIEW_SECONDS = 1.0
LOOKUP_SECONDS = 60
"""How often a zone's DS is looked up, unless the zone's TTL is shorter."""
MAX_CLOCK_OFFSET = 900
_SEE_STATUS = "run `gslbdns dnssec status`"


class Dnssec(Feature, Collector):
    def __init__(self, context: Context) -> None:
        self._context = context
        self._config: Config | None = None
        self._keyring = Keyring()
        self._ds: dict[str, DsHistory] = {}
        self._signers: dict[str, Signers] = {}
        """For each served zone that some replica signs, or that this one should."""
        self._entry: Signing | None = None
        self._has_had_keys = False
        self._reviewed_at = 0.0
        self._logged: Sequence[Fault] = ()
        self._lookup_is_due, self._has_files = asyncio.Event(), asyncio.Event()
        context.registry.register(self)
        self.prepare()

    def prepare(self) -> None:
        """The keys are read before the engine's step, so that no zone is served without them."""
        if self._context.config is not self._config:
            self._config = self._context.config
            self._read_keys()
            self._lookup_is_due.set()

    def react(self, effects: Effects, gslbs: frozenset[Key]) -> None:
        has_new_state = effects.table is not None and effects.table.state is not None
        if (
            has_new_state
            or effects.contacts
            or time.monotonic() - self._reviewed_at >= REVIEW_SECONDS
        ):
            self._review()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._watch_files())
            tasks.create_task(self._watch_parents())

    def faults(self) -> Sequence[Fault]:
        faults = [*self._keyring.faults.values()]
        for zone in filter(self._mismatches_ds, self._signers):
            problem = (
                f"this replica has no key of the parent's DS ({listed(self._ds[zone].current)})"
            )
            faults.append(Fault(zone, f"{problem}, so validation fails", _SEE_STATUS))
        for zone in filter(self._lacks_keys, self._signers):
            problem = "others sign it under a DS, so a query for signatures gets SERVFAIL here"
            faults.append(Fault(zone, problem, "set dnssec, with the zone's key file"))
        for zone in filter(self._yields, self._signers):
            problem = "this replica is not ready, as only a sibling has the key of the DS"
            faults.append(Fault(zone, problem, _SEE_STATUS))
        if self._keyring.by_zone and abs(self._clock_offset()) > MAX_CLOCK_OFFSET:
            problem = f"this machine's is over {MAX_CLOCK_OFFSET // 60} minutes off the fleet's"
            faults.append(Fault("clock", problem, "set it, as signatures carry its time"))
        return faults

    def collect(self) -> Iterator[Metric]:
        if not (zones := self._signers):
            return
        tags = {(z, str(key_tag(key))): 1 for z in zones for key in self._own(z).dnskeys}
        yield labelled("dnssec_key_info", "A key that signs the zone.", tags, "zone", "key_tag")
        records = {zone: len(ds.current) for zone, ds in self._ds.items() if ds.is_fresh}
        yield labelled("dnssec_parent_ds", "The parent's DS records for the zone.", records, "zone")
        for name, text, value in (
            ("keys", "The keys that sign the zone.", lambda z: len(self._own(z).dnskeys)),
            ("keys_differ", "1 if another replica has other keys, or none.", self._differs),
            ("key_file_ignored", "1 if the configured keys are not in force.", self._is_ignored),
            ("ds_mismatch", "1 if the parent's DS is of no key that signs.", self._mismatches_ds),
        ):
            yield labelled(f"dnssec_{name}", text, {z: int(value(z)) for z in zones}, "zone")
        yield gauge("dnssec_clock_seconds", "The Unix time that signatures carry.", time.time())
        yield gauge("dnssec_clock_offset_seconds", "That, less the fleet's.", self._clock_offset())

    def _read_keys(self) -> None:
        """Blocks, for a millisecond."""
        self._keyring.read(self._context.config.zones, self._ds, time.monotonic())
        if self._paths():
            self._has_files.set()
        self._review()

    def _review(self) -> None:
        context, keyring = self._context, self._keyring
        self._reviewed_at = time.monotonic()
        # A shadow's name in the parent is still that of the k8gb beside it, which cannot sign.
        published = () if context.config.shadow else tuple(map(self._own, keyring.by_zone))
        if (entry := Signing(published) if published else None) != self._entry:
            self._entry = entry
            context.engine.publish({SIGNING: entry})
            context.wake()
        self._follow_fleet()
        signed = tuple(filter(None, map(self._signed_zone, self._signers)))
        if signed != context.nameserver.signed_zones:
            context.nameserver.set_signed_zones(signed)
        self._has_had_keys |= all(keys.pairs for keys in keyring.by_zone.values())
        self.may_serve = self._has_had_keys and not any(map(self._yields, self._signers))
        faults = self.faults()
        for fault in (fault for fault in faults if fault not in self._logged):
            log.error("%s", fault)
        self._logged = faults

    def _follow_fleet(self) -> None:
        view = self._context.engine.view
        entries = (entry for entry in view.copies(SIGNING) if isinstance(entry, Signing))
        signed = {*self._keyring.by_zone, *self._keyring.faults}
        signed.update(each.zone for entry in entries for each in entry.zones)
        zones = [zone.name for zone in view.config.zones if zone.name in signed]
        if zones != list(self._signers):
            self._lookup_is_due.set()
        self._signers = {zone: signers_of(view, zone) for zone in zones}
        self._ds = {zone: self._ds.get(zone) or DsHistory() for zone in zones}

    def _own(self, zone: str) -> ZoneSigning:
        keys, ds = self._keyring.by_zone.get(zone) or ZoneKeys(zone, ()), self._ds.get(zone)
        parent_ds: tuple[str, ...] = ()
        if ds and ds.is_fresh:
            parent_ds = next(
                iter(ds.in_caches(time.monotonic(), is_guided=keys.going_insecure)), ()
            )
        return ZoneSigning(zone, keys.dnskeys, keys.going_insecure, parent_ds)

    def _signed_zone(self, zone: str) -> SignedZone | None:
        """Where other replicas sign under a DS, one with no keys gives SERVFAIL. Every resolver
        then tries another nameserver, which not all do after an unsigned answer."""
        if (keys := self._keyring.by_zone.get(zone)) is None:
            return SignedZone(zone, ()) if self._lacks_keys(zone) else None
        own = (*keys.dnskeys, DELETE_CDNSKEY)
        offered = [key for key in cdnskeys(self._signers[zone]) if key in own]
        return SignedZone(zone, keys.pairs, tuple(offered), keys.serves_ds)

    def _lacks_keys(self, zone: str) -> bool:
        """Whether the zone is unsigned here, while another replica signs it under a DS."""
        others = (each for cluster in self._signers[zone].values() for each in cluster)
        is_secure = any(signs_under(each, each.parent_ds) for each in others)
        return is_secure and zone not in self._keyring.by_zone

    def _yields(self, zone: str) -> bool:
        """Whether a sibling's answers validate, and this replica's would not. That stops a rollout
        of the wrong keys, or of none. The sibling never yields too, as it signs under its DS."""
        own, siblings = self._own(zone), self._signers[zone].get(self._context.config.cluster, ())
        return not signs_under(own, own.parent_ds) and any(
            signs_under(each, each.parent_ds) and not signs_under(own, each.parent_ds)
            for each in siblings
        )

    def _differs(self, zone: str) -> bool:
        own = set(self._own(zone).dnskeys)
        return any(set(r.dnskeys) != own for each in self._signers[zone].values() for r in each)

    def _is_ignored(self, zone: str) -> bool:
        return zone in self._keyring.faults or self._lacks_keys(zone)

    def _mismatches_ds(self, zone: str) -> bool:
        parent_ds = self._ds[zone].current
        return bool(parent_ds) and not signs_under(self._own(zone), parent_ds)

    def _clock_offset(self) -> float:
        view = self._context.engine.view
        return time.time() - view.unix_time if view.state.ready else 0.0

    def _paths(self) -> list[str]:
        zones = self._context.config.zones
        return [str(key_path(zone.dnssec.keys, zone.name)) for zone in zones if zone.dnssec]

    async def _watch_files(self) -> None:
        await self._has_files.wait()
        async with aclosing(watch_files(self._paths)) as checks:
            async for changed in checks:
                if changed:
                    self._read_keys()
                    self._lookup_is_due.set()

    async def _watch_parents(self) -> None:
        while True:
            await self._lookup_is_due.wait()
            while zones := [z for z in self._context.config.zones if z.name in self._signers]:
                self._lookup_is_due.clear()
                await self._look_up(zones)
                interval = min(LOOKUP_SECONDS, *(max(zone.ttl, 1) for zone in zones))
                await wait_until_set(self._lookup_is_due, interval)
            self._lookup_is_due.clear()

    async def _look_up(self, zones: Sequence[ZoneConfig]) -> None:
        from gslbdns.health.probes.resolver import Resolver  # Its imports are needed by few.

        resolver = await asyncio.to_thread(Resolver, self._context.config.resolvers)
        answers = await asyncio.gather(*(resolver.find_ds(zone.name) for zone in zones))
        for zone, answer in zip(zones, answers, strict=True):
            if history := self._ds.get(zone.name):
                history.record(answer, time.monotonic(), zone.ttl)
        self._read_keys()
