"""What the engine asks the prober to do, and what it hears back."""

from typing import Literal

from gslbdns.model.policy import Check
from gslbdns.model.value import Value

Cause = Literal["", "Rejected", "Gateway", "Proxy", "Refused", "NoReply"]
"""Why a try failed; empty for one that passed.

`Rejected`: the reply is not accepted, for its status, its body or its certificate.
`Gateway`: the same, where the status is 502 to 504, which a proxy gives with nothing behind it.
`Proxy`: a name that nothing routes gets the same reply, so it is the proxy's own.
`Refused`: the connection was refused.
`NoReply`: the try timed out, had no route, or was closed with no response.
"""


class Probe(Value, frozen=True):
    """One address to try every `check.interval`, until it is stopped."""

    host: str
    """For the Host header and SNI. A wildcard's `*` has been replaced."""
    address: str
    check: Check
    serial: int = 0
    """Tells this probe from an earlier one of the same address, whose results are void."""
    urgent: bool = False
    """Its first try goes ahead of all others: a silent cluster's site waits on it."""
    delay: float = 0.0
    """Seconds before the first try."""
    unconfigured: bool = False
    """Nobody has said what a good reply is. `check` only names the ingress, and the try must
    find out whether the application behind it lives."""


class Outcome(Value, frozen=True):
    passed: bool
    detail: str
    """A few words, the same for the same result: `HTTP 503`, `connection refused`."""
    abstains: bool = False
    """This cluster has no way to the address, whatever the state of the site."""
    cause: Cause = ""
