"""Which drains each replica knows of: from the fleet, its API, its saved state and the ledger."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

from soak.ranks import Drained
from soak.script import REPLICAS, SITES, Drain

Event = tuple[Literal["made", "ended"], Drain]


@dataclass(frozen=True)
class Known:
    """A ledger is written only while its cluster has a leader, which the steps do not always
    settle. So an event is known for certain, or only possibly."""

    certain: frozenset[Event] = frozenset()
    possible: frozenset[Event] = frozenset()
    """Includes `certain`."""

    def __or__(self, other: Self) -> "Known":
        return Known(self.certain | other.certain, self.possible | other.possible)


class Drains:
    def __init__(self) -> None:
        self.made = 0
        self.in_force: set[Drain] = set()
        self._in_api = dict.fromkeys(SITES, Known())
        """Drain objects and the ledger ConfigMap."""
        self._in_memory = dict.fromkeys(REPLICAS, Known())
        self._saved = dict.fromkeys(REPLICAS, Known())

    def make(self, drain: Drain) -> None:
        self.made += 1
        self.in_force.add(drain)
        self._write(drain.maker, ("made", drain))

    def lift(self, drain: Drain, cluster: str) -> None:
        self.in_force.remove(drain)
        if cluster == drain.maker:
            # A deleted object leaves nothing in the API, until the ledger is written.
            ended = frozenset[Event]([("ended", drain)])
            for replica in (each for each, site in REPLICAS.items() if site == cluster):
                self._in_memory[replica] |= Known(ended, ended)
        else:
            self._write(cluster, ("ended", drain))
        stored = self._in_api[drain.maker]
        self._in_api[drain.maker] = Known(stored.certain - {("made", drain)}, stored.possible)

    def knows(self, replica: str, drain: Drain) -> bool:
        return ("made", drain) in self._in_memory[replica].certain

    def lose_saved(self, replica: str) -> None:
        self._saved[replica] = Known()

    def start(self, replica: str) -> None:
        self._in_memory[replica] = self._saved[replica]

    def read_api(self, replica: str) -> None:
        self._in_memory[replica] |= self._in_api[REPLICAS[replica]]

    def hear(self, replica: str, others: Iterable[str]) -> None:
        for other in others:
            self._in_memory[replica] |= self._in_memory[other]

    def save(self, replica: str) -> None:
        self._saved[replica] = self._in_memory[replica]

    def write_ledger(self, replica: str, *, has_leader: bool) -> None:
        known = self._in_memory[replica]
        self._in_api[REPLICAS[replica]] |= known if has_leader else Known(possible=known.possible)

    def drained(self, replica: str, site: str) -> set[Drained]:
        known, states = self._in_memory[replica], set[Drained](["no"])
        drains = {drain for _, drain in known.possible if drain.site == site}
        # Plain drains come last, since they override the others.
        for drain in sorted(drains, key=lambda drain: not drain.last_resort):
            if ("ended", drain) not in known.certain:
                if ("made", drain) in known.certain and ("ended", drain) not in known.possible:
                    states.clear()
                states.add("last resort" if drain.last_resort else "fully")
        return states

    def _write(self, cluster: str, event: Event) -> None:
        self._in_api[cluster] |= Known(frozenset([event]), frozenset([event]))
