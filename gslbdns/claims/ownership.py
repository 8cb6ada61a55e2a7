"""Who gets a name, of the Gslbs and DNSEndpoints that want it."""

from collections.abc import Iterable

from gslbdns.claims import notices
from gslbdns.claims.drafts import Offer
from gslbdns.claims.host_policies import HostPolicy
from gslbdns.claims.reading import seniority
from gslbdns.claims.records import RecordSets
from gslbdns.claims.zone_scope import ZoneScope
from gslbdns.model.answer import Record
from gslbdns.model.fault import Fault, Notice
from gslbdns.model.objects import Key
from gslbdns.model.value import Value

MAX_NAMES = 50_000
MAX_RECORDS = 100
MAX_RECORD_BYTES = 32_768
"""For one name, so that its answer fits a message."""
_ADDRESSING = ("A", "AAAA", "CNAME")


class Ruling(Value, frozen=True):
    winner: Key | None = None
    refusals: tuple[tuple[Key, Notice], ...] = ()
    records: tuple[Record, ...] = ()
    faults: tuple[Fault, ...] = ()
    """Why some static records are not served."""
    holders: tuple[str, ...] = ()
    """The namespaces that have something served at the name."""
    crowded_out: bool = False
    record_namespaces: tuple[str, ...] = ()


class Contest(Value, frozen=True):
    name: str
    zone_scope: ZoneScope
    policies: list[HostPolicy]
    """Those that govern the name."""
    holders: tuple[str, ...]
    """Of the last ruling."""
    has_room: bool

    def rule(self, offers: Iterable[Offer], sets: list[tuple[Key, RecordSets]]) -> Ruling:
        refusals: list[tuple[Key, Notice]] = []
        faults: list[Fault] = []
        bidders: list[Offer] = []
        for offer in sorted(offers, key=lambda offer: seniority(offer.created, offer.owner)):
            if refusal := self._refusal(offer.owner.namespace):
                refusals.append((offer.owner, refusal.notice()))
            else:
                bidders.append(offer)
        writers: list[tuple[Key, RecordSets]] = []
        for key, each in sorted(sets, key=lambda pair: seniority(pair[1].created, pair[0])):
            if refusal := self._refusal(key.namespace):
                faults.append(refusal.fault(each.place))
            else:
                writers.append((key, each))

        winner = None
        for offer in bidders:
            if holder := winner.owner if winner else self._older_address(offer, writers):
                refusal = notices.claimed_elsewhere(self.name, holder)
                refusals.append((offer.owner, refusal.notice()))
            else:
                winner = offer
        namespaces: set[str] = set()
        records: list[Record] = []
        for key, each in writers:
            if holder := self._holder_against(key, winner, writers[0]):
                faults.append(notices.claimed_elsewhere(self.name, holder).fault(each.place))
            elif clash := self._clash(records, each.by_name[self.name], winner):
                faults.append(Fault(each.place, *clash))
            else:
                records += each.by_name[self.name]
                namespaces.add(key.namespace)
        holders = namespaces | {winner.owner.namespace} if winner else namespaces
        return Ruling(
            winner.owner if winner else None,
            tuple(refusals),
            _record_sets(records),
            tuple(faults),
            tuple(sorted(holders)),
            crowded_out=not self.has_room,
            record_namespaces=tuple(sorted(namespaces)),
        )

    def _refusal(self, namespace: str) -> notices.Refusal | None:
        if not self.zone_scope.holds(self.name):
            return notices.outside_zones(self.name)
        if self.zone_scope.is_reserved(self.name):
            return notices.reserved(self.name)
        if self.policies and not self._is_admitted(namespace):
            names = tuple(policy.name for policy in self.policies)
            return notices.forbidden(self.name, namespace, names)
        return None if self.has_room else notices.too_many_hosts(self.name, MAX_NAMES)

    def _is_admitted(self, namespace: str) -> bool:
        """A policy that is only half understood lets nobody new in, and puts nobody out."""
        return any(
            policy.admits(namespace) or (policy.faults and namespace in self.holders)
            for policy in self.policies
        )

    def _older_address(self, offer: Offer, writers: list[tuple[Key, RecordSets]]) -> Key | None:
        """Another namespace's static address holds the name, as a Gslb would."""
        for key, each in writers:
            if (
                key.namespace != offer.owner.namespace
                and seniority(each.created, key) < seniority(offer.created, offer.owner)
                and any(record.type in _ADDRESSING for record in each.by_name[self.name])
            ):
                return key
        return None

    def _holder_against(
        self, key: Key, winner: Offer | None, oldest: tuple[Key, RecordSets]
    ) -> Key | None:
        """Who keeps the DNSEndpoint `key` from adding records to an open name."""
        if self.policies or key.namespace == self.zone_scope.operator_namespace:
            return None
        first = seniority(oldest[1].created, oldest[0])
        if winner is None:
            holder = oldest[0]
        elif winner.owner.namespace == key.namespace:
            return None
        else:
            holder = oldest[0] if first < seniority(winner.created, winner.owner) else winner.owner
        return None if holder.namespace == key.namespace else holder

    def _clash(
        self, held: list[Record], added: tuple[Record, ...], winner: Offer | None
    ) -> tuple[str, str] | None:
        together = {(record.type, record.data) for record in (*held, *added)}
        types = {kind for kind, _ in together}
        if winner and not types.isdisjoint(_ADDRESSING):
            return f"{winner.owner} gives {self.name} its addresses", "remove A, AAAA and CNAME"
        if "CNAME" in types and self.zone_scope.is_apex(self.name):
            return f"{self.name} is a zone's apex, which cannot have a CNAME", "use A and AAAA"
        if "CNAME" in types and len(together) > 1:  # RFC 2181, section 10.1
            return f"{self.name} has a CNAME beside another record", "keep one of the two"
        if ("CNAME", self.name) in together:
            return f"{self.name} has a CNAME to itself", "name another target"
        size = sum(len(data.encode()) for _, data in together)
        if len(together) > MAX_RECORDS or size > MAX_RECORD_BYTES:
            limit = f"{MAX_RECORDS} records or {MAX_RECORD_BYTES:,} bytes"
            return f"{self.name} has more than {limit}", "remove some"
        return None


def _record_sets(records: list[Record]) -> tuple[Record, ...]:
    """Each record once, and one TTL for each type (RFC 2181, section 5.2)."""
    ttls: dict[str, int] = {}
    for record in records:
        ttls[record.type] = min(record.ttl, ttls.get(record.type, record.ttl))
    distinct = sorted({(record.type, record.data) for record in records})
    return tuple(Record(kind, ttls[kind], data) for kind, data in distinct)
