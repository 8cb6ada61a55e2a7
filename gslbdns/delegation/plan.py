"""Decides what to change in the parent zone. No I/O."""

from collections.abc import Collection

from msgspec.structs import replace

from gslbdns.config.schema import ZoneConfig
from gslbdns.delegation.records import ADDRESS_TYPES, Delegation, RecordSet, listed
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.names import is_within
from gslbdns.model.value import Value

RRsetKey = tuple[str, str]
"""An owner name and a record type."""


class ParentRecords(Value, frozen=True):
    parent: str
    records: dict[RRsetKey, RecordSet | None]
    """None for an RRset that does not exist. One that could not be read has no entry."""
    out_of_zone: frozenset[str] = frozenset()
    """The nameservers whose address records are in a zone other than the parent."""
    would_hide_records: bool = False
    """The zone is not delegated, and the parent has records at or below its name."""

    def values(self, name: str, *types: str) -> set[str]:
        found = (self.records.get((name, rdtype)) for rdtype in types)
        return {value.removesuffix(".") for record in found if record for value in record.values}

    def new_addresses(self, zone: str, nameserver: str, addresses: Collection[str]) -> set[str]:
        """Those to which the parent does not yet send resolvers."""
        if nameserver not in self.values(zone, "NS"):
            return set(addresses)
        is_ours = nameserver not in self.out_of_zone
        return set(addresses) - self.values(nameserver, *ADDRESS_TYPES) if is_ours else set()


class UpdatePlan(Value, frozen=True):
    before: ParentRecords
    changes: dict[RRsetKey, RecordSet | None]
    """The new content of each RRset that changes. None deletes it."""
    notes: tuple[str, ...]

    @property
    def after(self) -> ParentRecords:
        return replace(self.before, records=self.before.records | self.changes)

    def lines(self) -> list[str]:
        lines = []
        for key, record in self.changes.items():
            current = self.before.records.get(key)
            old, new = current.lines() if current else [], record.lines() if record else []
            lines += [f"- {line}" for line in old if line not in new]
            lines += [f"+ {line}" for line in new if line not in old]
        return lines


def make_plan(
    wanted: Delegation, current: ParentRecords, take_over: Collection[str] = ()
) -> UpdatePlan:
    """Raises FaultError if a name to change may be someone else's and is not in `take_over`."""
    zone, delegated = wanted.zone, current.values(wanted.zone, "NS")
    faults = _cname_faults(wanted, current)
    if not faults and zone not in take_over:
        faults = _takeover_faults(wanted, current)
    target: dict[RRsetKey, RecordSet | None] = {(zone, "NS"): wanted.ns_records()}
    notes = []
    for name in sorted(delegated | wanted.nameservers.keys()):
        present = current.values(name, *ADDRESS_TYPES)
        needed = set(wanted.nameservers.get(name, ()))
        if name in current.out_of_zone:
            if needed:
                notes.append(
                    f"{name} is not in {current.parent}: its zone must give {listed(needed)}"
                )
        elif _is_ours(name, wanted, current) or not present or name in take_over:
            target |= {(name, rdtype): None for rdtype in ADDRESS_TYPES}
            target |= {(name, record.type): record for record in wanted.address_records(name)}
        elif not needed:
            notes.append(f"{name} keeps its addresses, as something else may use them")
        elif present != needed:
            problem = f"it is {listed(present)}, not {listed(needed)}, and may be another's"
            remedy = f"if nothing else uses the name, pass --take-over {name}"
            faults.append(Fault(name, problem, remedy))
    if faults:
        raise FaultError(faults)
    changes = {
        s: r for s, r in target.items() if s not in current.records or current.records[s] != r
    }
    return UpdatePlan(current, changes, tuple(notes))


def _is_ours(name: str, wanted: Delegation, current: ParentRecords) -> bool:
    """Whether `name` is glue, or a current nameserver with a name generated for this zone."""
    if is_within(name, wanted.zone):
        return True
    delegated = current.values(wanted.zone, "NS")
    if delegated.isdisjoint(wanted.nameservers):
        # The whole NS set changes, so resolvers that have cached it still need the old names.
        return False
    prefix, suffix = ZoneConfig(wanted.zone, current.parent).nameserver_of("*").split("*")
    return name in delegated and name.startswith(prefix) and name.endswith(suffix)


def _cname_faults(wanted: Delegation, current: ParentRecords) -> list[Fault]:
    # A server ignores records added beside a CNAME, yet reports success (RFC 2136, 3.4.2.2).
    return [
        Fault(name, f"it is a CNAME for {listed(alias)}", "remove the CNAME, or use another name")
        for name in (wanted.zone, *sorted(wanted.nameservers))
        if (alias := current.values(name, "CNAME"))
    ]


def _takeover_faults(wanted: Delegation, current: ParentRecords) -> list[Fault]:
    if current.would_hide_records:
        problem = f"{current.parent} has records at or below it, which a delegation would hide"
        remedy = f"once the fleet serves all that are needed, pass --take-over {wanted.zone}"
        return [Fault(wanted.zone, problem, remedy)]
    # A fleet changes one cluster at a time, so no server in common suggests another fleet.
    delegated = current.values(wanted.zone, "NS")
    present = {address for name in delegated for address in current.values(name, *ADDRESS_TYPES)}
    needed = {address for addresses in wanted.nameservers.values() for address in addresses}
    kept = delegated & wanted.nameservers.keys()
    if not delegated or present & needed or kept & current.out_of_zone or (kept and not present):
        return []
    problem = f"it is delegated to {listed(delegated)}, and none of those servers would remain"
    remedy = f"if they are not another fleet's, pass --take-over {wanted.zone}"
    return [Fault(wanted.zone, problem, remedy)]
