"""The resource usage of pods and nodes, rounded as kubectl rounds it."""

import math
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple, Self, TypeVar

from gslbdns.documents.fields import quote

_TOO_LARGE = 2**63


class Usage(NamedTuple):
    """Cores and bytes. They stay exact until shown, since kubectl rounds only after adding."""

    cpu: Decimal = Decimal(0)
    memory: Decimal = Decimal(0)
    swap: Decimal = Decimal(0)

    @classmethod
    def read(cls, quantities: dict[str, str | float]) -> Self:
        """Raises ValueError for a value that is not a Kubernetes quantity."""
        return cls(*(_quantity(quantities.get(name, 0)) for name in cls._fields))

    @classmethod
    def total(cls, parts: Iterable["Usage"]) -> Self:
        return cls(*(sum(column, Decimal(0)) for column in zip(*parts, strict=True)))

    def rounded(self, resource: str) -> int:
        """Millicores or bytes, rounded up."""
        amount: Decimal = getattr(self, resource)
        return math.ceil(amount * 1000 if resource == "cpu" else amount)

    def text(self, resource: str) -> str:
        rounded = self.rounded(resource)
        return f"{rounded}m" if resource == "cpu" else f"{rounded // 2**20}Mi"

    def percent(self, resource: str, of: "Usage") -> int:
        """Computed in floating point and truncated, as in kubectl: 29 of 100 is 28%."""
        used, available = (math.ceil(getattr(each, resource) * 1000) for each in (self, of))
        return int(float(used) / float(available) * 100) if available else 0


class PodUsage(NamedTuple):
    cluster: str
    namespace: str
    name: str
    containers: tuple[tuple[str, Usage], ...]
    usage: Usage
    node: str = ""


class NodeUsage(NamedTuple):
    cluster: str
    name: str
    usage: Usage | None
    """None if the node has no metrics."""
    available: Usage | None
    """None if metrics remain for a node that has been deleted."""
    reports_swap: bool = False
    namespace: str = ""


Row = TypeVar("Row", PodUsage, NodeUsage)


def _quantity(written: str | float) -> Decimal:
    from kubernetes.utils.quantity import parse_quantity

    try:
        amount: Decimal = parse_quantity(str(written))
        if 0 <= amount < _TOO_LARGE:
            return amount
    except (ValueError, ArithmeticError):
        pass
    raise ValueError(f"{quote(written)} is not a quantity")
