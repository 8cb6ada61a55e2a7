"""The probes to start and to stop, collected until they are passed to the prober."""

from itertools import count

from msgspec.structs import replace

from gslbdns.model.probe import Probe

MAX_OWN_DELAY = 3.0
"""The longest wait before a cluster first probes its own address."""
_SERIALS = count(1)


class ProbeChanges:
    def __init__(self) -> None:
        self.running = 0
        self._start: dict[Probe, None] = {}
        self._stop: list[Probe] = []

    def start(self, probe: Probe) -> Probe:
        """Returns the probe as it will run: with a new serial, and a label in place of any `*`."""
        probe = replace(probe, host=probe.host.replace("*", "gslbdns-probe"), serial=next(_SERIALS))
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
        changes = list(self._start), self._stop
        self._start, self._stop = {}, []
        return changes
