"""Plays every scenario that is asked for or expected of, each once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec

from gslbdns.cli.simulate.expectations import Placed
from gslbdns.cli.simulate.findings import Finding, find
from gslbdns.cli.simulate.fleet import SimulatedFleet
from gslbdns.cli.simulate.known_names import Vocabulary
from gslbdns.cli.simulate.replies import Client, Heard, ScenarioAnswers
from gslbdns.cli.simulate.scenario import Scenario, each_of
from gslbdns.documents.typed import MAX_MISTAKES
from gslbdns.model.fault import Fault, FaultError

NORMAL = Scenario()


class Request(NamedTuple):
    scenario: Scenario = NORMAL
    each: Sequence[str] = ()
    """Kinds of event, of which every single one is a scenario."""
    hosts: Sequence[str] = ()
    client: Client | None = None
    expectations: Sequence[Placed] = ()


class Result(msgspec.Struct, frozen=True, omit_defaults=True):
    host: str
    scenario: str
    answers: list[Heard]
    before: list[Heard] | None = None
    """Where a proposed change alters the answers, those without it."""


class Miss(msgspec.Struct, frozen=True):
    place: str
    host: str
    scenario: str
    message: str


class Report(msgspec.Struct):
    scenarios: list[str]
    results: list[Result] = []
    findings: list[Finding] = []
    assumed: list[str] = []
    checked: int = 0
    """Pairs of an expectation and a host."""
    misses: list[Miss] = []


def rehearse(fleets: Sequence[SimulatedFleet], request: Request) -> Report:
    """The last fleet is the one that is judged. Raises FaultError for an unknown name."""
    known, fleet = Vocabulary(fleets), fleets[-1]
    _check(known, fleet, request)
    shown = _scenarios(known, request, changed=len(fleets) > 1)
    hosts = sorted(set(request.hosts) or known.hosts)
    assumed = [each for version in fleets for each in version.assumed]
    report = Report([scenario.name for scenario in shown], assumed=list(dict.fromkeys(assumed)))
    expected = [placed.expectation.when for placed in request.expectations]
    for scenario in dict.fromkeys([*shown, *expected]):
        played = ScenarioAnswers(fleet, scenario)
        if scenario == NORMAL:
            report.findings = find(fleet, {host: played.ask(host) for host in hosts})
        if scenario in shown:
            was = ScenarioAnswers(fleets[0], scenario) if len(fleets) > 1 else None
            for host in hosts:
                answers = played.ask(host, request.client)
                before = was.ask(host, request.client) if was else answers
                same = _replies(before) == _replies(answers)
                report.results.append(
                    Result(host, scenario.name, answers, None if same else before)
                )
        for placed in request.expectations:
            if placed.expectation.when == scenario:
                report.checked += len(known.hosts_of(placed))
                report.misses += _misses(placed, known, played)
    report.results.sort(key=lambda result: result.host)
    return report


def _check(known: Vocabulary, fleet: SimulatedFleet, request: Request) -> None:
    if not known.hosts:
        problem = "no cluster serves any host"
        found = (Fault(f.reason, f.message, "") for f in find(fleet, {})[:MAX_MISTAKES])
        remedy = "give rendered manifests with Gslbs, for hosts that lie in the zones"
        raise FaultError([*found, Fault(", ".join(sorted(known.clusters)), problem, remedy)])
    faults = [
        *known.check_hosts("--host", request.hosts),
        *known.check_scenario("the scenario", request.scenario),
    ]
    for placed in request.expectations:
        faults += known.check_expectation(placed) if len(faults) < MAX_MISTAKES else ()
    if faults:
        raise FaultError(faults)


def _scenarios(known: Vocabulary, request: Request, *, changed: bool) -> list[Scenario]:
    kinds = request.each
    if not kinds and request.scenario == NORMAL and (changed or not request.expectations):
        kinds = ["lose"]
    singles = (each for kind in kinds for each in each_of(kind, known.clusters, known.targets))
    return list(dict.fromkeys([NORMAL, request.scenario, *singles]))


def _replies(heard: Sequence[Heard]) -> object:
    """A new cluster that gives the same answer as the others changes nothing."""
    return heard[0].reply if len(heard) == 1 else [(each.nameservers, each.reply) for each in heard]


def _misses(placed: Placed, known: Vocabulary, played: ScenarioAnswers) -> Iterator[Miss]:
    place, wanted = placed
    for host in known.hosts_of(placed):
        for message in wanted.misses(played.ask(host, wanted.client)):
            yield Miss(place, host, wanted.when.name, message)
