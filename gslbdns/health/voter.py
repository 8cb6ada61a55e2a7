"""Runs this replica's probes, and publishes what they find as its votes."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from gslbdns.config.schema import ProbesConfig
from gslbdns.fleet.state import Fleet
from gslbdns.health.checks import Checks, Wanted, vote_of
from gslbdns.health.evidence import surveyed_addresses
from gslbdns.health.guard import refusal
from gslbdns.health.liveness import Finding, Method, Survey, Target
from gslbdns.health.orders import Orders
from gslbdns.model.entries import Liveness, Vote, Votes
from gslbdns.model.evidence import State, Subject
from gslbdns.model.keys import VotesKey
from gslbdns.model.probe import Outcome, Probe

_Ingress = tuple[str, int]
"""An address and a port."""
_refusal = lru_cache(maxsize=4096)(refusal)


class _Surveyed(NamedTuple):
    cluster: str
    ingress: _Ingress
    method: Method


class Probing(NamedTuple):
    """All that is probed for one host. Many hosts share one."""

    checks: tuple[Wanted, ...] = ()
    surveyed: tuple[_Surveyed, ...] = ()


NO_PROBING = Probing()


def probing_for(subjects: Iterable[Subject], tag: str) -> Probing:
    """`tag` is this replica's cluster."""
    checks, surveyed = [], []
    for subject in subjects:
        if subject.probe:
            own = subject.cluster == tag
            for address in subject.site.addresses:
                checks.append(Wanted(address, subject.probe, own, subject.probe_networks))
        if check := subject.liveness:
            method = Method(check, unconfigured=check != subject.probe)
            for address in surveyed_addresses(subject):
                surveyed.append(_Surveyed(subject.cluster, (address, check.port), method))
    return Probing(tuple(checks), tuple(surveyed))


class Voter:
    def __init__(self, fleet: Fleet) -> None:
        self.orders = Orders()
        self._config = fleet.config.probes
        self._api_addresses: frozenset[str] = frozenset()
        self._fleet = fleet
        self._checks = Checks(self.orders, self._refuse_check)
        self._surveys: dict[str, Survey[_Ingress]] = {}
        self._plans: dict[str, Probing] = {}
        self._thawed_at = fleet.thawed_at

    @property
    def is_surveying(self) -> bool:
        return bool(self._surveys)

    def configure(self, config: ProbesConfig) -> None:
        self._checks.has_peers = bool(self._fleet.peers)
        if config != self._config:
            self._config = config
            self._review_refusals()

    def guard_api(self, addresses: frozenset[str]) -> None:
        """Name the addresses of this cluster's own API, which are not to be probed."""
        if addresses != self._api_addresses:
            self._api_addresses = addresses
            self._review_refusals()

    def planned(self, host: str) -> Probing:
        return self._plans.get(host, NO_PROBING)

    def plan(self, host: str, probing: Probing, known: Mapping[str, State]) -> bool:
        """`known` is as for `Checks.plan`. Returns whether the host's votes may have changed."""
        before = self._plans.pop(host, NO_PROBING)
        if probing != NO_PROBING:
            self._plans[host] = probing
        if probing.checks != before.checks:
            self._checks.plan(host, probing.checks, known)
        for cluster, ingress, method in probing.surveyed:
            if cluster not in self._surveys:
                self._surveys[cluster] = Survey(self.orders, self._refuse_ingress)
            self._surveys[cluster].add(ingress, Target(host, ingress[0]), method)
        kept = {each[:2] for each in probing.surveyed}
        for cluster, ingress, _ in before.surveyed:
            if (cluster, ingress) not in kept:
                self._surveys[cluster].remove(ingress, Target(host, ingress[0]))
        self._checks.changed.discard(host)
        if probing.checks or self._fleet.own_entry(VotesKey(host)):
            self._publish(host)
            return True
        return False

    def record(self, probe: Probe, outcome: Outcome) -> bool:
        """Returns whether to step at once."""
        now, running = self._fleet.now, self.orders.running
        self._checks.record(probe, outcome, now)
        controls_ordered = self.orders.running > running
        surveys = self._surveys.values() if probe.urgent else ()
        surveyed = any(survey.record(probe, outcome, now) for survey in surveys)
        return surveyed or controls_ordered or bool(self._checks.changed)

    def publish(self) -> None:
        """Put the votes that have changed into this replica's report."""
        fleet, checks = self._fleet, self._checks
        if self._thawed_at != fleet.thawed_at:
            self._thawed_at = fleet.thawed_at
            checks.try_afresh()
            for survey in self._surveys.values():
                survey.try_afresh()
        checks.review_isolation(fleet.alone_since)
        hosts, checks.changed = checks.changed, set()
        for cluster, survey in list(self._surveys.items()):
            hosts |= survey.changed_names
            survey.changed_names.clear()
            while survey.changed_groups:
                self._publish_shared(cluster, survey.changed_groups.pop())
            if not survey:
                del self._surveys[cluster]
        for host in sorted(hosts):
            self._publish(host)

    def step(self) -> None:
        """Order the liveness tries that are due."""
        for tag, survey in self._surveys.items():
            if cluster := self._fleet.clusters.get(tag):
                survey.heard_at = cluster.heard_at
            survey.step(self._fleet.now)

    def latest(self, host: str, vote: Vote) -> tuple[Vote, float | None]:
        """One of this replica's votes, with the host's own latest result, and when that came."""
        if not vote.is_liveness:
            return vote, self._checks.tried_at(host, vote.address)
        for cluster, ingress, _ in self.planned(host).surveyed:
            finding = self._surveys[cluster].finding(ingress, Target(host, ingress[0]))
            if finding and ingress[0] == vote.address and not finding.outcome.abstains:
                return _liveness_vote(vote.address, finding), finding.tried_at
        return vote, None

    def round_seconds(self, cluster: str) -> float:
        """The time between two liveness tries of one of the cluster's hosts."""
        return self._surveys[cluster].round_seconds if cluster in self._surveys else 0.0

    def _publish(self, host: str) -> None:
        votes = self._checks.votes(host)
        for cluster, ingress, _ in self.planned(host).surveyed:
            if finding := self._surveys[cluster].exception(ingress, Target(host, ingress[0])):
                votes.append(_liveness_vote(ingress[0], finding))
        self._fleet.publish(VotesKey(host), Votes(host, tuple(votes)) if votes else None)

    def _publish_shared(self, cluster: str, ingress: _Ingress) -> None:
        (address, port), finding = ingress, self._surveys[cluster].shared(ingress)
        vote = _liveness_vote(address, finding) if finding else Vote(address, "refused")
        entry = Liveness(cluster, port, vote)
        self._fleet.publish(entry.key, entry if finding else None)

    def _review_refusals(self) -> None:
        self._checks.review_refusals()
        for survey in self._surveys.values():
            survey.review_refusals()

    def _refuse_ingress(self, ingress: _Ingress) -> str:
        return _refusal(ingress[0], self._config, self._api_addresses)

    def _refuse_check(self, wanted: Wanted, running: int) -> str:
        if refused := _refusal(wanted.address, self._config, self._api_addresses, wanted.networks):
            return refused
        limit = self._config.limit
        return f"past the limit of {limit} probes; raise probes.limit" if running >= limit else ""


def _liveness_vote(address: str, finding: Finding) -> Vote:
    latest = finding.latest.detail if finding.streak else ""
    vote = vote_of(address, finding.outcome)
    return replace(vote, is_liveness=True, assumed=finding.assumed, latest=latest)
