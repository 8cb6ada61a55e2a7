"""What one step of the engine asks of the world."""

from dataclasses import dataclass, field

from gslbdns.model.answer import TableUpdate
from gslbdns.model.decision import Decision
from gslbdns.model.keys import EntryKey
from gslbdns.model.probe import Probe


@dataclass(slots=True)
class Effects:
    table: TableUpdate | None = None
    decisions: list[tuple[Decision | None, Decision | None]] = field(default_factory=list)
    """Each changed host's decision before and after."""
    start: list[Probe] = field(default_factory=list)
    stop: list[Probe] = field(default_factory=list)
    entries: set[tuple[str, EntryKey]] = field(default_factory=set)
    """Cluster and key of every changed entry."""
    contacts: set[str] = field(default_factory=set)
    """Clusters whose `Contact` has changed."""
    staleness: set[str] = field(default_factory=set)
    """Clusters whose readiness has ceased to be current, or is so again."""
    ledger_changed: bool = False
    """Something has changed that `EngineView.ledger_snapshot` holds."""
    lasting: bool = False
    """Something worth storing has changed, and not just a count of endpoints or a vote."""
    failures: dict[str, Exception] = field(default_factory=dict)
    """Names that could not be decided, through a bug. Each keeps its last answer."""
    busy: bool = False
    """Work is left over, so the next step should come at once."""
    due: float = 0.0
    """Otherwise, when it must come if no input does."""
