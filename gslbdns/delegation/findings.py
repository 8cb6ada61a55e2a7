"""The result of `delegation verify`."""

from gslbdns.model.value import Value


class DelegationFinding(Value, frozen=True):
    code: str
    """A stable identifier for scripts. docs/guides/delegation.md lists them all."""
    place: str
    problem: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.code}: {self.place}: {self.problem}; {self.remedy}"


class AddressStatus(Value, frozen=True):
    """Whether one nameserver address answered for the zone: "ok", or what happened instead."""

    name: str
    address: str
    udp: str
    tcp: str


class VerifyResult(Value, frozen=True):
    zone: str
    parent: str | None
    nameservers: tuple[AddressStatus, ...]
    hosts: tuple[str, ...]
    faults: tuple[DelegationFinding, ...]
    warnings: tuple[DelegationFinding, ...]


class FindingSet:
    def __init__(self) -> None:
        self.faults: dict[DelegationFinding, None] = {}
        self.warnings: dict[DelegationFinding, None] = {}

    def fault(self, code: str, place: str, problem: str, remedy: str) -> None:
        self.faults[DelegationFinding(code, place, problem, remedy)] = None

    def warn(self, code: str, place: str, problem: str, remedy: str) -> None:
        self.warnings[DelegationFinding(code, place, problem, remedy)] = None
