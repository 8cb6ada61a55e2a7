"""What is known of a site: signals that are up, down or unknown, each with its source."""

from typing import Literal

from gslbdns.model.entries import Site, Vote
from gslbdns.model.policy import Check
from gslbdns.model.value import Value

State = Literal["up", "down", "unknown"]

Rank = Literal["Healthy", "LastResort", "Unproven", "Doubted", "Down"]
"""Best first. The best that has a site is steered; the last three only by failing open."""

Currency = Literal["current", "lastKnown", "interrupted", "lost"]
"""How far a site's reported readiness can be relied on.

`lastKnown`: its cluster is silent, or cannot follow or read the site's objects.
`interrupted`: its cluster was lost, and is heard again, but has read nothing since.
"""


class Subject(Value, frozen=True, cache_hash=True):
    """A site, and the probes that bear on it."""

    site: Site
    cluster: str = ""
    """Empty for a target outside Kubernetes."""
    currency: Currency = "current"
    probe: Check | None = None
    """The host's own."""
    liveness: Check | None = None
    """How the site is tried while its readiness is not current: `probe`, or its ingress."""
    probe_networks: tuple[str, ...] | None = None
    """CIDRs to which a HostPolicy confines the probes."""


class Ballot(Value, frozen=True):
    """One cluster's vote on one address."""

    cluster: str
    vote: Vote
    state: State
    counted: bool
    age: float | None = None
    """Seconds since the latest try. For another replica's vote, the most that they can be."""


class Signal(Value, frozen=True):
    """What the clusters' probes of one address come to."""

    state: State
    ballots: tuple[Ballot, ...] = ()
    pending: bool = False
    """The probe runs, and has no result yet."""

    @property
    def is_untried(self) -> bool:
        """No cluster can probe the address."""
        return not self.pending and all(ballot.vote.result == "refused" for ballot in self.ballots)


class Evidence(Value, frozen=True):
    subject: Subject
    probes: dict[str, Signal]
    """By address. Empty where the host has no probe."""
    liveness: dict[str, Signal]
    """By address. Empty while readiness is current, or where the site cannot be tried."""
    readiness_age: float | None = None
    """Seconds since the site's readiness was last known to be true."""
