"""The values by which a majority of the clusters assigns each exclusive host its active site."""

from gslbdns.model.keys import (
    GRANTS,
    PROPOSAL,
    VOTING,
    GrantsKey,
    PromotionKey,
    ProposalKey,
    VotingKey,
)
from gslbdns.model.value import Value

LEASE_SECONDS = 4.0
"""Every replica of every release must use the same."""

Voters = tuple[tuple[str, str], ...]
"""Each voting cluster's tag, and the id of the store that holds its vote. Sorted."""


class Term(Value, frozen=True, order=True):
    """One replica's time as the leader. Terms are totally ordered, and none has two leaders."""

    generation: int = 0
    """1 from the first election on. A forced promotion raises it to the Unix time, to overrule the
    clusters that were stopped, even if they had forced one earlier."""
    seniority: float = 0.0
    """Minus the Unix time at which the generation began. If two fleets merge, the older wins."""
    number: int = 0
    leader: str = ""
    """A boot id."""

    @property
    def epoch_floor(self) -> int:
        """Promotions get higher epochs, and so higher ones than any overruled cluster gave."""
        return 1000 * self.generation if self.generation > 1 else 0


class Assignment(Value, frozen=True):
    host: str
    site: str
    epoch: int
    """Rises with every promotion, also across a forced one."""
    ttl: int
    """No replica gives the host a longer TTL."""
    version: int
    """The version of the Assignments in which this value first stood."""
    cached_ttl: int = 0
    """The TTL of earlier answers that caches may still hold, until the leader has waited it out."""
    pending: bool = False
    """Those earlier answers may name another site, so this one is not answered yet."""
    in_doubt: bool = False
    """A promotion was forced, and the clusters that it overruled may have replaced this site."""


class Assignments(Value, frozen=True):
    """The whole replicated state. It is committed once a quorum has stored the same stamp."""

    term: Term
    version: int
    voters: Voters
    former_voters: Voters = ()
    """While the voters change, a quorum is a majority of these and a majority of `voters`."""
    hosts: tuple[Assignment, ...] = ()
    retired_epoch: int = 0
    """The highest epoch of any removed host. A new host starts above it."""

    @property
    def stamp(self) -> tuple[Term, int]:
        return self.term, self.version


class VoterRecord(Value, frozen=True):
    """A cluster's vote, as it is stored before any replica of the cluster publishes it."""

    id: str
    """Names the store. A store that is lost and made again has another id, and so no vote."""
    promised: Term = Term()
    """No proposal of a lower term is accepted."""
    accepted: Assignments | None = None


class Voting(Value, frozen=True, tag="voting"):
    """A replica's part in the elections."""

    record: VoterRecord | None
    """None until the replica has read its cluster's store."""
    peers: tuple[str, ...]
    fitness: tuple[int, ...] = ()
    """The replica with the greatest leads. Empty if this one cannot."""
    has_hosts: bool = False
    """The replica knows an exclusive host, so every cluster should vote."""
    committed: Assignments | None = None
    """The latest committed state that the replica knows, if its own store lacks that."""
    is_stale: bool = False
    """The replica has not reached the store lately, so `record` grants no lease."""

    @property
    def key(self) -> VotingKey:
        return VOTING


class Proposal(Value, frozen=True, tag="proposal"):
    term: Term
    assignments: Assignments | None = None
    """None while the leader gathers promises."""

    @property
    def key(self) -> ProposalKey:
        return PROPOSAL


class Grants(Value, frozen=True, tag="grants"):
    """Confirms that the store `id` still held `stamp` after these heads were sent."""

    id: str
    stamp: tuple[Term, int]
    numbers: tuple[tuple[str, int], ...]
    """Each replica's boot id, and the `number` of its latest `Head` when the round opened."""

    @property
    def key(self) -> GrantsKey:
        return GRANTS


class Promotion(Value, frozen=True, tag="promotion"):
    """A Promotion object. It applies only while the host has this epoch, and so at most once."""

    namespace: str
    name: str
    host: str
    site: str
    epoch: int
    operator: bool = False
    force: bool = False
    expires: float | None = None

    @property
    def key(self) -> PromotionKey:
        return PromotionKey(self.namespace, self.name)


class ElectionStatus(Value, frozen=True):
    voters: tuple[str, ...]
    """Empty until the first election."""
    unheard: tuple[str, ...]
    """The voters whose stores are not heard, or the clusters that the first election waits for."""
    lease_ends: float | None
    """By this machine's clock, in Unix time. None if this replica has never had a lease."""
    has_lease: bool
    is_full: bool
    """No further host can be given an active site."""
    hosts: tuple[str, ...]
