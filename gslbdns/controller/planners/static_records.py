"""Reports refused static records: in a DNSRecord's status, and as Events on a DNSEndpoint."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from gslbdns.claims.notices import invalid_spec
from gslbdns.claims.records import RecordSets
from gslbdns.config.schema import Config
from gslbdns.controller.events import EventRecorder
from gslbdns.controller.plan import Event, Status, condition
from gslbdns.controller.planners.resolvers import DeclaredResolver, all_in_zones
from gslbdns.controller.writing.backlog import Plans
from gslbdns.kube.kinds import DNS_ENDPOINT, DNS_RECORD, is_kind
from gslbdns.kube.objects.parsing import ParsedChange
from gslbdns.model.answer import Record
from gslbdns.model.fault import Fault, Notice
from gslbdns.model.objects import Key
from gslbdns.model.value import Value


class _Object(Value, frozen=True):
    """A DNSRecord or a DNSEndpoint."""

    key: Key
    uid: str
    names: dict[str, tuple[Record, ...]]
    generation: int


class StaticRecordReporter:
    def __init__(self, plans: Plans, emit: Callable[[Event], None]) -> None:
        self._recorder = EventRecorder(emit)
        self._by_place: dict[str, _Object] = {}
        self._invalid: dict[str, tuple[Fault, ...]] = {}
        self._reported: set[Key] = set()
        self._plans = plans
        self._unplanned: set[str] = set()
        """The places of the DNSRecords whose status may be out of date."""

    def accept(self, changes: Sequence[ParsedChange]) -> None:
        for change in changes:
            if is_kind(change.key, DNS_RECORD):
                self._plans.set(change.key, ())
                self._unplanned.add(change.place)
            elif not is_kind(change.key, DNS_ENDPOINT):
                continue
            self._by_place.pop(change.place, None)
            self._invalid.pop(change.place, None)
            sets = change.value if isinstance(change.value, RecordSets) else None
            if change.metadata and (sets or change.faults):
                names = sets.by_name if sets else {}
                uid, generation = change.metadata.uid, change.metadata.generation
                self._by_place[change.place] = _Object(change.key, uid, names, generation)
                if faults := sets.faults if sets else change.faults:
                    self._invalid[change.place] = faults

    def report_again(self) -> None:
        """Emit the Events again, because a new leader's earlier ones were discarded."""
        self._recorder.forget()

    def faults_of(self, overridden: Iterable[tuple[str, Record]]) -> Iterator[Fault]:
        """A fault for each object that has one of the records, which the fleet leaves out."""
        if not (lost := {(name, record.type) for name, record in overridden}):
            return
        for place, obj in self._by_place.items():
            own = {(name, each.type) for name, found in obj.names.items() for each in found}
            for name, kind in sorted(own & lost):
                problem = f"the {kind} of {name} yields to a delegation, or another cluster's names"
                glue = ", or give its nameservers glue" * (kind == "NS")
                yield Fault(place, problem, f"remove one of the two{glue}")

    def report(
        self, faults: Iterable[Fault], config: Config, declared: Sequence[DeclaredResolver]
    ) -> None:
        """`faults` are the catalog's. A refused name's fault has its object as its place."""
        notices: dict[str, list[Notice]] = defaultdict(list)
        for place, mistakes in self._invalid.items():
            notices[place] += map(invalid_spec, mistakes)
        for fault in faults:
            if fault.place in self._by_place and fault not in self._invalid.get(fault.place, ()):
                message = fault.message
                notices[fault.place].append(Notice("RecordsRefused", message))
        before, self._reported = self._reported, set()
        for place, found in notices.items():
            obj = self._by_place[place]
            if is_kind(obj.key, DNS_ENDPOINT) and _is_ours([*obj.names], config, declared):
                self._reported.add(obj.key)
                self._recorder.record_notices(DNS_ENDPOINT, obj.key, obj.uid, found)
        for key in before - self._reported:
            self._recorder.record_notices(DNS_ENDPOINT, key, "", ())
        due, self._unplanned = self._unplanned | notices.keys(), set(notices)
        for place in due & self._by_place.keys():
            obj = self._by_place[place]
            if is_kind(obj.key, DNS_RECORD) and _is_ours([*obj.names], config, declared):
                self._plans.set(obj.key, [_status(obj, notices.get(place, ()))])


def _status(record: _Object, notices: Sequence[Notice]) -> Status:
    reason = notices[0].reason if notices else "Served"
    message = "; ".join(notice.message for notice in notices)
    ready = condition("Ready", not notices, reason, message, record.generation)
    status = {"observedGeneration": record.generation, "conditions": [ready]}
    return Status(DNS_RECORD, record.key, status)


def _is_ours(names: Sequence[str], config: Config, declared: Sequence[DeclaredResolver]) -> bool:
    """A declared resolver reports on the objects whose names are all in its zones."""
    if config.controller.declared:
        return all_in_zones([zone.name for zone in config.zones], names)
    return not any(all_in_zones(resolver.zones, names) for resolver in declared)
