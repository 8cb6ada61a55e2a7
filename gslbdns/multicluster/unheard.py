"""Which endpoints of a cluster that is not heard are still served, going by liveness probes."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import chain, zip_longest

from msgspec.structs import replace

from gslbdns.config.multicluster import CLUSTERSET_DOMAIN
from gslbdns.health.liveness import MAX_RUNNING, Method, Survey, Target
from gslbdns.health.orders import Orders
from gslbdns.health.rank import USABLE, rank_of
from gslbdns.model.evidence import State
from gslbdns.model.export import Export, Port, Slice
from gslbdns.model.policy import Check
from gslbdns.model.probe import Outcome, Probe
from gslbdns.multicluster.objects import Name
from gslbdns.multicluster.records import domain_name

FIRST_RESULT_SECONDS = 5.0
"""How long an endpoint's last readiness counts while no probe has a result for it."""


class UnheardCluster:
    """All its endpoints are one group of the survey, so a pass stands for those not yet tried.

    Other replicas' findings do not count: what matters is whether this cluster reaches them.
    """

    def __init__(self, since: float, orders: Orders, may_probe: Callable[[str], bool]) -> None:
        # Each endpoint has an address of its own, so those that hang must not hold up the rest.
        self._survey: Survey[None] = Survey(orders, max_unanswered=MAX_RUNNING)
        self._survey.heard_at = since
        self._may_probe = may_probe
        self._methods: dict[Name, dict[Target, Method]] = {}
        self._names: dict[str, Name] = {}
        """By the domain name that the export's probes ask for."""
        self._readiness_expires = since + FIRST_RESULT_SECONDS
        self._readiness: State = "up"
        self._changed: set[Name] = set()

    @property
    def is_probed(self) -> bool:
        return bool(self._survey)

    def follow(self, exports: Mapping[Name, Export | None]) -> None:
        """Take new, changed and withdrawn exports. The first endpoint of each is tried first."""
        added = []
        for name in sorted(exports):
            host, export = domain_name(name, CLUSTERSET_DOMAIN), exports[name]
            before, wanted = self._methods.pop(name, {}), self._methods_of(host, export)
            self._names.pop(host, None)
            if wanted:
                self._methods[name], self._names[host] = wanted, name
            for target in before.keys() - wanted.keys():
                self._survey.remove(None, target)
            added.append([pair for pair in wanted.items() if before.get(pair[0]) != pair[1]])
        for target, method in filter(None, chain.from_iterable(zip_longest(*added))):
            self._survey.add(None, target, method)

    def stop(self) -> None:
        self.follow(dict.fromkeys(self._methods))

    def step(self, now: float) -> set[Name]:
        """Order the tries that are due. Returns the exports whose survivors may have changed."""
        survey, changed, self._changed = self._survey, self._changed, set()
        survey.step(now)
        expired = self._readiness == "up" and now >= self._readiness_expires
        if expired:
            self._readiness = "unknown"
        if expired or survey.changed_groups:
            changed.update(self._methods)
        survey.changed_groups.clear()
        survey.changed_names.clear()
        return changed

    def record(self, probe: Probe, outcome: Outcome, now: float) -> bool:
        """Returns whether to step at once."""
        name, target = self._names.get(probe.host), Target(probe.host, probe.address)
        if name is None:
            return False
        survived = self._survives(name, target)
        urgent = self._survey.record(probe, outcome, now)
        if self._survives(name, target) != survived:
            self._changed.add(name)
        return urgent or bool(self._changed)

    def survivors(self, name: Name, export: Export) -> Export:
        host = domain_name(name, CLUSTERSET_DOMAIN)

        def thinned(each: Slice) -> Slice:
            members = each.endpoints if _method_for(each.ports) else ()
            kept = (m for m in members if self._survives(name, Target(host, m.address)))
            return replace(each, endpoints=tuple(kept))

        return replace(export, slices=tuple(map(thinned, export.slices)))

    def _survives(self, name: Name, target: Target) -> bool:
        if target not in self._methods.get(name, ()):
            return False
        state = self._readiness
        if finding := self._survey.finding(None, target):
            outcome = finding.outcome
            state = "up" if outcome.passed else "unknown" if outcome.abstains else "down"
        return rank_of((state,)) in USABLE

    def _methods_of(self, host: str, export: Export | None) -> dict[Target, Method]:
        return {
            Target(host, member.address): method
            for each in (export.slices if export else ())
            if (method := _method_for(each.ports))
            for member in each.endpoints
            if self._may_probe(member.address)
        }


@lru_cache(maxsize=256)
def _method_for(ports: tuple[Port, ...]) -> Method | None:
    """None where no port is TCP."""
    checks = [_check_of(port) for port in ports if port.protocol == "TCP"]
    check = min(checks, key=lambda each: each.protocol == "TCP", default=None)
    return None if check is None else Method(check, unconfigured=True)


def _check_of(port: Port) -> Check:
    """HTTP(S) where the port's `appProtocol` or name says so, as in `http` or `https-admin`."""
    check = Check("TCP", port.port, routes_every_name=True, own_port_only=True)
    spoken = (port.app_protocol or port.name.partition("-")[0]).upper()
    return replace(check, protocol=spoken) if spoken in ("HTTP", "HTTPS") else check
