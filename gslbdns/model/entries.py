"""The entries that a cluster publishes to the fleet. A report holds each under its `key`."""

from collections.abc import Iterator
from typing import Literal

from msgspec import field

from gslbdns.model.answer import Record
from gslbdns.model.keys import (
    CAPABILITIES,
    GLUE,
    ROUND_TRIPS,
    CapabilitiesKey,
    ClaimKey,
    DrainKey,
    GlueKey,
    HoldKey,
    IncumbentKey,
    LiftKey,
    LivenessKey,
    RecordsKey,
    RoundTripsKey,
    VotesKey,
)
from gslbdns.model.objects import Key
from gslbdns.model.policy import Check, Policy
from gslbdns.model.value import Value


class Backend(Value, frozen=True):
    """A Service behind a host."""

    namespace: str
    name: str
    ready: int = 0
    total: int = 0
    found: bool = True


class View(Value, frozen=True, cache_hash=True):
    """A site's other addresses, which only senders in `networks` may be given."""

    name: str
    networks: tuple[str, ...]
    addresses: tuple[str, ...]


class Site(Value, frozen=True):
    """A cluster, or a target outside Kubernetes, that can serve a host."""

    name: str
    addresses: tuple[str, ...] = ()
    """Canonical, sorted, both families."""
    ready: bool = False
    """The backends meet the Gslb's `serviceHealthPolicy`. Always true outside Kubernetes."""
    endpoints: int = 0
    """Ready endpoints, each counted once. Outside Kubernetes, the number of addresses."""
    backends: tuple[Backend, ...] = ()
    unresolved: bool = False
    """A load-balancer hostname has had no answer yet, so `addresses` may lack some."""
    hostnames: tuple[str, ...] = ()
    """The load balancer's names, whose addresses are among `addresses`."""
    blank: bool = False
    """The ingress routes the host, and its status gives neither an address nor a name."""
    podless: bool = False
    """The ingress answers without pods of this cluster, so readiness does not apply, and
    `ready` is true."""
    incomplete: bool = False
    """The site is not ready, and an object that might have made it ready is missing: its ingress, a
    Service, or every EndpointSlice of a Service."""
    kept_until: float | None = None
    """If `addresses` are only the last known, the Unix time at which they expire, by the clock of
    the report's author. The engine sets this and the next field."""
    unread_since: float | None = None
    """Where the objects behind the site could not be read, the Unix time at which the other
    fields were last known to be true."""
    views: tuple[View, ...] = ()
    cname: str = ""
    """For a target, the name that is answered. `addresses` are then only probed."""

    @property
    def readiness_unknown(self) -> bool:
        """The site's objects could not be read, and no earlier readiness is known."""
        return self.incomplete and self.unread_since is not None


class Claim(Value, frozen=True, tag="host"):
    """One cluster's site and settings for one host."""

    host: str
    owner: Key
    """The Gslb, or the Ingress that opted in."""
    site: Site | None
    """This cluster's site, named by its tag. None if the Gslb lists only outside targets."""
    policy: Policy = Policy()
    valid: bool = True
    """False if `policy` was salvaged from invalid settings. Any valid claim takes precedence."""
    created: str = ""
    """RFC 3339 in UTC, so that text order is time order. Empty counts as newest."""
    targets: tuple[Site, ...] = ()
    """Sites outside Kubernetes. Only the winning claim's are used."""
    liveness_probe: Check | None = field(default=None, name="lifesign")  # 0.1's wire name
    """The ingress's protocol and port, and a path that it routes, for the liveness probe."""
    probe_networks: tuple[str, ...] | None = None
    """CIDRs to which a HostPolicy confines this claim's probes. None means no HostPolicy does."""
    probe_secrets: tuple[str, ...] = ()
    """The mounted files that a HostPolicy allows in probes of this claim's addresses."""

    @property
    def key(self) -> ClaimKey:
        return ClaimKey(self.host)

    @property
    def sites(self) -> tuple[Site, ...]:
        return (self.site, *self.targets) if self.site else self.targets


class StaticRecords(Value, frozen=True, tag="records"):
    """A name's static records. Sent to peers, since a CA may ask any nameserver."""

    name: str
    records: tuple[Record, ...]
    namespaces: tuple[str, ...] = ()
    """The namespaces of their DNSRecords and DNSEndpoints, sorted."""
    authors: tuple[tuple[str, str], ...] = ()
    """The namespace and data of each NS, A and AAAA record. Empty with only one namespace."""

    def by_namespace(self) -> Iterator[tuple[str, Record]]:
        """A record whose author is not known counts as every namespace's."""
        for record in self.records:
            known = [namespace for namespace, data in self.authors if data == record.data]
            yield from ((namespace, record) for namespace in known or self.namespaces)

    @property
    def key(self) -> RecordsKey:
        return RecordsKey(self.name)


class Glue(Value, frozen=True, tag="glue"):
    """The public addresses of the cluster's nameserver."""

    addresses: tuple[str, ...]

    @property
    def key(self) -> GlueKey:
        return GLUE


class Vote(Value, frozen=True):
    """The result of one cluster's probes of one address."""

    address: str
    result: Literal["pass", "fail", "refused"]
    """`refused`: the cluster did not probe, and abstains. Unrelated to the cause `Refused`."""
    detail: str = ""
    is_liveness: bool = field(default=False, name="lifesign")  # 0.1's wire name
    """The vote is from a liveness probe, which runs while the site's readiness is not current."""
    doubtful: bool = False
    """The probe began to fail when the voter lost every peer, so the fault may be the voter's."""
    cause: str = ""
    """Why the probe fails: one of `probe.Cause`, or a later version's value."""
    assumed: bool = False
    """The vote repeats the address's earlier state, until the probe has a result."""
    latest: str = ""
    """The latest attempt's detail, if that contradicts the vote but has not yet changed it."""
    dead_ports: tuple[int, ...] = ()
    """This pass is out of date if it was on one of these ports. It is never published."""


class Votes(Value, frozen=True, tag="votes"):
    host: str
    votes: tuple[Vote, ...]

    @property
    def key(self) -> VotesKey:
        return VotesKey(self.host)


class Liveness(Value, frozen=True, tag="liveness"):
    """One liveness vote for all the hosts at an address, except those with a vote of their own."""

    cluster: str
    """The cluster that owns the address."""
    port: int
    vote: Vote

    @property
    def key(self) -> LivenessKey:
        return LivenessKey(self.cluster, self.vote.address, self.port)


class Ramp(Value, frozen=True):
    """Moves a drain from `from_percent` to its own percentage, in equal steps."""

    from_percent: int
    seconds: int
    steps: int


class Drain(Value, frozen=True, tag="drain"):
    """Takes a site out. Every cluster republishes it, so that it outlives its origin cluster."""

    cluster: str
    namespace: str
    name: str
    site: str
    host: str = ""
    """Empty means every host that the Drain's namespace may drain."""
    operator: bool = False
    """The Drain is in the operator's namespace, so it applies to every namespace's hosts."""
    reason: str = ""
    expires: float | None = None
    """Unix time."""
    uid: str = ""
    epoch: int = 0
    """Rises when the drain begins anew. The engine sets this and the state and stamps below."""
    state: Literal["active", "lifted", "deleted"] = "active"
    changed: float = 0.0
    """Unix time of the last change of state. For display and pruning, never for ordering."""
    last_resort: bool = False
    """The site is still answered if it is healthy and no other site is."""
    ended_uids: tuple[str, ...] = ()
    """The uids of the last few earlier Drains of this name, which a restore may bring back."""
    installation: str = ""
    """The installation whose Drain object began or ended this version."""
    incumbent: str = ""
    """The installation that peers had recorded for `cluster`. If that is not `installation`, this
    version may come from a clone, and the incumbent undoes it when it returns."""
    displaced: "Drain | None" = None
    """The last version by another installation, which is restored if this one is undone."""
    created_by: str = ""
    """Who made the Drain, by its own annotation. It is for display, and proves nothing."""
    percent: int = 100
    """The part of the site's share that it gives up, once any ramp has ended."""
    ramp: Ramp | None = None
    step: int = 0
    """The ramp's steps that have been taken. One past the last means that it has finished."""
    aborted: str = ""
    """Why the ramp has returned to its start for good."""

    @property
    def is_partial(self) -> bool:
        """Whether it has a percentage or a ramp. Version 0.1 would take it for a full drain."""
        return self.percent != 100 or self.ramp is not None

    @property
    def is_ramping(self) -> bool:
        return self.ramp is not None and self.step <= self.ramp.steps and not self.aborted

    @property
    def percent_now(self) -> int:
        if (ramp := self.ramp) is None:
            return self.percent
        taken = 0 if self.aborted else min(self.step, ramp.steps)
        return ramp.from_percent + (self.percent - ramp.from_percent) * taken // ramp.steps

    @property
    def key(self) -> DrainKey:
        return DrainKey(self.cluster, self.namespace, self.name)

    @property
    def id(self) -> str:
        return f"{self.key}@{self.epoch}"


class Hold(Value, frozen=True, tag="hold"):
    """Keeps traffic from returning to a tier. Every cluster republishes it."""

    host: str
    tier: tuple[str, ...]
    epoch: int
    cause: Literal["Delayed", "Manual", "Flapping"]
    wait: float | None = None
    """Seconds for which the tier must stay healthy. None means until `gslbdns failback`."""
    state: Literal["provisional", "active", "released"] = "active"
    boots: tuple[str, ...] = ()
    """For a provisional hold, the replicas that fell silent. If one is heard again, only the link
    was lost, and the hold is void."""
    changed: float = 0.0

    @property
    def key(self) -> HoldKey:
        return HoldKey(self.host, self.tier)

    @property
    def id(self) -> str:
        return f"{self.key}@{self.epoch}"


class Incumbent(Value, frozen=True, tag="incumbent"):
    """The installation heard first, of those that use one tag. Every cluster republishes it."""

    cluster: str
    installation: str
    epoch: int

    @property
    def key(self) -> IncumbentKey:
        return IncumbentKey(self.cluster)


class Lift(Value, frozen=True, tag="lift"):
    """A Drain object with `spec.lift`: it ends the drains and holds that have these ids."""

    namespace: str
    name: str
    ids: tuple[str, ...]
    operator: bool = False
    expires: float | None = None

    @property
    def key(self) -> LiftKey:
        return LiftKey(self.namespace, self.name)


class Capabilities(Value, frozen=True, tag="capabilities"):
    """The optional settings that a replica honours. Earlier versions publish no such entry."""

    settings: tuple[str, ...]

    @property
    def key(self) -> CapabilitiesKey:
        return CAPABILITIES


class RoundTrip(Value, frozen=True):
    networks: tuple[str, ...]
    milliseconds: int


class RoundTrips(Value, frozen=True, tag="roundtrips"):
    """A replica's round trip to the landmark of each group of client networks."""

    measured: tuple[RoundTrip, ...]

    @property
    def key(self) -> RoundTripsKey:
        return ROUND_TRIPS
