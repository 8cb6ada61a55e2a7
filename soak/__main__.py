"""`python -m soak`."""

import shutil
import signal
import sys
import tempfile
import time
from itertools import chain, takewhile
from pathlib import Path

import click
import pytest

from soak.growth import WATCHED_SECONDS, Sample, lasting_descriptors, measure
from soak.judge import Judge
from soak.load import Load
from soak.model import Model
from soak.report import report, show_mistakes
from soak.schedule import all_repairs, steps
from soak.script import SURVIVOR
from soak.world import World

SETTLED = 0.5
"""How long the fleet is watched in each settled state."""


@click.command()
@click.option("--minutes", type=click.FloatRange(0, min_open=True), default=30.0, show_default=True)
@click.option("--seed", default=1, show_default=True, help="Chooses the faults.")
@click.option(
    "--slack",
    type=click.FloatRange(0),
    default=0.0,
    help="Seconds to add to each detection time, on a busy machine.",
)
def main(minutes: float, seed: int, slack: float) -> None:
    """Run three clusters under load and faults. Exits 1 on a wrong answer, loss or growth."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="gslbdns-soak-"))
    print(f"Logs are in {folder}, and are kept if the soak fails.", flush=True)
    with World(folder, seed) as world:
        try:
            world.start()
        except (pytest.skip.Exception, pytest.fail.Exception) as lack:
            raise click.ClickException(lack.msg) from None
        findings = _soak(world, 60 * minutes, seed, slack)
    status = report(*findings)
    if not status:
        shutil.rmtree(folder)
    sys.exit(status)


def _soak(
    world: World, seconds: float, seed: int, slack: float
) -> tuple[Judge, list[Sample], dict[str, int], dict[str, int]]:
    model, samples, shown, watched = Model(), [], 0, min(WATCHED_SECONDS, seconds)
    judge, survivor = Judge(model.views, time.monotonic()), world.pods[SURVIVOR].replica
    with Load(judge, world.pods.nameservers, world.keys):
        before = lasting_descriptors(survivor.processes(), world.survivors_api_port, watched)
        began = time.monotonic()
        in_time = takewhile(lambda _: time.monotonic() < began + seconds, steps(model, seed))
        for step in chain(in_time, all_repairs(model)):
            print(f"{time.strftime('%H:%M:%S', time.gmtime())} {step}", flush=True)
            judge.begin(step, model.take(step), time.monotonic())
            world.carry_out(step, model)
            detection = model.detection(step)
            judge.finish(time.monotonic(), detection, slack)
            time.sleep(detection + slack + SETTLED)

            mistakes = list(judge.mistakes)
            show_mistakes(judge, mistakes[shown:])
            shown = len(mistakes)
            if SURVIVOR in model.running:
                survivor.http("/metrics")
            samples.append(measure(survivor.processes(), time.monotonic() - began))
        after = lasting_descriptors(survivor.processes(), world.survivors_api_port, watched)
    show_mistakes(judge, list(judge.mistakes)[shown:])
    return judge, samples, before, after


main()
