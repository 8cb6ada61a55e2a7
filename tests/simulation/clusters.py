"""What is really so in a cluster, what its API says of that, and what its address replies."""

from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from gslbdns.model.entries import Site
from gslbdns.model.policy import Failback, Policy
from gslbdns.model.probe import Outcome
from tests.lab.virtual import ADDRESS, FAILOVER, HTTP, ZONE, claim

PLAIN, PROBED, MANUAL, WEIGHTED, SPREAD, DRAINED = (
    f"{name}.{ZONE}" for name in ("plain", "probed", "manual", "weighted", "spread", "drained")
)
LONELY = f"lonely.{ZONE}"
"""Runs in the last cluster alone."""
POLICIES = {
    PLAIN: FAILOVER,
    PROBED: replace(FAILOVER, probe=HTTP),
    MANUAL: replace(FAILOVER, failback=Failback("Manual")),
    WEIGHTED: Policy(weights=(("eu", 100), ("us", 0))),
    SPREAD: Policy(),
    DRAINED: FAILOVER,
    LONELY: Policy(),
}
TIMEOUT, REFUSED = "timeout", "refused"
GATEWAY = (502, 503, 504)


class Reply(NamedTuple):
    status: int
    from_application: bool


@dataclass(eq=False)
class Cluster:
    """One installation: a real cluster, or a clone that has its tag."""

    tag: str
    identity: str
    address: str
    hosts: tuple
    lost_after: float = 4.0
    is_clone: bool = False

    pods: bool = True
    ingress: bool = True
    front_page: int = 200
    """The application's status for `/`."""
    throttles: bool = False
    """The application serves its clients, and gives the configured probe 429."""
    without_pods: int = 503
    """The ingress's status for a route with no endpoints: nginx gives 503, and Traefik 404."""
    without_ingress: int | str = TIMEOUT
    """What the load balancer does with nothing behind it."""

    balancer_name: str = ""
    """Where the Ingress's status has a name, and not an address."""
    resolves: bool = True
    blank: bool = False
    objects: dict = field(default_factory=dict)
    """Its Drains, by key."""
    config_maps: object = None
    """The state that gslbdns persists in the cluster."""

    @property
    def serves(self):
        """Whether a client who goes to `address` is served."""
        return self.pods and self.ingress

    def __str__(self):
        conditions = {
            "no pods": not self.pods,
            "no ingress": not self.ingress,
            "throttles": self.throttles,
            "blank status": self.blank,
            "no lookups": self.balancer_name and not self.resolves,
        }
        held = [name for name, holds in conditions.items() if holds]
        return f"{self.tag} at {self.balancer_name} {self.address}: {held}, {self.reply()}"

    def reply(self, *, to_configured_probe=False):
        if not self.ingress:
            own = self.without_ingress
            return own if own in (TIMEOUT, REFUSED) else Reply(own, False)
        if not self.pods:
            return Reply(self.without_pods, False)
        if to_configured_probe:
            return Reply(429 if self.throttles else 200, True)
        return Reply(self.front_page, True)

    def claims(self, resolved, *, endpoints_read=True):
        """As a replica makes them, with the names that it has `resolved` since it started."""
        ready = self.pods and endpoints_read
        site = Site(self.tag, (), ready, int(ready), incomplete=not endpoints_read)
        if self.blank:
            site = replace(site, blank=True)
        elif name := self.balancer_name:
            addresses = (resolved[name],) if name in resolved else ()
            site = replace(site, addresses=addresses, hostnames=(name,), unresolved=not addresses)
        else:
            site = replace(site, addresses=(self.address,))
        claims = (replace(claim(self.tag, h, POLICIES[h]), site=site) for h in self.hosts)
        return {each.key: each for each in claims}


def nth_address(tag, number):
    """Every address of a tag's clusters and load balancers ends alike."""
    return f"10.0.{number}.{ADDRESS[tag].rpartition('.')[2]}"


def outcome_of(reply, *, unconfigured):
    """What a prober makes of a reply. None is a try that times out."""
    if reply == TIMEOUT:
        return None
    if reply == REFUSED:
        return Outcome(False, "connection refused", cause="Refused")
    status, detail = reply.status, f"HTTP {reply.status}"
    if status >= 500:
        return Outcome(False, detail, cause="Gateway" if status in GATEWAY else "Rejected")
    if unconfigured:
        return Outcome(
            reply.from_application, detail, cause="" if reply.from_application else "Proxy"
        )
    return Outcome(status < 400, detail, cause="" if status < 400 else "Rejected")
