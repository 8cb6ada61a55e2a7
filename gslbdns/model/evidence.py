"""The evidence about a site: signals that are up, down or unknown, each with its source."""

from typing import Literal

from gslbdns.model.entries import Site, Vote
from gslbdns.model.policy import Check
from gslbdns.model.value import Value

State = Literal["up", "down", "unknown"]

Rank = Literal["Healthy", "LastResort", "Unproven", "Doubted", "Down"]
"""Best first. The best rank with a site is answered; the last three only by failing open.
`Unproven`: no signal says up or down. `Doubted`: the signals conflict."""

Freshness = Literal["current", "lastKnown", "interrupted", "lost"]
"""How fresh a site's reported readiness is.

`lastKnown`: its cluster is silent, or cannot watch or read the site's objects.
`interrupted`: its cluster was lost and is heard again, but has read no objects since.
"""


class Subject(Value, frozen=True, cache_hash=True):
    """A site, and the probes that apply to it."""

    site: Site
    cluster: str = ""
    """Empty for a target outside Kubernetes."""
    freshness: Freshness = "current"
    probe: Check | None = None
    """The probe that the host configures."""
    liveness: Check | None = None
    """The probe to run while readiness is not current: `probe`, or a check of the ingress."""
    probe_networks: tuple[str, ...] | None = None
    """CIDRs to which a HostPolicy confines the probes."""


class Ballot(Value, frozen=True):
    """One cluster's vote on one address, and how the tally treated it."""

    cluster: str
    vote: Vote
    state: State
    counted: bool
    age: float | None = None
    """Seconds since the latest attempt. For another replica's vote, an upper bound."""


class Signal(Value, frozen=True):
    """The tally of the clusters' votes on one address."""

    state: State
    ballots: tuple[Ballot, ...] = ()
    pending: bool = False
    """The probe runs, and has no result yet."""

    @property
    def all_abstain(self) -> bool:
        return not self.pending and all(ballot.vote.result == "refused" for ballot in self.ballots)


class Evidence(Value, frozen=True):
    subject: Subject
    probes: dict[str, Signal]
    """By address. Empty where the host has no probe."""
    liveness: dict[str, Signal]
    """By address. Empty while readiness is current, or if the site cannot be probed."""
    readiness_age: float | None = None
    """Seconds since the site's readiness was last known to be true."""
