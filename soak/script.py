"""The sites and hosts of the soak, and the steps that can be applied to them."""

from dataclasses import dataclass
from itertools import product

SITES = {"eu": "127.0.1.1", "us": "127.0.2.1", "ap": "127.0.3.1"}
REPLICAS = {f"{site}-{number}": site for site in SITES for number in (0, 1)}
"""Each one's cluster. A pod that replaces another takes over its name here."""
SURVIVOR = "ap-0"
"""It is never killed or replaced, so that growth has time to show."""
ZONE = "cloud.example.com"
DOMAIN = f"apps.{ZONE}"
"""It exists only because the hosts are below it."""
EXCLUSIVE_TTL = 2


def replicas_of(*sites: str) -> set[str]:
    return {replica for replica, site in REPLICAS.items() if site in sites}


@dataclass(frozen=True)
class Host:
    strategy: str
    order: tuple[str, ...]
    """The tiers, for `failover` and `exclusive`. For `weighted`, the last site weighs nothing."""
    probed: bool

    @property
    def label(self) -> str:
        return f"{self.strategy}-{self.order[0]}{'-probed' * self.probed}"

    @property
    def name(self) -> str:
        return f"{self.label}.{DOMAIN}"


_ORDERS = ("eu", "us", "ap"), ("us", "ap", "eu"), ("ap", "eu", "us")
EXCLUSIVE = [Host("exclusive", _ORDERS[0], False), Host("exclusive", _ORDERS[1], True)]
HOSTS = [
    *(Host(*each) for each in product(("failover", "all", "weighted"), _ORDERS, (False, True))),
    *EXCLUSIVE,
]


@dataclass(frozen=True)
class EmptyNonTerminal:
    label: str = "the hosts' parent"
    name: str = DOMAIN


@dataclass(frozen=True)
class UnknownName:
    """Stands for every random name."""

    label: str = "an unknown name"


Name = Host | EmptyNonTerminal | UnknownName
NAMES: list[Host | EmptyNonTerminal] = [*HOSTS, EmptyNonTerminal()]


@dataclass(frozen=True, order=True)
class Drain:
    """Of one site, for every host."""

    number: int
    site: str
    maker: str
    """The cluster whose API has the object."""
    last_resort: bool = False

    def __str__(self) -> str:
        return f"(drain {self.number} of {self.site}{', last resort' * self.last_resort})"


@dataclass(frozen=True)
class Step:
    action: str
    site: str = ""
    peer: str = ""
    """The other end of a link."""
    hosts: frozenset[Host] = frozenset()
    """Those whose pods or ingress route go from up to down, or back."""
    replica: str = ""
    """For a step that leaves the sibling alone."""
    status: str = ""
    """What a balancer that outlives its cluster replies."""
    drain: Drain | None = None

    @property
    def replicas(self) -> set[str]:
        return {self.replica} if self.replica else replicas_of(self.site)

    def __str__(self) -> str:
        labels = sorted(host.label for host in self.hosts)
        words = self.action, self.replica or self.site, self.peer, self.status, self.drain, *labels
        return " ".join(map(str, filter(None, words)))


PROMOTION = 10 + EXCLUSIVE_TTL
"""Seconds in which a majority must replace an exclusive host's site."""
DETECTION = {
    "flip-pods": 1,
    "flip-routes": 3,
    "lose": 5,
    "lose-behind-balancer": 5,
    "restore-ingress": 4,
    "kill": 5,
    "start": 7,
    "kill-replica": 5,
    "start-replica": 7,
    "replace": 5,
    "freeze": 5,
    "thaw": 5,
    "cut": 5,
    "mend": 3,
    "stop-api": 1,
    "start-api": 5,
    "fill-disk": 1,
    "free-disk": 6,
    "corrupt": 0,
    "drain": 1,
    "undrain": 1,
    "rest": PROMOTION,
}
"""Seconds from the end of a step until every nameserver must have caught up with it."""
LOSSES = "lose", "lose-behind-balancer"
STALE_AFTER = 2
"""Seconds for which a replica's API refuses connections before it calls its report stale."""
