"""Decides by liveness probes which endpoints of a silent or lost cluster are still served."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import chain, zip_longest

from msgspec.structs import replace

from gslbdns.config.multicluster import CLUSTERSET_DOMAIN
from gslbdns.health.liveness import MAX_RUNNING, LivenessMonitor, ProbeMethod, ProbeTarget
from gslbdns.health.probe_changes import ProbeChanges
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
    """The cluster's endpoints are one probe group, so a pass also covers those not yet probed.

    Other replicas' results are ignored: what matters is whether this cluster can reach an endpoint.
    """

    def __init__(
        self, since: float, probe_changes: ProbeChanges, may_probe: Callable[[str], bool]
    ) -> None:
        # Every endpoint has its own address, so probes that hang must not delay the others.
        self._monitor = LivenessMonitor[None](probe_changes, max_unanswered=MAX_RUNNING)
        self._monitor.heard_at = since
        self._may_probe = may_probe
        self._methods: dict[Name, dict[ProbeTarget, ProbeMethod]] = {}
        self._names: dict[str, Name] = {}
        """Each export's name, by the domain name that its probes send."""
        self._readiness_expires = since + FIRST_RESULT_SECONDS
        self._readiness: State = "up"
        self._changed: set[Name] = set()
        self.pending: dict[Name, Export | None] = {}
        """New, changed and withdrawn exports. The next step updates their probes."""

    @property
    def is_probed(self) -> bool:
        return bool(self._monitor)

    def _update_probes(self, exports: Mapping[Name, Export | None]) -> None:
        """Start and stop probes. The exports' endpoints are interleaved, so each gets one early."""
        added = []
        for name in sorted(exports):
            host, export = domain_name(name, CLUSTERSET_DOMAIN), exports[name]
            before, wanted = self._methods.pop(name, {}), self._methods_of(host, export)
            self._names.pop(host, None)
            if wanted:
                self._methods[name], self._names[host] = wanted, name
            for target in before.keys() - wanted.keys():
                self._monitor.remove(None, target)
            added.append([pair for pair in wanted.items() if before.get(pair[0]) != pair[1]])
        for target, method in filter(None, chain.from_iterable(zip_longest(*added))):
            self._monitor.add(None, target, method)

    def stop(self) -> None:
        self._update_probes(dict.fromkeys(self._methods))

    def step(self, now: float) -> set[Name]:
        """Start the probes that are due. Returns the exports whose live endpoints may differ."""
        self._update_probes(self.pending)
        self.pending.clear()
        monitor, changed, self._changed = self._monitor, self._changed, set()
        monitor.step(now)
        expired = self._readiness == "up" and now >= self._readiness_expires
        if expired:
            self._readiness = "unknown"
        if expired or monitor.changed_groups:
            changed.update(self._methods)
        monitor.changed_groups.clear()
        monitor.changed_names.clear()
        return changed

    def record(self, probe: Probe, outcome: Outcome, now: float) -> bool:
        """Returns whether `step` should be called at once."""
        name, target = self._names.get(probe.host), ProbeTarget(probe.host, probe.address)
        if name is None:
            return False
        was_alive = self._is_alive(name, target)
        urgent = self._monitor.record(probe, outcome, now)
        if self._is_alive(name, target) != was_alive:
            self._changed.add(name)
        return urgent or bool(self._changed)

    def without_dead(self, name: Name, export: Export) -> Export:
        host = domain_name(name, CLUSTERSET_DOMAIN)

        def filtered(each: Slice) -> Slice:
            members = each.endpoints if _method_for(each.ports) else ()
            kept = (m for m in members if self._is_alive(name, ProbeTarget(host, m.address)))
            return replace(each, endpoints=tuple(kept))

        return replace(export, slices=tuple(map(filtered, export.slices)))

    def _is_alive(self, name: Name, target: ProbeTarget) -> bool:
        if target not in self._methods.get(name, ()):
            return False
        state = self._readiness
        if result := self._monitor.result(None, target):
            outcome = result.outcome
            state = "up" if outcome.passed else "unknown" if outcome.abstains else "down"
        return rank_of((state,)) in USABLE

    def _methods_of(self, host: str, export: Export | None) -> dict[ProbeTarget, ProbeMethod]:
        return {
            ProbeTarget(host, member.address): method
            for each in (export.slices if export else ())
            if (method := _method_for(each.ports))
            for member in each.endpoints
            if self._may_probe(member.address)
        }


@lru_cache(maxsize=256)
def _method_for(ports: tuple[Port, ...]) -> ProbeMethod | None:
    checks = [_check_of(port) for port in ports if port.protocol == "TCP"]
    check = min(checks, key=lambda each: each.protocol == "TCP", default=None)
    return None if check is None else ProbeMethod(check, unconfigured=True)


def _check_of(port: Port) -> Check:
    """HTTP(S) if the port's `appProtocol` or name says so, as `http` or `https-admin` does."""
    check = Check("TCP", port.port, routes_every_name=True, own_port_only=True)
    protocol = (port.app_protocol or port.name.partition("-")[0]).upper()
    return replace(check, protocol=protocol) if protocol in ("HTTP", "HTTPS") else check
