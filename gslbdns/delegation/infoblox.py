"""Reads and updates a delegation in Infoblox, where one `zone_delegated` holds NS and glue."""

from ipaddress import ip_address

import msgspec

from gslbdns.delegation.plan import ParentRecords, RRsetKey, UpdatePlan
from gslbdns.delegation.records import ADDRESS_TYPES, Delegation, RecordSet
from gslbdns.delegation.wapi import Wapi
from gslbdns.model.names import canonical_name, name_and_ancestors

_MORE_FIELDS = "delegated_ttl,use_delegated_ttl,locked,disable,ns_group"
_INHERITED = -1
"""Stands for the TTL of a delegation that has none of its own."""


class _Server(msgspec.Struct):
    name: str
    address: str

    def __post_init__(self) -> None:
        self.name, self.address = canonical_name(self.name), str(ip_address(self.address))


class _Zone(msgspec.Struct):
    ref: str = msgspec.field(name="_ref")
    delegate_to: list[_Server] = []
    delegated_ttl: int = _INHERITED
    use_delegated_ttl: bool = False
    locked: bool = False
    disable: bool = False
    ns_group: str | None = None

    @property
    def ttl(self) -> int:
        return self.delegated_ttl if self.use_delegated_ttl else _INHERITED

    @property
    def servers(self) -> set[tuple[str, str]]:
        return {(each.name, each.address) for each in self.delegate_to}


class Infoblox:
    def __init__(self, wapi: Wapi, view: str) -> None:
        self._wapi = wapi
        self._view = view

    def read(self, wanted: Delegation) -> ParentRecords:
        return ParentRecords(self._parent_of(wanted), _records(wanted, self._find(wanted.zone)))

    def apply(self, wanted: Delegation, plan: UpdatePlan) -> None:
        """WAPI has no compare-and-swap, so the object is read just before, and read back."""
        found = self._find(wanted.zone)
        if _records(wanted, found) != plan.before.records:
            problem = f"{wanted.zone} has changed since the plan was made: nothing was written"
            raise self._wapi.fault(problem, "run this again for a new plan")
        if found and (found.locked or found.ns_group):
            problem = "is locked" if found.locked else "takes its servers from a name server group"
            raise self._wapi.fault(f"{wanted.zone} {problem}", "change that in the grid first")
        after = plan.after
        servers = {
            (name, address)
            for name in after.values(wanted.zone, "NS")
            for address in after.values(name, *ADDRESS_TYPES)
        }
        fields: dict[str, object] = {}
        if not found or found.servers != servers:
            fields["delegate_to"] = [{"name": n, "address": a} for n, a in sorted(servers)]
        if not found or found.ttl != wanted.ttl:
            fields |= {"delegated_ttl": wanted.ttl, "use_delegated_ttl": True}
        if found:
            self._wapi.request("PUT", found.ref, body=fields)
        else:
            identity = {"fqdn": wanted.zone, "view": self._view}
            self._wapi.request("POST", "zone_delegated", body=identity | fields)
        written = self._find(wanted.zone)
        if not written or (written.servers, written.ttl) != (servers, wanted.ttl):
            problem = f"it accepted the change, but {wanted.zone} is not as planned"
            raise self._wapi.fault(problem, "look for another writer, and run this again")

    def _parent_of(self, wanted: Delegation) -> str:
        """A wrong view, or a user with no rights, finds no parent, and so no absent delegation."""
        for name in [wanted.parent] if wanted.parent else name_and_ancestors(wanted.zone)[1:]:
            if self._wapi.search("zone_auth", _Zone, {"fqdn": name, "view": self._view}):
                return name
        problem = f"the view {self._view} has no zone {wanted.parent or f'above {wanted.zone}'}"
        raise self._wapi.fault(problem, "check the view, and the user's rights")

    def _find(self, zone: str) -> _Zone | None:
        query = {"fqdn": zone, "view": self._view, "_return_fields+": _MORE_FIELDS}
        found = self._wapi.search("zone_delegated", _Zone, query)
        if len(found) > 1 or any(each.disable for each in found):
            problem = f"{zone} is there more than once" if found[1:] else f"{zone} is disabled"
            raise self._wapi.fault(problem, "mend it in the grid")
        return next(iter(found), None)


def _records(wanted: Delegation, found: _Zone | None) -> dict[RRsetKey, RecordSet | None]:
    servers = found.servers if found else set()
    addresses = {name: tuple(a for n, a in servers if n == name) for name, _ in servers}
    current = Delegation(wanted.zone, found.ttl if found else 0, addresses)
    records: dict[RRsetKey, RecordSet | None] = {
        (wanted.zone, "NS"): current.ns_records() if servers else None
    }
    for name in {*addresses, *wanted.nameservers}:
        records |= {(name, rdtype): None for rdtype in ADDRESS_TYPES}
        records |= {(name, each.type): each for each in current.address_records(name)}
    return records
