"""One try of one probe."""

from gslbdns.health.probes.client import Client
from gslbdns.health.probes.configured import try_configured
from gslbdns.health.probes.failures import TIMED_OUT, ExchangeError
from gslbdns.health.probes.tls import Contexts
from gslbdns.health.probes.unconfigured import try_unconfigured
from gslbdns.model.probe import Outcome, Probe


class Attempt:
    def __init__(self, probe: Probe, contexts: Contexts) -> None:
        self.so_far = TIMED_OUT
        """The outcome if time runs out now."""
        self._probe = probe
        self._contexts = contexts

    async def run(self) -> Outcome:
        """Raises LocalError. It sets no time limit: the caller cancels it, and takes `so_far`."""
        probe = self._probe
        try:
            if probe.check.protocol == "TCP":
                await Client(probe.address, self._contexts).connect(probe.check.port)
                return Outcome(True, "connected")
            make_try = try_unconfigured if probe.unconfigured else try_configured
            return await make_try(probe, self._contexts, self._set_so_far)
        except ExchangeError as error:
            return error.outcome

    def _set_so_far(self, outcome: Outcome) -> None:
        self.so_far = outcome
