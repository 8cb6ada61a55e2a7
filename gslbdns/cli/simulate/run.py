"""Simulates one scenario with real engines, until the answers have settled."""

import time
from collections import defaultdict
from itertools import combinations

from msgspec.structs import replace

from gslbdns.cli.simulate.fleet import SimulatedFleet
from gslbdns.cli.simulate.groups import equivalent_hosts
from gslbdns.cli.simulate.scenario import Scenario
from gslbdns.cli.simulate.simulator import SimulatedReplica, Simulator
from gslbdns.fleet.timing import HEARTBEAT, LOST, SETTLE, STARTUP_WAIT
from gslbdns.health.liveness import ATTEMPTS_PER_SECOND, TCP_ONLY_SECONDS
from gslbdns.health.probe_changes import MAX_OWN_DELAY
from gslbdns.model.answer import Pool
from gslbdns.model.entries import Claim, Drain
from gslbdns.model.keys import ROUND_TRIPS
from gslbdns.model.objects import SourceState
from gslbdns.model.probe import Outcome, Probe
from gslbdns.model.report import Entry

PROBE_INTERVAL = 4.0
PROMOTION_SECONDS = 15.0
"""Enough for an election and a promotion, with a TTL of 1."""
_PASSED = Outcome(True, "assumed to pass")
_FAILED = Outcome(False, "no reply", cause="NoReply")


class ScenarioRun:
    def __init__(self, fleet: SimulatedFleet, scenario: Scenario) -> None:
        self._fleet = fleet
        self._scenario = scenario
        self._failures_began = False
        self._passed_tcp_only = False
        """A silent site has passed a TCP liveness probe, which counts only for a few minutes."""
        self.equivalents = equivalent_hosts(fleet, scenario)
        self._simulator = Simulator(self._reach, tick=HEARTBEAT, wall=time.time())
        self._sites: dict[str, set[str]] = defaultdict(set)
        for cluster in fleet.clusters.values():
            for claim in cluster.claims.values():
                for site in claim.sites:
                    for address in site.addresses:
                        self._sites[address].add(site.name)

    def settle(self) -> list[SimulatedReplica]:
        """Returns the replicas that are not lost."""
        simulator, scenario = self._simulator, self._scenario
        for tag, cluster in self._fleet.clusters.items():
            engine = simulator.start(cluster.config, tag).engine
            engine.publish(
                {
                    key: _without_delays(entry)
                    for key, entry in cluster.entries.items()
                    if not (isinstance(entry, Claim) and entry.host in self.equivalents)
                }
            )
            engine.publish({drain.key: drain for drain in self._drains(tag)})
            engine.publish({ROUND_TRIPS: self._fleet.round_trips.get(tag)})
            engine.set_api_addresses(cluster.api_addresses)
            engine.set_source(SourceState(synced=True))
        for pair in combinations(simulator.members, 2):
            if simulator.may_link(*pair):
                simulator.connect(*pair)
        simulator.run(max(STARTUP_WAIT, MAX_OWN_DELAY) + 2 * HEARTBEAT)
        self._await_promotions()
        if not (scenario.lose or scenario.cut or scenario.isolate):
            return simulator.members

        self._failures_began = True
        simulator.members = [each for each in simulator.members if each.tag not in scenario.lose]
        for one, other in list(simulator.links):
            if scenario.separates(one.tag, other.tag):
                simulator.disconnect(one, other)
        simulator.run(max(LOST, PROBE_INTERVAL) + SETTLE)
        if self._passed_tcp_only:
            hosts = len(self._fleet.hosts)
            simulator.run(TCP_ONLY_SECONDS + 2 * (1 + hosts // ATTEMPTS_PER_SECOND["TCP"]))
        self._await_promotions()
        return simulator.members

    def _await_promotions(self) -> None:
        if any(member.engine.view.elections().hosts for member in self._simulator.members):
            self._simulator.run(PROMOTION_SECONDS)

    def is_dead(self, address: str) -> bool:
        return address in self._sites and self._sites[address].issubset(self._scenario.lose)

    def is_lost(self, pool: Pool) -> bool:
        """Whether the pool is a CNAME to a target that the scenario loses."""
        return bool(pool.cname) and pool.sites[0] in self._scenario.lose

    def _drains(self, tag: str) -> list[Drain]:
        """The operator's Drains in a cluster: those of its own site, and of any outside target."""
        clusters = self._fleet.clusters
        return [
            Drain(
                tag,
                clusters[tag].config.namespace,
                f"simulated {number}",
                site,
                host,
                operator=True,
                percent=percent,
            )
            for number, (site, host, percent) in enumerate(self._scenario.drains)
            if site == tag or site not in clusters
        ]

    def _reach(self, tag: str, probe: Probe) -> Outcome:
        if not self._failures_began:
            return _PASSED
        lost, isolated = self._scenario.lose, self._scenario.isolate
        for site in self._sites[probe.address]:
            if site not in lost and (site == tag or (site not in isolated and tag not in isolated)):
                self._passed_tcp_only |= probe.urgent and probe.check.protocol == "TCP"
                return _PASSED
        return _FAILED


def _without_delays(entry: Entry) -> Entry:
    """Replaces what affects only when the answer changes: a ramp, a probe's interval and
    thresholds, and the TTL that a promotion waits for."""
    if isinstance(entry, Drain):
        return replace(entry, ramp=None)
    if not isinstance(entry, Claim):
        return entry
    policy = entry.policy
    if policy.probe:
        policy = replace(
            policy, probe=replace(policy.probe, interval=PROBE_INTERVAL, rise=1, fall=1)
        )
    if policy.exclusive:
        policy = replace(policy, ttl=1)
    return entry if policy is entry.policy else replace(entry, policy=policy)
