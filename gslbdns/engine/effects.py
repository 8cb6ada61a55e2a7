"""The results of one step of the engine, which its caller must act on."""

from dataclasses import dataclass, field

from gslbdns.model.answer import TableUpdate
from gslbdns.model.decision import Decision
from gslbdns.model.keys import EntryKey
from gslbdns.model.probe import Probe
from gslbdns.model.token import Token


@dataclass(slots=True)
class Effects:
    table: TableUpdate | None = None
    lease_ends: float | None = None
    """A renewed lease, which must reach the workers with `table` or after it."""
    vote_is_due: bool = False
    """The caller should run a round of this cluster's vote. See `Engine.open_vote`."""
    decisions: list[tuple[Decision | None, Decision | None]] = field(default_factory=list)
    """Each changed host's decision before and after."""
    start: list[Probe] = field(default_factory=list)
    stop: list[Probe] = field(default_factory=list)
    entries: set[tuple[str, EntryKey]] = field(default_factory=set)
    """The cluster and key of every changed entry."""
    contacts: set[str] = field(default_factory=set)
    """The clusters whose `Contact` has changed."""
    staleness: set[str] = field(default_factory=set)
    """The clusters whose readiness has become stale, or current again."""
    tokens: list[Token] = field(default_factory=list)
    """The ACME tokens that have arrived in other replicas' reports."""
    ledger_changed: bool = False
    should_persist: bool = False
    """A change is worth persisting. Endpoint counts and votes alone are not."""
    failures: dict[str, Exception] = field(default_factory=dict)
    """The names that a bug kept from being decided. Each keeps its last answer, but an exclusive
    or a new host gets SERVFAIL."""
    busy: bool = False
    """Work is left over, so the next step should come at once."""
    due: float = 0.0
    """When the next step must come, if the engine is not busy and gets no input."""
