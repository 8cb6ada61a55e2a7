"""Plans this replica's probes, and publishes their results as its votes."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from msgspec.structs import replace

from gslbdns.config.schema import ProbesConfig
from gslbdns.fleet.state import Fleet
from gslbdns.health.configured_probes import AddressCheck, ConfiguredProbes, vote_of
from gslbdns.health.evidence import liveness_addresses
from gslbdns.health.guard import refusal
from gslbdns.health.liveness import LivenessMonitor, LivenessResult, ProbeMethod, ProbeTarget
from gslbdns.health.probe_changes import ProbeChanges
from gslbdns.model.entries import Liveness, Vote, Votes
from gslbdns.model.evidence import State, Subject
from gslbdns.model.keys import LivenessKey, VotesKey
from gslbdns.model.probe import Outcome, Probe

_Ingress = tuple[str, int]
"""An address and a port."""
_IngressCheck = tuple[str, _Ingress, ProbeMethod]
"""A liveness probe, with the cluster that owns the ingress."""
_refusal = lru_cache(maxsize=4096)(refusal)


class ProbePlan(NamedTuple):
    """Every probe of one host. Hosts with equal sites and settings share one value."""

    checks: tuple[AddressCheck, ...] = ()
    liveness: tuple[_IngressCheck, ...] = ()


NO_PROBES = ProbePlan()


def plan_probes(subjects: Iterable[Subject], own_cluster: str) -> ProbePlan:
    checks, liveness = [], []
    for subject in subjects:
        if subject.probe:
            own = subject.cluster == own_cluster
            for address in subject.site.addresses:
                checks.append(AddressCheck(address, subject.probe, own, subject.probe_networks))
        if check := subject.liveness:
            method = ProbeMethod(check, unconfigured=check != subject.probe)
            for address in liveness_addresses(subject):
                liveness.append((subject.cluster, (address, check.port), method))
    return ProbePlan(tuple(checks), tuple(liveness))


class ProbeVoter:
    def __init__(self, fleet: Fleet) -> None:
        self.probe_changes = ProbeChanges()
        self._config = fleet.config.probes
        self._api_addresses: frozenset[str] = frozenset()
        self._fleet = fleet
        self._checks = ConfiguredProbes(self.probe_changes, self._refuse_check)
        self._monitors: dict[str, LivenessMonitor[_Ingress]] = {}
        self._plans: dict[str, ProbePlan] = {}
        self._resumed_at = fleet.resumed_at

    @property
    def has_liveness_probes(self) -> bool:
        return bool(self._monitors)

    def configure(self, config: ProbesConfig) -> None:
        self._checks.has_peers = bool(self._fleet.peers)
        if config != self._config:
            self._config = config
            self._recheck_refusals()

    def set_api_addresses(self, addresses: frozenset[str]) -> None:
        if addresses != self._api_addresses:
            self._api_addresses = addresses
            self._recheck_refusals()

    def planned(self, host: str) -> ProbePlan:
        return self._plans.get(host, NO_PROBES)

    def plan(self, host: str, probing: ProbePlan, known: Mapping[str, State]) -> bool:
        """See `ConfiguredProbes.plan`. Returns whether the host's votes may have changed."""
        before = self._plans.pop(host, NO_PROBES)
        if probing != NO_PROBES:
            self._plans[host] = probing
        if probing.checks != before.checks:
            self._checks.plan(host, probing.checks, known)
        for cluster, ingress, method in probing.liveness:
            if cluster not in self._monitors:
                self._monitors[cluster] = LivenessMonitor(self.probe_changes, self._refuse_ingress)
            self._monitors[cluster].add(ingress, ProbeTarget(host, ingress[0]), method)
        kept = {each[:2] for each in probing.liveness}
        for cluster, ingress, _ in before.liveness:
            if (cluster, ingress) not in kept:
                self._monitors[cluster].remove(ingress, ProbeTarget(host, ingress[0]))
        self._checks.changed.discard(host)
        if probing.checks or self._fleet.own_entry(VotesKey(host)):
            self._publish(host)
            return True
        return False

    def record(self, probe: Probe, outcome: Outcome) -> bool:
        """Returns whether `step` should be called at once."""
        now, running = self._fleet.now, self.probe_changes.running
        self._checks.record(probe, outcome, now)
        controls_started = self.probe_changes.running > running
        monitors = self._monitors.values() if probe.urgent else ()
        is_due = any(monitor.record(probe, outcome, now) for monitor in monitors)
        return is_due or controls_started or bool(self._checks.changed)

    def publish(self) -> None:
        fleet, checks = self._fleet, self._checks
        if self._resumed_at != fleet.resumed_at:
            self._resumed_at = fleet.resumed_at
            checks.restart()  # This process was frozen, so its results may be outdated.
            for monitor in self._monitors.values():
                monitor.restart()
        checks.set_isolated_since(fleet.isolated_since)
        hosts, checks.changed = checks.changed, set()
        for cluster, monitor in list(self._monitors.items()):
            hosts |= monitor.changed_names
            monitor.changed_names.clear()
            while monitor.changed_groups:
                address, port = ingress = monitor.changed_groups.pop()
                result = monitor.shared(ingress)
                entry = Liveness(cluster, port, _liveness_vote(address, result)) if result else None
                fleet.publish(LivenessKey(cluster, address, port), entry)
            if not monitor:
                del self._monitors[cluster]
        for host in sorted(hosts):
            self._publish(host)

    def step(self) -> None:
        for tag, monitor in self._monitors.items():
            if cluster := self._fleet.clusters.get(tag):
                monitor.heard_at = cluster.heard_at
            monitor.step(self._fleet.now)

    def latest(self, host: str, vote: Vote) -> tuple[Vote, float | None]:
        """This replica's vote, updated with the host's latest result, and that result's time."""
        if not vote.is_liveness:
            return vote, self._checks.tried_at(host, vote.address)
        for cluster, ingress, _ in self.planned(host).liveness:
            result = self._monitors[cluster].result(ingress, ProbeTarget(host, ingress[0]))
            if result and ingress[0] == vote.address and not result.outcome.abstains:
                return _liveness_vote(vote.address, result), result.tried_at
        return vote, None

    def round_seconds(self, cluster: str) -> float:
        return self._monitors[cluster].round_seconds if cluster in self._monitors else 0.0

    def _publish(self, host: str) -> None:
        votes = self._checks.votes(host)
        for cluster, ingress, _ in self.planned(host).liveness:
            if result := self._monitors[cluster].override(ingress, ProbeTarget(host, ingress[0])):
                votes.append(_liveness_vote(ingress[0], result))
        self._fleet.publish(VotesKey(host), Votes(host, tuple(votes)) if votes else None)

    def _recheck_refusals(self) -> None:
        self._checks.recheck_refusals()
        for monitor in self._monitors.values():
            monitor.recheck_refusals()

    def _refuse_ingress(self, ingress: _Ingress) -> str:
        return _refusal(ingress[0], self._config, self._api_addresses)

    def _refuse_check(self, wanted: AddressCheck, running: int) -> str:
        if refused := _refusal(wanted.address, self._config, self._api_addresses, wanted.networks):
            return refused
        limit = self._config.limit
        return f"past the limit of {limit} probes; raise probes.limit" if running >= limit else ""


def _liveness_vote(address: str, result: LivenessResult) -> Vote:
    latest = result.latest.detail if result.streak else ""
    vote = vote_of(address, result.outcome)
    return replace(vote, is_liveness=True, assumed=result.assumed, latest=latest)
