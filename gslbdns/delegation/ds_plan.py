"""Adds the DS to the plan of `delegation apply`, and keeps out nameservers that cannot sign."""

from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from gslbdns.delegation.plan import UpdatePlan
from gslbdns.delegation.records import Delegation, listed
from gslbdns.delegation.served_keys import NoOfferError, ask_for_keys, offered_ds
from gslbdns.model.fault import Fault, FaultError


def with_ds(
    wanted: Delegation,
    plan: UpdatePlan,
    require_wait: Callable[[Sequence[str]], None],
    timeout: float,
) -> UpdatePlan:
    """`require_wait` raises NoOfferError if it is too early for these to be the first DS."""
    zone, before = wanted.zone, plan.before
    delegated, present = before.values(zone, "NS"), before.values(zone, "DS")
    can_write = (zone, "DS") in before.records
    try:
        if delegated and delegated != wanted.nameservers.keys():
            raise NoOfferError("the nameservers change; run this again afterwards")
        offered = offered_ds(zone, ask_for_keys(zone, wanted.nameservers, timeout))
        if can_write and delegated and not present:
            require_wait(offered)
    except NoOfferError as error:
        return replace(plan, notes=(*plan.notes, f"the DS is left as it is, as {error}"))
    record = replace(wanted, ds=offered).ds_records()
    if not can_write:
        lines = listed(record.lines() if record else ())
        note = f"when `gslbdns dnssec status` says so, set the DS by hand to: {lines}"
        return replace(plan, notes=(*plan.notes, note))
    if present == set(offered):
        return plan
    return replace(plan, changes={**plan.changes, (zone, "DS"): record})


def require_signing(
    wanted: Delegation, plan: UpdatePlan, take_over: Collection[str], timeout: float
) -> None:
    """Raises FaultError if the plan sends resolvers to a server whose answers they would reject."""
    zone, before = wanted.zone, plan.before
    if not (parent_ds := plan.after.values(zone, "DS")):
        return
    faults = []
    for name, addresses in wanted.nameservers.items():
        new = before.new_addresses(zone, name, addresses)
        servers = ask_for_keys(zone, {name: new}, timeout) if new else {}
        for place, keys in servers.items():
            if keys.error and name not in take_over:
                problem = f"the parent has a DS, and this cannot be asked for keys ({keys.error})"
                remedy = f"if it is sure to sign, pass --take-over {name}"
                faults.append(Fault(place, problem, remedy))
            elif not (keys.error or keys.signs_under(zone, parent_ds)):
                problem = f"it does not sign with a key of the parent's DS ({listed(parent_ds)})"
                remedy = "give it the zone's keys, or remove the DS and wait for its TTL"
                faults.append(Fault(place, problem, remedy))
    if faults:
        raise FaultError(faults)
