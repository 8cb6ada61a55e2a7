"""What the responder counts. Plain integers: a metrics library would double a query's cost."""

from collections import defaultdict

from msgspec import Struct

from gslbdns.dns import codes
from gslbdns.dns.reply import Served


class Counts(Struct):
    queries: list[tuple[str, str, int]]
    """By type and response code."""
    answers: list[tuple[Served, int]]
    events: dict[str, int]


class Counters:
    def __init__(self) -> None:
        self.queries = {qtype: [0] * (codes.BADVERS + 1) for qtype in codes.TYPE_NAMES}
        self.answers: defaultdict[Served, int] = defaultdict(int)
        self.events: defaultdict[str, int] = defaultdict(int)

    def take(self) -> Counts:
        queries = []
        for qtype, counts in self.queries.items():
            if any(counts):
                name = codes.TYPE_NAMES[qtype]
                queries += [(name, codes.RCODE_NAMES[r], n) for r, n in enumerate(counts) if n]
                counts[:] = [0] * len(counts)
        taken = Counts(queries, list(self.answers.items()), dict(self.events))
        self.answers.clear()
        self.events.clear()
        return taken
