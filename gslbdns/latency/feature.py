"""Measures each landmark at its interval, and publishes the figures in this replica's report."""

import asyncio
import random
from collections.abc import Sequence

from gslbdns.aio.tasks import run_one_for_each
from gslbdns.config.latency import LandmarkConfig
from gslbdns.engine.effects import Effects
from gslbdns.feature.interface import Context, Feature
from gslbdns.latency.estimate import Estimate
from gslbdns.latency.round_trip import round_trip
from gslbdns.model.entries import RoundTrip, RoundTrips
from gslbdns.model.fault import Fault
from gslbdns.model.keys import ROUND_TRIPS
from gslbdns.model.objects import Key

FIRST_INTERVAL_SECONDS = 0.2
"""The interval until a landmark's first figure is known."""


class Latency(Feature):
    def __init__(self, context: Context) -> None:
        self._context = context
        self._landmarks: tuple[LandmarkConfig, ...] = ()
        self._estimates: dict[LandmarkConfig, Estimate] = {}
        self._published: RoundTrips | None = None
        self._changed = asyncio.Event()

    def react(self, effects: Effects, gslbs: frozenset[Key]) -> None:
        if (landmarks := self._context.config.latency.landmarks) is not self._landmarks:
            self._landmarks = landmarks
            self._estimates = {each: self._estimates.get(each) or Estimate() for each in landmarks}
            self._changed.set()
            self._publish()

    def faults(self) -> Sequence[Fault]:
        return [
            Fault(
                "latency.landmarks",
                f"{landmark.address} does not reply over {landmark.protocol}",
                "open the way to it; until then its networks get this cluster as a last choice",
            )
            for landmark, estimate in self._estimates.items()
            if estimate.is_settled and estimate.milliseconds is None
        ]

    async def run(self) -> None:
        await run_one_for_each(
            lambda: self._estimates.items(), lambda item: self._measure(*item), self._changed
        )

    async def _measure(self, landmark: LandmarkConfig, estimate: Estimate) -> None:
        while True:
            interval = self._context.config.latency.interval_seconds
            interval = interval if estimate.is_settled else min(interval, FIRST_INTERVAL_SECONDS)
            # Spread out, because tries that run together delay each other on the event loop.
            await asyncio.sleep(interval * random.uniform(0.5, 1.5))
            before = estimate.milliseconds, estimate.is_settled
            estimate.add(await round_trip(landmark))
            if (estimate.milliseconds, estimate.is_settled) != before:
                self._publish()

    def _publish(self) -> None:
        """The first entry waits for every landmark, as it replaces all of a sibling's figures."""
        estimates = self._estimates
        if self._published is None and not all(each.is_settled for each in estimates.values()):
            return
        measured = tuple(
            RoundTrip(landmark.networks, estimate.milliseconds)
            for landmark, estimate in estimates.items()
            if estimate.milliseconds is not None
        )
        if (entry := RoundTrips(measured) if estimates else None) != self._published:
            self._published = entry
            self._context.engine.publish({ROUND_TRIPS: entry})
            self._context.wake()
