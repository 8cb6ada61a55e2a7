"""What `drain` and `undrain` share for `--percent` and `--over`."""

import time

import click

from gslbdns.cli.drain.context import POLL_SECONDS, DrainContext
from gslbdns.cli.output import say
from gslbdns.cli.values import duration
from gslbdns.model.explanation import ShownDrain
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.listing import Preview
from gslbdns.model.objects import Key, Object

MAX_STEPS = 20
MAX_SECONDS = 604800


def _ramp_duration(text: str) -> int:
    if (seconds := duration(text)) > MAX_SECONDS:
        raise ValueError(f"{text!r} is longer than 7d")
    return max(round(seconds), 1)


over_option = click.option(
    "--over",
    type=_ramp_duration,
    metavar="DURATION",
    help="Move the traffic in steps, and return it if a site that gains some fails.",
)


def check_honoured(preview: Preview) -> None:
    """Raises FaultError unless every nameserver honours partial drains, even with `--force`."""
    if clusters := ", ".join(preview.without_partial_drains):
        problem = f"the nameservers of {clusters} are not known to honour a partial drain"
        remedy = "upgrade or reconnect them, or move the whole site at once"
        raise FaultError(
            Fault(preview.cluster, f"{problem}, and may take it for a full one", remedy)
        )


def ramp_spec(start: int, end: int, seconds: int, ttl: int) -> Object:
    """As many steps as fit, since each waits for the TTL. Prints the plan."""
    steps = min(max(seconds // (ttl + 1), 2), MAX_STEPS, abs(end - start))
    slower = f" With a TTL of {ttl} s, that takes at least {steps * ttl} s." * (
        steps * ttl > seconds
    )
    say(f"The drain goes from {start}% to {end}% in {steps} steps over {seconds} s.{slower}")
    return {"fromPercent": start, "seconds": seconds, "steps": steps}


def written_drain(context: DrainContext, key: Key) -> ShownDrain | None:
    ledger = context.read_ledger()
    wanted = ledger.cluster, key.namespace, key.name
    return next((d for d in ledger.drains if (d.cluster, d.namespace, d.name) == wanted), None)


def wait_for_ramp(context: DrainContext, key: Key, *, timeout: float, ttl: int) -> None:
    """Return once the ramp has finished. `timeout` limits the pause beyond each step's own time."""
    last, deadline = None, 0.0
    while (drain := written_drain(context, key)) and drain.ramp and drain.ramp.state != "Finished":
        if drain.ramp.state == "Aborted":
            problem = f"the ramp has returned to {drain.percent}%: {drain.ramp.reason}"
            raise FaultError(Fault(str(key), problem, "mend that, and run the command again"))
        if drain.ramp.step != last:
            last, interval = drain.ramp.step, drain.ramp.seconds / drain.ramp.steps
            deadline = time.monotonic() + interval + ttl + timeout
            say(f"Step {last} of {drain.ramp.steps}: {drain.site} gives up {drain.percent}%.")
        elif time.monotonic() > deadline:
            problem = f"the ramp has paused at {drain.percent}%, as the nameservers do not agree"
            raise FaultError(
                Fault("--wait", problem, "it goes on once they do; see `gslbdns get peers`")
            )
        time.sleep(POLL_SECONDS)
