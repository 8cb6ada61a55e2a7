"""Faults and notices, which report bad input to users."""

from collections.abc import Iterable
from typing import Literal

from gslbdns.model.value import Value

FaultCode = Literal["", "GeoipUnreadable", "NamespaceMissing", "NamespaceTerminating"]
"""Only a fault that code acts on has a code. No decision may depend on a fault's wording."""


class Fault(Value, frozen=True):
    """One mistake: where it is, what is wrong (quoting the value), and how to fix it."""

    place: str
    problem: str
    remedy: str
    """Empty where `problem` is another process's whole message, remedy included."""
    code: FaultCode = ""

    @property
    def message(self) -> str:
        return self.problem + (self.remedy and f"; {self.remedy}")

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"


class BadValueError(ValueError):
    """A mistake in one value. The caller knows its place, and makes a Fault of it."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem}; {remedy}")
        self.problem = problem
        self.remedy = remedy

    @classmethod
    def of(cls, error: ValueError) -> "BadValueError":
        return error if isinstance(error, cls) else cls(str(error), "correct the value")


class FaultError(Exception):
    """Every mistake found in one input. The command line prints it without a traceback."""

    def __init__(self, faults: Fault | Iterable[Fault]) -> None:
        self.faults = (faults,) if isinstance(faults, Fault) else tuple(faults)
        super().__init__("\n".join(map(str, self.faults)))


class Notice(Value, frozen=True):
    """A problem that does not stop the answers. It becomes a condition or an Event."""

    reason: str
    """One CamelCase word, as in a Kubernetes condition."""
    message: str
    """What is wrong, and how to fix it."""
