"""The sites and hosts of the soak, and the steps that can be applied to them."""

from dataclasses import dataclass
from itertools import product

SITES = {"eu": "127.0.1.1", "us": "127.0.2.1", "ap": "127.0.3.1"}
SURVIVOR = "ap"
"""Its replica is never killed, so that growth has time to show."""
ZONE = "cloud.example.com"
DOMAIN = f"apps.{ZONE}"
"""It exists only because the hosts are below it."""


@dataclass(frozen=True)
class Host:
    strategy: str
    order: tuple[str, ...]
    """The tiers, for `failover`. For `weighted`, the last site weighs nothing."""
    probed: bool

    @property
    def label(self) -> str:
        return f"{self.strategy}-{self.order[0]}{'-probed' * self.probed}"

    @property
    def name(self) -> str:
        return f"{self.label}.{DOMAIN}"


_ORDERS = ("eu", "us", "ap"), ("us", "ap", "eu"), ("ap", "eu", "us")
HOSTS = [Host(*each) for each in product(("failover", "all", "weighted"), _ORDERS, (False, True))]


@dataclass(frozen=True)
class EmptyNonTerminal:
    label: str = "the hosts' parent"
    name: str = DOMAIN


Name = Host | EmptyNonTerminal
NAMES: list[Name] = [*HOSTS, EmptyNonTerminal()]


@dataclass(frozen=True)
class Step:
    action: str
    site: str
    peer: str = ""
    """The other end of a link."""
    hosts: frozenset[Host] = frozenset()
    """Those whose pods or ingress route go from up to down, or back."""

    def __str__(self) -> str:
        words = self.action, self.site, self.peer, *sorted(host.label for host in self.hosts)
        return " ".join(filter(None, words))


DETECTION = {
    "flip-pods": 1,
    "flip-routes": 3,
    "lose": 5,
    "restore-ingress": 4,
    "kill": 5,
    "start": 7,
    "freeze": 5,
    "thaw": 5,
    "cut": 5,
    "mend": 3,
    "stop-api": 1,
    "start-api": 5,
    "fill-disk": 1,
    "free-disk": 6,
    "corrupt": 0,
}
"""Seconds from the end of a step until every nameserver must have caught up with it."""
STALE_AFTER = 2
"""Seconds for which a replica's API refuses connections before it calls its report stale."""
