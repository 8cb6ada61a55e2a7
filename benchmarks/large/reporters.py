"""Other clusters, several to a process: real engines and links that serve no zone themselves.

They take the measured replica's report off the wire and drop it, to leave it the processor.
After SIGUSR1 each votes the primary's sites dead, as fast as a real prober finds a black hole.
"""

import asyncio
import json
import signal
import sys
import time
from functools import partial

import uvloop
from msgspec.structs import replace

from benchmarks.large.layout import ADDRESS, CANARY, MEASURED, PRIMARY, application, host, names
from gslbdns.config.schema import Config, FleetConfig, ListenConfig, SourceConfig, ZoneConfig
from gslbdns.config.section import Endpoint
from gslbdns.engine.engine import Engine
from gslbdns.fleet.transport.network import Fleet
from gslbdns.manifests.catalog import Catalog
from gslbdns.model.entries import Vote, Votes
from gslbdns.model.objects import SourceState
from gslbdns.runtime.sessions import Session, Sessions
from tests.lab.objects import changes
from tests.lab.replica import ZONE

TICK = 0.1
FIRST_VOTE, LAST_VOTE = 3.5, 10.0
VOTES_PER_TICK = 26


class Forgetful(Session):
    def receive(self, frame: bytes) -> None:
        if not frame.startswith(b'{"type":"changes"'):
            super().receive(frame)


async def report(tag: str, port: int, folder: str, count: int, alarm: asyncio.Future) -> None:
    config = Config(
        cluster=tag,
        source=SourceConfig(),
        listen=ListenConfig(fleet=Endpoint("127.0.0.1", port)),
        fleet=FleetConfig(f"{folder}/{tag}", {MEASURED: ()}),
    )
    catalog = Catalog(replace(config, zones=(ZoneConfig(ZONE),)))
    for name in (CANARY, *names(count)):
        catalog.observe(changes(*application(name, tag)))
    engine = Engine(config, tag, time.monotonic())
    engine.publish(catalog.flush().entries)
    engine.source = SourceState(synced=True)
    del catalog
    sessions = Sessions(engine, lambda: None)
    dead = (Vote(ADDRESS[PRIMARY], "fail", "timed out", lifesign=True),)
    votes = [Votes(host(name), dead) for name in names(count)]
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(Fleet(config, partial(Forgetful, sessions)).run())
        while True:
            if alarm.done() and FIRST_VOTE < time.monotonic() - alarm.result() < LAST_VOTE:
                engine.publish({vote.key: vote for vote in votes[-VOTES_PER_TICK:]})
                del votes[-VOTES_PER_TICK:]
            engine.step(time.monotonic(), time.time())
            sessions.nudge()
            await asyncio.sleep(TICK)


async def main(ports: dict[str, int], folder: str, count: int) -> None:
    loop = asyncio.get_running_loop()
    alarm = loop.create_future()
    loop.add_signal_handler(signal.SIGUSR1, lambda: alarm.set_result(time.monotonic()))
    await asyncio.gather(*(report(tag, port, folder, count, alarm) for tag, port in ports.items()))


if __name__ == "__main__":
    uvloop.run(main(*json.loads(sys.argv[1])))
