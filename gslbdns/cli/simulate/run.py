"""Plays one scenario with real engines, until the answers have settled."""

import time
from collections import defaultdict

from msgspec.structs import replace

from gslbdns.cli.simulate.fleet import SimulatedFleet
from gslbdns.cli.simulate.groups import twins_of
from gslbdns.cli.simulate.scenario import Scenario
from gslbdns.cli.simulate.world import Member, World
from gslbdns.config.schema import Config
from gslbdns.fleet.timing import HEARTBEAT, LOST, SETTLE, START
from gslbdns.health.liveness import BARE_TCP_HOLDS, TRIES_PER_SECOND
from gslbdns.health.orders import MAX_OWN_DELAY
from gslbdns.model.entries import Claim, Drain
from gslbdns.model.objects import SourceState
from gslbdns.model.probe import Outcome, Probe
from gslbdns.model.report import Entry

PROBE_INTERVAL = 4.0
_PASSED = Outcome(True, "assumed to pass")
_FAILED = Outcome(False, "no reply", cause="NoReply")


class ScenarioRun:
    def __init__(self, fleet: SimulatedFleet, scenario: Scenario) -> None:
        self._fleet = fleet
        self._scenario = scenario
        self._struck = self._held_by_tcp = False
        """The second: an open port alone keeps a site that nobody hears, which does not last."""
        self.twins = twins_of(fleet, scenario)
        self._world = World(self._reach, tick=HEARTBEAT, wall=time.time())
        self._sites: dict[str, set[str]] = defaultdict(set)
        for part in fleet.parts.values():
            for claim in part.claims.values():
                for site in claim.sites:
                    for address in site.addresses:
                        self._sites[address].add(site.name)

    def play(self) -> list[Member]:
        """The nameservers that are left."""
        world, scenario = self._world, self._scenario
        for tag, part in self._fleet.parts.items():
            engine = world.start(_at_default_pace(part.config), tag).engine
            engine.publish(
                {
                    key: _hurried(entry)
                    for key, entry in part.entries.items()
                    if not (isinstance(entry, Claim) and entry.host in self.twins)
                }
            )
            engine.publish({drain.key: drain for drain in self._drains(tag)})
            engine.guard_api(part.api_addresses)
            engine.set_source(SourceState(synced=True))
        world.run(max(START, MAX_OWN_DELAY) + 2 * HEARTBEAT)
        if not (scenario.lose or scenario.cut or scenario.isolate):
            return world.members

        self._struck = True
        for member in [member for member in world.members if member.tag in scenario.lose]:
            world.stop(member)
        for one, other in scenario.links:
            world.cut(one, other)
        for tag in scenario.isolate:
            for other in self._fleet.parts.keys() - {tag}:
                world.cut(tag, other)
        world.run(max(LOST, PROBE_INTERVAL) + SETTLE)
        if self._held_by_tcp:
            hosts = len(self._fleet.hosts)
            world.run(BARE_TCP_HOLDS + 2 * (1 + hosts // TRIES_PER_SECOND["TCP"]))
        return world.members

    def is_dead(self, address: str) -> bool:
        """Whether no client would reach it."""
        return address in self._sites and self._sites[address].issubset(self._scenario.lose)

    def _drains(self, tag: str) -> list[Drain]:
        """An operator's, made in the site's own cluster, or for a target in all."""
        parts = self._fleet.parts
        return [
            Drain(tag, parts[tag].config.namespace, f"simulated {number}", site, host, True)
            for number, (site, host) in enumerate(self._scenario.drains)
            if site == tag or site not in parts
        ]

    def _reach(self, tag: str, probe: Probe) -> Outcome:
        if not self._struck:
            return _PASSED
        lost, isolated = self._scenario.lose, self._scenario.isolate
        for site in self._sites[probe.address]:
            if site not in lost and (site == tag or (site not in isolated and tag not in isolated)):
                self._held_by_tcp |= probe.urgent and probe.check.protocol == "TCP"
                return _PASSED
        return _FAILED


def _at_default_pace(config: Config) -> Config:
    """`lostAfterSeconds` decides when the answer changes, and not to what."""
    fleet = config.fleet and replace(config.fleet, lost_after_seconds=LOST)
    return replace(config, fleet=fleet)


def _hurried(entry: Entry) -> Entry:
    """A probe's pace decides when the answer changes, and not to what."""
    if not isinstance(entry, Claim) or entry.policy.probe is None:
        return entry
    probe = replace(entry.policy.probe, interval=PROBE_INTERVAL, rise=1, fall=1)
    return replace(entry, policy=replace(entry.policy, probe=probe))
