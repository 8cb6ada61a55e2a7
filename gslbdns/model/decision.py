"""A host's answer, and the state and role of each site that led to it."""

from typing import Literal

from gslbdns.model.answer import Answer
from gslbdns.model.entries import Claim, Drain, Hold, Site
from gslbdns.model.evidence import Rank, State
from gslbdns.model.exclusive import Assignment
from gslbdns.model.fault import Notice
from gslbdns.model.policy import Tier
from gslbdns.model.value import Value

Health = Literal[
    "Healthy", "NoAddress", "NotReady", "ProbePending", "ProbeFailed", "Lost", "Unproven"
]

Role = Literal[
    "Serving",
    "FailedOpen",
    "Standby",
    "NoWeight",
    "TooFewEndpoints",
    "Held",
    "Fenced",
    "Inactive",
    "Promoting",
    "NoLease",
    "LastResort",
    "Drained",
    "Down",
]
"""A site with one of the first two roles is in the answer; the rest say why it is not."""
SERVING_ROLES = ("Serving", "FailedOpen")

Mode = Literal["Normal", "Standby", "LastResort", "FailOpen", "Fallback", "Empty", "ServFail"]
"""`Standby`: a tier other than the first serves. `LastResort`: only sites of that rank are left.
From `FailOpen` on, no site is usable."""
UP_MODES = ("Normal", "Standby", "LastResort")


class SiteHealth(Value, frozen=True):
    """A site's health, before the policy chooses. Hosts with equal evidence share one value."""

    site: Site
    """Only the fields that affect the answer. The host's claims have the rest."""
    cluster: str
    """Empty for a site outside Kubernetes."""
    health: Health
    rank: Rank
    addresses: tuple[str, ...]
    """The addresses to answer if the site is chosen."""
    probes: tuple[tuple[str, State], ...] = ()
    """The state of each address for which the host's probe has a result."""

    @property
    def can_be_answered(self) -> bool:
        return bool(self.addresses) or (bool(self.site.cname) and self.health != "ProbePending")

    @property
    def usable(self) -> tuple[str, ...]:
        """The addresses that pass. Empty unless the site is healthy."""
        return self.addresses if self.health == "Healthy" else ()


class Verdict(Value, frozen=True):
    state: SiteHealth
    role: Role
    drains: tuple[Drain, ...] = ()
    """The drains that take the site's whole share now."""
    partial_drains: tuple[Drain, ...] = ()

    @property
    def name(self) -> str:
        return self.state.site.name

    @property
    def serving(self) -> bool:
        return self.role in SERVING_ROLES

    @property
    def status(self) -> Role | Health:
        return self.state.health if self.role in ("Down", "FailedOpen") else self.role


class Distances(Value, frozen=True, cache_hash=True):
    """Each cluster's round trip to some client networks, in milliseconds."""

    networks: tuple[str, ...]
    by_site: tuple[tuple[str, int], ...]


class Situation(Value, frozen=True, cache_hash=True):
    """What steering depends on, besides a host's settings, sites and drains."""

    held: tuple[Tier, ...] = ()
    distances: tuple[Distances, ...] = ()
    assignment: Assignment | None = None
    """An exclusive host's active site, as last known."""
    has_lease: bool = False


PLAIN_SITUATION = Situation()


class Decision(Value, frozen=True):
    host: str
    answer: Answer
    mode: Mode
    sites: tuple[Verdict, ...]
    """In order of name."""
    cluster: str
    """The cluster whose claim won."""
    claim: Claim
    """The winning claim, with the restrictions of the others. Its probe's headers may be secret."""
    tier: int | None = None
    """The index of the tier that serves, where the strategy has tiers."""
    holds: tuple[Hold, ...] = ()
    notices: tuple[Notice, ...] = ()
    situation: Situation = PLAIN_SITUATION
    settings: tuple[str, ...] = ()
    """The settings in use that some version ignores, as `policy.capabilities` names them."""

    @property
    def drains(self) -> tuple[Drain, ...]:
        """Full and partial."""
        return tuple([d for v in self.sites for d in (*v.drains, *v.partial_drains)])

    @property
    def serving(self) -> tuple[str, ...]:
        return tuple([v.state.site.name for v in self.sites if v.role in SERVING_ROLES])

    @property
    def is_up(self) -> bool:
        return self.mode in UP_MODES
