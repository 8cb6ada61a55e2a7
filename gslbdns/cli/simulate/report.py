"""Builds the command's report. Each scenario that is shown or checked is simulated once."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from gslbdns.cli.simulate.expectations import PlacedExpectation
from gslbdns.cli.simulate.findings import FleetFinding, findings_of
from gslbdns.cli.simulate.fleet import SimulatedFleet
from gslbdns.cli.simulate.known_names import KnownNames
from gslbdns.cli.simulate.replies import ReplyGroup, ScenarioAnswers
from gslbdns.cli.simulate.scenario import Scenario, SimulatedClient, single_events
from gslbdns.documents.typed import MAX_MISTAKES
from gslbdns.model.fault import Fault, FaultError

NORMAL = Scenario()


class ReportOptions(NamedTuple):
    scenario: Scenario
    each: Sequence[str]
    hosts: Sequence[str]
    client: SimulatedClient | None
    expectations: Sequence[PlacedExpectation]


class HostResult(msgspec.Struct, frozen=True, omit_defaults=True):
    host: str
    scenario: str
    answers: list[ReplyGroup]
    before: list[ReplyGroup] | None = None
    """The answers without the proposed change, if they differ."""


class Miss(msgspec.Struct, frozen=True):
    place: str
    host: str
    scenario: str
    message: str


class SimulationReport(msgspec.Struct):
    scenarios: list[str]
    results: list[HostResult] = []
    findings: list[FleetFinding] = []
    assumed: list[str] = []
    checked: int = 0
    """How many pairs of an expectation and a host were checked."""
    misses: list[Miss] = []


def build_report(fleets: Sequence[SimulatedFleet], options: ReportOptions) -> SimulationReport:
    """Findings and expectations apply to the last fleet. Raises FaultError for an unknown name."""
    known, fleet = KnownNames(fleets), fleets[-1]
    _check(known, fleet, options)
    shown = _scenarios(known, options, changed=len(fleets) > 1)
    hosts = sorted(set(options.hosts) or known.hosts)
    assumed = list(dict.fromkeys(each for version in fleets for each in version.assumed))
    report = SimulationReport([scenario.name for scenario in shown], assumed=assumed)
    expected = [placed.expectation.when for placed in options.expectations]
    for scenario in dict.fromkeys([*shown, *expected]):
        simulated = ScenarioAnswers(fleet, scenario)
        if scenario == NORMAL:
            report.findings = findings_of(fleet, {host: simulated.ask(host) for host in hosts})
        if scenario in shown:
            was = ScenarioAnswers(fleets[0], scenario) if len(fleets) > 1 else None
            for host in hosts:
                answers = simulated.ask(host, options.client)
                before = was.ask(host, options.client) if was else answers
                differing = before if _replies(before) != _replies(answers) else None
                report.results.append(HostResult(host, scenario.name, answers, differing))
        for place, expectation in options.expectations:
            for host in known.hosts_of(expectation) if expectation.when == scenario else ():
                report.checked += 1
                for message in expectation.misses(simulated.ask(host, expectation.client)):
                    report.misses.append(Miss(place, host, scenario.name, message))
    report.results.sort(key=lambda result: result.host)
    return report


def _check(known: KnownNames, fleet: SimulatedFleet, options: ReportOptions) -> None:
    if not known.hosts:
        problem = "no cluster serves any host"
        found = (Fault(f.reason, f.message, "") for f in findings_of(fleet, {})[:MAX_MISTAKES])
        remedy = "give rendered manifests with Gslbs, for hosts that lie in the zones"
        raise FaultError([*found, Fault(", ".join(sorted(known.clusters)), problem, remedy)])
    faults = [
        *known.check_hosts("--host", options.hosts),
        *known.check_scenario("the scenario", options.scenario),
    ]
    for placed in options.expectations:
        faults += known.check_expectation(placed) if len(faults) < MAX_MISTAKES else ()
    if faults:
        raise FaultError(faults)


def _scenarios(known: KnownNames, options: ReportOptions, *, changed: bool) -> list[Scenario]:
    kinds = options.each
    if not kinds and options.scenario == NORMAL and (changed or not options.expectations):
        kinds = ["lose"]
    singles = (one for kind in kinds for one in single_events(kind, known.clusters, known.targets))
    return list(dict.fromkeys([NORMAL, options.scenario, *singles]))


def _replies(groups: Sequence[ReplyGroup]) -> object:
    """What is compared across a change. A new cluster that agrees with the rest is no change."""
    return groups[0].reply if len(groups) == 1 else [(g.nameservers, g.reply) for g in groups]
