"""Policies that hold a failed tier out, and a failure that starts such a hold."""

from msgspec.structs import replace

from gslbdns.model.policy import Failback
from tests.lab.virtual import FAILOVER

MANUAL = replace(FAILOVER, failback=Failback("Manual"))
DELAYED = replace(FAILOVER, failback=Failback("Delayed", 10))


def flap(fleet, tag="eu"):
    fleet.set_ready(tag, 0)
    fleet.advance()
    fleet.set_ready(tag, 1)
