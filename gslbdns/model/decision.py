"""Why a host has the answer that it has."""

from typing import Literal

from gslbdns.model.answer import Answer
from gslbdns.model.entries import Claim, Drain, Hold, Site
from gslbdns.model.evidence import Rank, State
from gslbdns.model.fault import Notice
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
    "LastResort",
    "Drained",
    "Down",
]
"""The first two are in the answer; the rest say why a site is not."""
_SERVING = ("Serving", "FailedOpen")

Mode = Literal["Normal", "Standby", "LastResort", "FailOpen", "Fallback", "Empty", "ServFail"]
"""`Standby`: a tier other than the first serves. `LastResort`: only sites of that rank are left.
From `FailOpen` on, no site is usable."""


class SiteHealth(Value, frozen=True):
    """What the evidence on a site comes to, before the policy chooses. Hosts share it."""

    site: Site
    """Only what bears on the answer. The host's claims have the rest, such as endpoint counts."""
    cluster: str
    """Empty for a site outside Kubernetes."""
    health: Health
    rank: Rank
    addresses: tuple[str, ...]
    """Those that are answered if the site is."""
    probes: tuple[tuple[str, State], ...] = ()
    """For each address on which the host's probe has a result."""

    @property
    def usable(self) -> tuple[str, ...]:
        """The addresses that pass. Empty unless the site is healthy."""
        return self.addresses if self.health == "Healthy" else ()


class Verdict(Value, frozen=True):
    state: SiteHealth
    role: Role
    drains: tuple[Drain, ...] = ()

    @property
    def name(self) -> str:
        return self.state.site.name

    @property
    def serving(self) -> bool:
        return self.role in _SERVING

    @property
    def status(self) -> Role | Health:
        """Its role or, where it is not healthy, the reason."""
        return self.state.health if self.role in ("Down", "FailedOpen") else self.role


class Decision(Value, frozen=True):
    host: str
    answer: Answer
    mode: Mode
    sites: tuple[Verdict, ...]
    """In order of name."""
    cluster: str
    """Whose claim won."""
    claim: Claim
    """The winning claim. Its probe's headers may be secret."""
    tier: int | None = None
    """The index of the tier that serves, where the strategy has tiers."""
    holds: tuple[Hold, ...] = ()
    notices: tuple[Notice, ...] = ()

    @property
    def serving(self) -> tuple[str, ...]:
        return tuple([v.state.site.name for v in self.sites if v.role in _SERVING])

    @property
    def is_up(self) -> bool:
        """The answer has a healthy site."""
        return self.mode in ("Normal", "Standby", "LastResort")
