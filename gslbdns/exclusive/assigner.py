"""The leader's rules for each host: its first active site, promotions, TTLs and removal."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from gslbdns.exclusive.lease import expiry_wait
from gslbdns.fleet.state import Fleet
from gslbdns.model.decision import Decision
from gslbdns.model.exclusive import Assignment, Assignments, Promotion, Term
from gslbdns.policy.claims import by_precedence
from gslbdns.policy.restrictions import own_claims
from gslbdns.policy.succession import seconds_before_replacing, successor

MAX_HOSTS = 2000
"""Every change sends and stores the whole state."""
ORDINARY_SECONDS = 2.0
"""How long every cluster must call a host not exclusive before its active site is forgotten."""
DELETED_SECONDS = 3600.0
"""The same for a host that no cluster claims, so that a recreated Gslb keeps its site."""
_UNSEEN: tuple[tuple[str, ...], int] = (), 0


class Assigner:
    def __init__(self, fleet: Fleet) -> None:
        self.decisions: dict[str, Decision] = {}
        """Those of the exclusive hosts."""
        self.last_answered: dict[str, tuple[tuple[str, ...], int]] = {}
        """The sites and the TTL of each such host's last answer, if this replica saw one."""
        self.committed_at: dict[str, float] = {}
        """When this replica first saw each host's assignment committed."""
        self.promotions: dict[tuple[str, str, str], Promotion] = {}
        """By cluster, namespace and name."""
        self._fleet = fleet
        self._since: dict[tuple[str, str, int], float] = {}
        self._lasting: dict[tuple[str, str, int], float] = {}
        self._revised_at = fleet.now

    def applicable(
        self, assigned: Mapping[str, Assignment], unix_time: float
    ) -> Iterator[tuple[str, Promotion]]:
        """Each Promotion that may take effect now, with its cluster."""
        for (tag, _, _), each in sorted(self.promotions.items(), key=lambda pair: pair[0]):
            decision, current = self.decisions.get(each.host), assigned.get(each.host)
            if (
                decision is not None
                and each.epoch == (current.epoch if current else 0)
                and (each.operator or each.namespace == self._namespace_of(decision))
                and any(v.name == each.site and v.role != "Fenced" for v in decision.sites)
                and (each.expires is None or each.expires > unix_time)
                and self._fleet.contact(tag) == "heard"
            ):
                yield tag, each

    def _namespace_of(self, decision: Decision) -> str:
        """That of the oldest exclusive claim, since another's wins while that one has a mistake."""
        claims = own_claims(list(self._fleet.claims(decision.host).values()), decision.claim)
        exclusive = (claim for claim in claims if claim.policy.exclusive and claim.created)
        return min(exclusive, key=lambda c: c.created, default=decision.claim).owner.namespace

    def revise(self, state: Assignments, unix_time: float, *, is_settled: bool) -> Assignments:
        """Returns `state` itself if no host changes. `is_settled`: health may be acted on."""
        now = self._fleet.now
        # A condition has lasted only for as long as this replica has kept testing it.
        self._since = self._lasting if now - self._revised_at < ORDINARY_SECONDS else {}
        self._lasting, self._revised_at = {}, now
        before = {each.host: each for each in state.hosts}
        promoted = {each.host: each.site for _, each in self.applicable(before, unix_time)}
        after, retired = {}, state.retired_epoch
        for host, current in before.items():
            if self._has_ended(current):
                retired = max(retired, current.epoch)
            else:
                revised = self._revised(current, promoted.get(host, ""), state.term, is_settled)
                after[host] = (
                    current if revised == current else replace(revised, version=state.version)
                )
        for host in sorted(self.decisions.keys() - before.keys()):
            if len(after) < MAX_HOSTS and (
                site := promoted.get(host) or self._first(host, is_settled)
            ):
                after[host] = self._activated(host, site, state)
        if after == before:
            return state
        return replace(
            state, hosts=tuple(after[host] for host in sorted(after)), retired_epoch=retired
        )

    def _revised(
        self, current: Assignment, promoted: str, term: Term, is_settled: bool
    ) -> Assignment:
        if (decision := self.decisions.get(current.host)) is None:
            return current
        ttl, cached = decision.claim.policy.ttl, max(current.ttl, current.cached_ttl)
        confirmed = replace(current, epoch=max(current.epoch, term.epoch_floor) + 1, in_doubt=False)
        if site := promoted or (
            is_settled and self._replacement(decision, current.site, current.epoch)
        ):
            if site == current.site:
                return confirmed
            return replace(confirmed, site=site, cached_ttl=cached, pending=True)
        if current.in_doubt:
            return confirmed if decision.claim.policy.exclusive == "Majority" else current
        if current.cached_ttl or current.pending:
            waited = self._fleet.now - self.committed_at[current.host]
            if waited >= expiry_wait(current.cached_ttl):
                return replace(current, cached_ttl=0, pending=False)
        if ttl == current.ttl or current.pending:
            return current
        return replace(current, ttl=ttl, cached_ttl=cached if cached > ttl else 0)

    def _replacement(self, decision: Decision, active: str, epoch: int) -> str:
        if decision.claim.policy.exclusive != "Majority" or not (
            site := successor(decision, active)
        ):
            return ""
        cluster = self._fleet.clusters.get(active)
        unread = cluster is not None and cluster.contact == "heard" and not cluster.is_complete
        seconds = seconds_before_replacing(decision, active, may_be_unread=unread)
        return site if self._has_lasted((decision.host, "failed", epoch), seconds) else ""

    def _first(self, host: str, is_settled: bool) -> str:
        """The one site that the host is answered with, or else its primary.

        A primary whose cluster is heard, but lacks the Gslb, is waited for: clusters get a new
        Gslb in any order.
        """
        decision = self.decisions[host]
        if len(answered := self.last_answered.get(host, _UNSEEN)[0]) == 1:
            return answered[0]
        if not (tiers := decision.claim.policy.tiers):
            return ""
        primary, sites = tiers[0][0], {verdict.name: verdict for verdict in decision.sites}
        if primary in sites and sites[primary].role == "Inactive":
            return primary
        is_expected = primary not in sites and self._fleet.contact(primary) == "heard"
        return self._replacement(decision, primary, 0) if is_settled and not is_expected else ""

    def _activated(self, host: str, site: str, state: Assignments) -> Assignment:
        """A site is answered at once only if no cache is known or likely to hold another."""
        policy = self.decisions[host].claim.policy
        answered, last_ttl = self.last_answered.get(host, _UNSEEN)
        if answered:
            pending = answered != (site,)
        else:
            pending = (site,) not in policy.tiers[:1] or state.term.generation > 1
        epoch, ttl = max(state.retired_epoch, state.term.epoch_floor) + 1, policy.ttl
        cached = last_ttl if last_ttl > ttl else ttl * pending
        return Assignment(host, site, epoch, ttl, state.version, cached, pending)

    def _has_ended(self, current: Assignment) -> bool:
        """Only valid claims, from every cluster, can show that a host is no longer exclusive."""
        fleet = self._fleet
        by_tag = fleet.claims(current.host)
        claims = [by_tag[tag] for tag in by_precedence(by_tag) if tag not in fleet.polled]
        claims = claims and own_claims(claims, claims[0])
        if any(claim.policy.exclusive or not claim.valid for claim in claims):
            return False
        clusters = (
            fleet.clusters[t] for t in fleet.config.serving_clusters if t not in fleet.polled
        )
        if not all(each.contact == "heard" and each.is_complete for each in clusters):
            return False
        reason, seconds = ("ordinary", ORDINARY_SECONDS) if claims else ("deleted", DELETED_SECONDS)
        return self._has_lasted((current.host, reason, current.epoch), seconds)

    def _has_lasted(self, condition: tuple[str, str, int], seconds: float) -> bool:
        since = self._lasting[condition] = self._since.get(condition, self._fleet.now)
        return self._fleet.now - since >= seconds
