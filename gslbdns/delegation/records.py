"""The records that a parent zone needs in order to delegate a zone."""

from collections.abc import Collection, Iterable

from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.names import is_within
from gslbdns.model.value import Value

ADDRESS_TYPES = ("A", "AAAA")


class RecordSet(Value, frozen=True):
    name: str
    type: str
    ttl: int
    values: tuple[str, ...]
    """The RDATA in zone file format, sorted."""

    def lines(self) -> list[str]:
        return [f"{self.name}. {self.ttl} IN {self.type} {value}" for value in self.values]


class Delegation(Value, frozen=True):
    zone: str
    ttl: int
    nameservers: dict[str, tuple[str, ...]]
    """Each nameserver's addresses. The tuple is empty if they are unknown."""
    parent: str | None = None
    keys: str = ""
    """The folder of its DNSSEC keys, by a config file."""
    signed: bool = False
    longest_ttl: int = 0
    """Of the signed zone's records, by a running replica."""
    ds: tuple[str, ...] | None = None
    """The DS records that the parent should have. None leaves them as they are."""

    @property
    def assumed_parent(self) -> str:
        return self.parent or self.zone.partition(".")[2]

    def ns_records(self) -> RecordSet:
        targets = tuple(sorted(f"{name}." for name in self.nameservers))
        return RecordSet(self.zone, "NS", self.ttl, targets)

    def ds_records(self) -> RecordSet | None:
        return RecordSet(self.zone, "DS", self.ttl, self.ds) if self.ds else None

    def address_records(self, name: str) -> list[RecordSet]:
        addresses = sorted(self.nameservers.get(name, ()))
        ipv4, ipv6 = [a for a in addresses if ":" not in a], [a for a in addresses if ":" in a]
        by_type = {"A": tuple(ipv4), "AAAA": tuple(ipv6)}
        return [RecordSet(name, t, self.ttl, values) for t, values in by_type.items() if values]

    def records(self) -> list[RecordSet]:
        parent = self.assumed_parent
        within = sorted(name for name in self.nameservers if is_within(name, parent))
        addresses = (record for name in within for record in self.address_records(name))
        return [*addresses, self.ns_records(), *filter(None, [self.ds_records()])]


def outermost(zones: Collection[str]) -> list[str]:
    """A zone within another served zone is reached through the outer one's delegation."""
    return [zone for zone in zones if not any(zone.endswith(f".{other}") for other in zones)]


def listed(values: Iterable[str]) -> str:
    return ", ".join(sorted(values)) or "none"


def require_addresses(delegations: Iterable[Delegation]) -> None:
    """Raise FaultError unless every nameserver has an address: resolvers would fail on it."""
    faults = []
    for delegation in delegations:
        if not delegation.nameservers:
            remedy = "give --config or --server"
            faults.append(Fault(delegation.zone, "no nameserver is known", remedy))
        for name, addresses in sorted(delegation.nameservers.items()):
            if not addresses:
                problem = f"no address is known for the nameserver {name}"
                remedy = f"pass --address {name}=IP, that cluster's --config, or --server"
                faults.append(Fault(delegation.zone, problem, remedy))
    if faults:
        raise FaultError(faults)
