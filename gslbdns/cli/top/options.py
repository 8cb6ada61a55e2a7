"""What one run of `top` reads, and how it prints it."""

from collections.abc import Sequence
from typing import NamedTuple


class TopOptions(NamedTuple):
    kubeconfig: str | None
    contexts: Sequence[str]
    clusters: Sequence[str]
    """Contexts or Karmada members, by their names in the CLUSTER column."""
    request_timeout: float
    name: str | None
    host: str | None
    namespace: str | None
    """None means each context's own namespace, and empty means all namespaces."""
    selector: str
    sort_by: str | None
    show_swap: bool
    no_headers: bool
    output: str | None
    field_selector: str = ""
    containers: bool = False
    total: bool = False
    show_capacity: bool = False

    @property
    def wide(self) -> bool:
        return self.output == "wide"

    @property
    def resources(self) -> Sequence[str]:
        return ("cpu", "memory", "swap") if self.show_swap else ("cpu", "memory")
