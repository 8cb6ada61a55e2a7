"""Decides what to change in the parent zone. No I/O."""

from collections.abc import Collection

from gslbdns.config.schema import ZoneConfig
from gslbdns.delegation.records import ADDRESS_TYPES, Delegation, RecordSet, listed
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.names import is_within
from gslbdns.model.value import Value

RRsetKey = tuple[str, str]
"""An owner name and a record type."""


class ParentRecords(Value, frozen=True):
    """The records that the parent zone currently has for one delegation."""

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


class UpdatePlan(Value, frozen=True):
    before: ParentRecords
    changes: dict[RRsetKey, RecordSet | None]
    """The new content of each RRset that changes. None deletes it."""
    notes: tuple[str, ...]

    def lines(self) -> list[str]:
        """The changes as the lines of a diff."""
        lines = []
        for key, record in self.changes.items():
            held = self.before.records.get(key)
            old, new = held.lines() if held else [], record.lines() if record else []
            lines += [f"- {line}" for line in old if line not in new]
            lines += [f"+ {line}" for line in new if line not in old]
        return lines


def make_plan(
    wanted: Delegation, held: ParentRecords, take_over: Collection[str] = ()
) -> UpdatePlan:
    """Raises FaultError if a name to change may be someone else's and is not in `take_over`."""
    zone, delegated = wanted.zone, held.values(wanted.zone, "NS")
    faults = _cname_faults(wanted, held)
    if not faults and zone not in take_over:
        faults = _takeover_faults(wanted, held)
    target: dict[RRsetKey, RecordSet | None] = {(zone, "NS"): wanted.ns_records()}
    notes = []
    for name in sorted(delegated | wanted.nameservers.keys()):
        present = held.values(name, *ADDRESS_TYPES)
        needed = set(wanted.nameservers.get(name, ()))
        if name in held.out_of_zone:
            if needed:
                notes.append(f"{name} is not in {held.parent}: its zone must give {listed(needed)}")
        elif _is_ours(name, wanted, held) or not present or name in take_over:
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
    changes = {s: r for s, r in target.items() if s not in held.records or held.records[s] != r}
    return UpdatePlan(held, changes, tuple(notes))


def _is_ours(name: str, wanted: Delegation, held: ParentRecords) -> bool:
    """Whether `name` is glue, or a current nameserver with a name generated for this zone."""
    if is_within(name, wanted.zone):
        return True
    delegated = held.values(wanted.zone, "NS")
    if delegated.isdisjoint(wanted.nameservers):
        # The whole NS set changes, so resolvers that have cached it still need the old names.
        return False
    prefix, suffix = ZoneConfig(wanted.zone, held.parent).nameserver_of("*").split("*")
    return name in delegated and name.startswith(prefix) and name.endswith(suffix)


def _cname_faults(wanted: Delegation, held: ParentRecords) -> list[Fault]:
    # A server ignores records added beside a CNAME, yet reports success (RFC 2136, 3.4.2.2).
    return [
        Fault(name, f"it is a CNAME for {listed(alias)}", "remove the CNAME, or use another name")
        for name in (wanted.zone, *sorted(wanted.nameservers))
        if (alias := held.values(name, "CNAME"))
    ]


def _takeover_faults(wanted: Delegation, held: ParentRecords) -> list[Fault]:
    if held.would_hide_records:
        problem = f"{held.parent} has records at or below it, which a delegation would hide"
        remedy = f"once the fleet serves all that are needed, pass --take-over {wanted.zone}"
        return [Fault(wanted.zone, problem, remedy)]
    # A fleet changes one cluster at a time, so no server in common suggests another fleet.
    delegated = held.values(wanted.zone, "NS")
    present = {address for name in delegated for address in held.values(name, *ADDRESS_TYPES)}
    needed = {address for addresses in wanted.nameservers.values() for address in addresses}
    kept = delegated & wanted.nameservers.keys()
    if not delegated or present & needed or kept & held.out_of_zone or (kept and not present):
        return []
    problem = f"it is delegated to {listed(delegated)}, and none of those servers would remain"
    remedy = f"if they are not another fleet's, pass --take-over {wanted.zone}"
    return [Fault(wanted.zone, problem, remedy)]
