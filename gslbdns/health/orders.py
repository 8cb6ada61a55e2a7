"""The probes to start and to stop, collected until the prober is told."""

from itertools import count

from gslbdns.model.policy import Check
from gslbdns.model.probe import Probe

WILDCARD_LABEL = "gslbdns-probe"
MAX_OWN_DELAY = 3.0
"""The longest wait before a cluster first probes its own address."""
_SERIALS = count(1)


class Orders:
    def __init__(self) -> None:
        self.running = 0
        self._start: dict[Probe, None] = {}
        self._stop: list[Probe] = []

    def start(
        self,
        host: str,
        address: str,
        check: Check,
        *,
        urgent: bool = False,
        delay: float = 0.0,
        unconfigured: bool = False,
    ) -> Probe:
        name = host.replace("*", WILDCARD_LABEL)
        probe = Probe(name, address, check, next(_SERIALS), urgent, delay, unconfigured)
        self._start[probe] = None
        self.running += 1
        return probe

    def stop(self, probe: Probe) -> None:
        self.running -= 1
        if probe in self._start:
            del self._start[probe]
        else:
            self._stop.append(probe)

    def take(self) -> tuple[list[Probe], list[Probe]]:
        """Those to start, and those to stop."""
        orders = list(self._start), self._stop
        self._start, self._stop = {}, []
        return orders
