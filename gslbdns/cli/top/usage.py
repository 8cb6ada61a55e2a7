"""What pods and nodes use, and kubectl's arithmetic for showing it."""

import math
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple, Self

from gslbdns.documents.fields import quote

_TOO_LARGE = 2**63


class Usage(NamedTuple):
    """Cores and bytes. They stay exact until shown, since kubectl rounds only after adding."""

    cpu: Decimal = Decimal(0)
    memory: Decimal = Decimal(0)
    swap: Decimal = Decimal(0)

    @classmethod
    def read(cls, quantities: dict[str, str | float]) -> Self:
        """Raises ValueError."""
        return cls(*(_quantity(quantities.get(name, 0)) for name in cls._fields))

    @classmethod
    def total(cls, parts: Iterable["Usage"]) -> Self:
        return cls(*(sum(column, Decimal(0)) for column in zip(*parts, strict=True)))

    def whole(self, resource: str) -> int:
        """Millicores or bytes, rounded up."""
        amount: Decimal = getattr(self, resource)
        return math.ceil(amount * 1000 if resource == "cpu" else amount)

    def text(self, resource: str) -> str:
        whole = self.whole(resource)
        return f"{whole}m" if resource == "cpu" else f"{whole // 2**20}Mi"

    def percent(self, resource: str, of: "Usage") -> int:
        """In floating point and truncated, as kubectl has it: 29 of 100 is 28%."""
        used, available = (math.ceil(getattr(each, resource) * 1000) for each in (self, of))
        return int(float(used) / float(available) * 100) if available else 0


class Pod(NamedTuple):
    cluster: str
    namespace: str
    name: str
    containers: tuple[tuple[str, Usage], ...]
    usage: Usage
    node: str = ""


class Node(NamedTuple):
    cluster: str
    name: str
    usage: Usage | None
    """None where the node has no metrics."""
    available: Usage | None
    """None where there are metrics of a node that is gone."""
    reports_swap: bool = False
    namespace: str = ""


def _quantity(written: str | float) -> Decimal:
    from kubernetes.utils.quantity import parse_quantity

    try:
        amount: Decimal = parse_quantity(str(written))
        if 0 <= amount < _TOO_LARGE:
            return amount
    except (ValueError, ArithmeticError):
        pass
    raise ValueError(f"{quote(written)} is not a quantity")
