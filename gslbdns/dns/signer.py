"""Signs the replies of the signed zones, and caches the results.

A cache's key holds the whole unsigned reply, so a changed answer never finds an old signature, and
a change of the table has nothing to invalidate.
"""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

from gslbdns.dns import codes
from gslbdns.dns.query import Shape
from gslbdns.dns.records import MAX_SET_SIZE, parent_of
from gslbdns.dns.reply import WireReply, empty, truncated
from gslbdns.dns.rrsig import PERIOD, PrivateKey, Signatures
from gslbdns.dns.signed_zone import ZoneSigner
from gslbdns.dns.signing_budget import SigningBudget
from gslbdns.dns.table import Table
from gslbdns.model.answer import Zone
from gslbdns.model.dnssec import KeyPair, SignedZone

_CACHED = 65_536
_CACHED_FOR_UNKNOWN_NAMES = 8192
_CACHED_REFERRALS = 256
_MAX_CACHED_BODY = 400
"""A larger reply is put together for each query, from cached signatures."""
_MAX_SIGNED_BODY = MAX_SET_SIZE + 150
"""The most that a TCP message holds besides the header, the question and the EDNS options."""
_SERVFAIL = empty(codes.SERVFAIL)
_USE_TCP = truncated(empty(codes.NOERROR))


class Signer:
    def __init__(
        self,
        table: Table,
        is_known: Callable[[bytes], object],
        events: defaultdict[str, int],
        budget: SigningBudget,
    ) -> None:
        self._budget = budget
        self._table = table
        self._is_known = is_known
        self._events = events
        self._signatures = Signatures(self._count_signature)
        self._inputs: tuple[dict[bytes, Zone], dict[str, tuple[KeyPair, ...]]] = {}, {}
        self._keys: dict[KeyPair, PrivateKey] = {}
        self._zones: dict[str, ZoneSigner] = {}
        self._for_known = lru_cache(_CACHED)(self._build)
        self._for_unknown = OrderedDict[tuple[bytes, int, int, WireReply], WireReply | None]()
        self._referrals = lru_cache(_CACHED_REFERRALS)(ZoneSigner.sign_referral)
        """All the names below a cut share one signed referral, so they need no budget."""

    def configure(self, zones: Sequence[SignedZone]) -> None:
        """Call whenever the keys, or the table's zones, may have changed."""
        served, pairs = inputs = self._table.zones, {zone.name: zone.keys for zone in zones}
        if inputs == self._inputs:
            return
        self._inputs = inputs
        self._keys = {p: self._keys.get(p) or PrivateKey(p) for zone in zones for p in zone.keys}
        self._zones = {
            zone.name: ZoneSigner(zone, [self._keys[p] for p in pairs[zone.name]], self._signatures)
            for zone in served.values()
            if zone.name in pairs
        }
        self._forget_replies()

    def tick(self, unix_time: float) -> None:
        if (period := int(unix_time // PERIOD)) != self._signatures.period:
            self._signatures.period = period
            self._forget_replies()

    def sign(
        self, name: bytes, shape: Shape, reply: WireReply, tcp: bool, is_proven: bool
    ) -> WireReply | None:
        """None if the name is in no signed zone. `name` is in lower case."""
        if len(reply.body) <= _MAX_CACHED_BODY and self._is_known(name):
            return self._for_known(name, shape.qtype, shape.dnssec, reply)
        if (zone := self._zone_for(name, shape.qtype)) is None:
            return None
        reply = reply.without_glue or reply
        if len(reply.body) > shape.udp_size and not tcp:
            return reply  # The caller truncates it.
        if reply.is_referral or self._is_known(name):
            return self._build(name, shape.qtype, shape.dnssec, reply)
        key, cache = (name, shape.qtype, shape.dnssec, reply), self._for_unknown
        if key in cache:
            cache.move_to_end(key)
            return cache[key]
        if not self._budget.take(len(zone.keys), is_proven):
            self._events["signing_limited"] += 1
            return _SERVFAIL if tcp else _USE_TCP
        signed = self._build(*key, is_known=False)
        if len(reply.body) <= codes.MAX_UDP_SIZE:
            cache[key] = signed
            if len(cache) > _CACHED_FOR_UNKNOWN_NAMES:
                cache.popitem(last=False)
        return signed

    def _build(
        self, name: bytes, qtype: int, dnssec: int, reply: WireReply, is_known: bool = True
    ) -> WireReply | None:
        if (zone := self._zone_for(name, qtype)) is None:
            return None
        if not zone.keys:
            return _SERVFAIL
        if reply.is_referral:
            signed = self._referrals(zone, reply)
        else:
            signed = zone.sign(name, qtype, dnssec, reply.without_glue or reply, is_known=is_known)
        return signed if len(signed.body) <= _MAX_SIGNED_BODY else _SERVFAIL

    def _zone_for(self, name: bytes, qtype: int) -> ZoneSigner | None:
        """A DS belongs to the zone above its name, if that is served."""
        table = self._table
        zone = (table.zone_of(parent_of(name)) if qtype == codes.DS else None) or table.zone_of(
            name
        )
        return self._zones.get(zone.name) if zone else None

    def _forget_replies(self) -> None:
        self._for_known.cache_clear()
        self._for_unknown.clear()
        self._referrals.cache_clear()

    def _count_signature(self) -> None:
        self._events["signatures"] += 1
