"""Other clusters, several to a process: real engines and links, each linked with every other.

They hold and relay every report, but leave its entries undecoded, as they would those of a later
version. So they decide nothing, and leave the processor to the measured replica. In place of a
probe, each votes the primary's address dead as soon as a real prober would find a black hole.

SIGUSR1 freezes the process straight after a heartbeat, and prints when that was. SIGUSR2 changes
`lostAfterSeconds` to QUICK. Whenever an engine takes a cluster for lost, it prints a line.
"""

import asyncio
import gc
import json
import os
import signal
import sys
import time
from unittest.mock import patch

import uvloop
from msgspec.structs import replace

from benchmarks.large.layout import ADDRESS, CANARY, PRIMARY, QUICK, application, names
from gslbdns.claims.catalog import Catalog
from gslbdns.config.schema import Config, FleetConfig, ListenConfig, SourceConfig, ZoneConfig
from gslbdns.config.section import Endpoint
from gslbdns.engine.engine import Engine
from gslbdns.fleet import protocol
from gslbdns.fleet.transport.network import FleetTransport
from gslbdns.model.entries import Claim, Liveness, Vote
from gslbdns.model.objects import SourceState
from gslbdns.runtime.sessions import EngineSessions
from tests.lab.objects import changes
from tests.lab.replica import ZONE
from tests.lab.virtual import parts_of

PROBE_TIMEOUT = 2.0
STEPS_PER_DETECTION = 16
DEAD = Liveness(PRIMARY, 80, Vote(ADDRESS[PRIMARY], "fail", "timed out", is_liveness=True))


class Reporter:
    def __init__(self, tag: str, ports: dict[str, int], folder: str, claims: list[Claim]) -> None:
        peers = {peer: (Endpoint("127.0.0.1", port),) for peer, port in ports.items()}
        [own] = peers.pop(tag)
        fleet = FleetConfig(f"{folder}/{tag}", peers)
        config = Config(
            cluster=tag, source=SourceConfig(), listen=ListenConfig(fleet=own), fleet=fleet
        )
        self.freezing = False
        self._engine = Engine(config, tag, time.monotonic())
        self._fleet = parts_of(self._engine).fleet
        here = {"name": tag, "addresses": (ADDRESS[tag],)}
        self._engine.publish({c.key: replace(c, site=replace(c.site, **here)) for c in claims})
        self._engine.set_source(SourceState(synced=True))
        self._sessions = EngineSessions(self._engine, lambda: None)
        self._primary_heard_at: float | None = None
        self._voting = False

    def quicken(self) -> None:
        config = self._engine.view.config
        fleet = replace(config.fleet, lost_after_seconds=QUICK)
        self._engine.configure(replace(config, fleet=fleet))

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(FleetTransport(self._engine.view.config, self._sessions.open).run())
            while True:
                await self._step()

    async def _step(self) -> None:
        engine, now, beats = self._engine, time.monotonic(), self._fleet.heartbeats
        self._vote(now)
        effects = engine.step(now, time.time())
        self._sessions.wake_senders()
        for tag in effects.contacts:
            if engine.view.cluster(tag).contact == "lost":
                print(f"{engine.view.config.cluster}: the cluster {tag} is lost", flush=True)
        if self.freezing and self._fleet.heartbeats != beats:
            self.freezing = False
            await asyncio.sleep(0.01)  # For the links to send it.
            print(f"last heartbeat at {now}", flush=True)
            os.kill(os.getpid(), signal.SIGSTOP)
        pause = engine.view.config.fleet.lost_after_seconds / STEPS_PER_DETECTION
        await asyncio.sleep(0 if effects.busy else now + pause - time.monotonic())

    def _vote(self, now: float) -> None:
        if self._engine.view.cluster(PRIMARY).contact == "heard":
            self._primary_heard_at = now
        dead = now - (self._primary_heard_at or now) > PROBE_TIMEOUT
        if dead != self._voting:
            self._voting = dead
            self._engine.publish({DEAD.key: DEAD if dead else None})


def _claims(count: int) -> list[Claim]:
    """The primary's. Those of the other clusters differ only in the site's name and address."""
    catalog = Catalog(Config(cluster=PRIMARY, source=SourceConfig(), zones=(ZoneConfig(ZONE),)))
    for name in (CANARY, *names(count)):
        catalog.observe(changes(*application(name, PRIMARY)))
    return [entry for entry in catalog.flush().entries.values() if isinstance(entry, Claim)]


async def main(tags: list[str], ports: dict[str, int], folder: str, count: int) -> None:
    claims = _claims(count)
    reporters = [Reporter(tag, ports, folder, claims) for tag in tags]
    loop = asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGUSR1, setattr, reporters[0], "freezing", True)
    loop.add_signal_handler(signal.SIGUSR2, lambda: [each.quicken() for each in reporters])
    await asyncio.gather(*(reporter.run() for reporter in reporters))


if __name__ == "__main__":
    gc.disable()  # A collection would hold up the heartbeats of every engine here.
    with patch.object(protocol, "decode_entry", lambda raw: None):
        uvloop.run(main(*json.loads(sys.argv[1])))
