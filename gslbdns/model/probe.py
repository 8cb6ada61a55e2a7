"""The probes that the engine gives to the prober, and the outcomes that it gets back."""

from typing import Literal

from gslbdns.model.policy import Check
from gslbdns.model.value import Value

Cause = Literal["", "Rejected", "Gateway", "Proxy", "Refused", "NoReply"]
"""Why an attempt failed; empty for one that passed.

`Rejected`: the reply is not accepted, for its status, its body or its certificate.
`Gateway`: the same, where the status is 502 to 504, which a proxy gives when it has no backend.
`Proxy`: a name that nothing routes gets the same reply, so it is the proxy's own.
`Refused`: the connection was refused.
`NoReply`: the attempt timed out, had no route, or was closed with no response.
"""


class Probe(Value, frozen=True):
    """One address to probe every `check.interval`, until the probe is stopped."""

    host: str
    """For the Host header and SNI. A wildcard's `*` has been replaced."""
    address: str
    check: Check
    serial: int = 0
    """Distinguishes this probe from an earlier equal one, whose outcomes must be ignored."""
    urgent: bool = False
    """The first attempt goes ahead of other probes, because a decision is waiting for it."""
    delay: float = 0.0
    unconfigured: bool = False
    """No settings say which responses pass. `check` only locates the ingress, and the attempt must
    find out whether the application behind it is up."""


class Outcome(Value, frozen=True):
    passed: bool
    detail: str
    """A few words, the same for the same result: `HTTP 503`, `connection refused`."""
    abstains: bool = False
    """This cluster has no route to the address, whatever the state of the site."""
    cause: Cause = ""
