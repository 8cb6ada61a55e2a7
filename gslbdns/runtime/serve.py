"""Starts a replica, and drains it on SIGTERM."""

import asyncio
import gc
import logging
import signal
import time
from functools import partial
from itertools import count
from pathlib import Path

import uvloop
from prometheus_client import ProcessCollector

from gslbdns import __version__
from gslbdns.config.reader import read_config
from gslbdns.config.schema import Config, SourceConfig
from gslbdns.kube.store import Store
from gslbdns.nameserver.metrics import NameserverCollector
from gslbdns.runtime.logs import configure_logs
from gslbdns.runtime.replica import Replica
from gslbdns.runtime.supervisor import log_loop_error
from gslbdns.web.replica_metrics import ReplicaCollector
from gslbdns.web.server import listening

COLLECT_SECONDS = 10.0
FULL_COLLECTION_EVERY = 30

log = logging.getLogger(__name__)


def serve(path: Path) -> int:
    """Returns the exit status. Raises FaultError where the replica cannot start."""
    config = read_config(path)
    configure_logs(config.log)
    # Little here is cyclic, and a full collection walks every report.
    gc.set_threshold(20_000, 20, 100)
    return uvloop.run(_serve(path, config))


def open_store(source: SourceConfig) -> Store:
    if source.kubernetes is not None:
        from gslbdns.kube.api.store import KubernetesStore

        return KubernetesStore(source.kubernetes)
    from gslbdns.kube.directory import DirectoryStore

    assert source.directory is not None
    return DirectoryStore(Path(source.directory))


async def _serve(path: Path, config: Config) -> int:
    stop = asyncio.Event()
    loop = asyncio.get_running_loop()
    loop.set_exception_handler(log_loop_error)
    for signum in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(signum, stop.set)
    replica = Replica(path, config, open_store(config.source))
    loop.add_signal_handler(signal.SIGHUP, replica.reloader.reload)
    supervisor = replica.supervisor
    try:
        async with listening(replica):
            await _start(replica)
            log.info(
                "gslbdns %s, cluster %s: DNS on %s, HTTP on %s",
                __version__,
                config.cluster,
                ", ".join(map(str, config.listen.dns)),
                config.listen.http,
            )
            await _either(stop, supervisor.failed)
            if not supervisor.failed.is_set():
                await _drain(replica)
    finally:
        await supervisor.stop()
        await replica.store.close()
    return int(supervisor.failed.is_set())


async def _start(replica: Replica) -> None:
    supervisor, engine, nameservers = replica.supervisor, replica.engine, replica.nameservers
    for nameserver in nameservers:
        nameserver.bind()
    replica.registry.register(NameserverCollector(nameservers))
    ProcessCollector(registry=replica.registry)
    replica.registry.register(
        ReplicaCollector(
            replica,
            supervisor.failures,
            lambda: not replica.reloader.faults,
            lambda: replica.fleet.certificate_expiry if replica.fleet else None,
        )
    )
    if replica.fleet is not None:
        await replica.fleet.start()
        supervisor.vital("fleet", replica.fleet.run)
    if replica.saved is not None:
        if snapshot := replica.saved.load(replica.config.cluster):
            engine.restore(snapshot, time.time())
        supervisor.restarting("saving", partial(replica.saved.run, engine.view.snapshot))
    for index, nameserver in enumerate(nameservers):
        supervisor.vital(f"nameserver {index}", nameserver.run)
    supervisor.vital("engine", replica.drive)
    supervisor.vital("source", partial(replica.store.watch, replica.kinds, replica.inputs))
    supervisor.vital("probes", replica.prober.run)
    supervisor.restarting("lookups", replica.inputs.lookups.run)
    supervisor.restarting("reload", replica.reloader.run)
    supervisor.restarting("collecting", _collect_garbage)
    supervisor.restarting("announce", partial(_announce, replica))
    for name, feature in replica.features.items():
        supervisor.restarting(name, feature.run)


async def _announce(replica: Replica) -> None:
    """Pass `/readyz` only once the answering processes can do what it promises."""
    while not replica.engine.view.state.ready:  # noqa: ASYNC110
        await asyncio.sleep(0.02)
    await replica.nameserver.flushed()
    replica.answering = True
    log.info("ready, with %d hosts", len(replica.engine.view.decisions))


async def _collect_garbage() -> None:
    """Closed links and failed dials leave cycles, too few to reach the raised thresholds."""
    for turn in count(1):
        await asyncio.sleep(COLLECT_SECONDS)
        gc.collect(1 if turn % FULL_COLLECTION_EVERY else 2)


async def _drain(replica: Replica) -> None:
    """Fail `/readyz`, and go on answering until the Service has stopped sending queries."""
    log.info("draining for %g s", replica.config.shutdown_seconds)
    await replica.supervisor.stop("announce")
    replica.answering = False
    replica.engine.leave()
    replica.wake()
    await asyncio.gather(_hand_over(replica), asyncio.sleep(replica.config.shutdown_seconds))
    if replica.saved is not None and replica.engine.view.state.ready:
        await replica.supervisor.stop("saving")
        await replica.saved.save(replica.engine.view.snapshot())


async def _hand_over(replica: Replica) -> None:
    """Write out the memory, then release the Lease, so that another replica writes meanwhile."""
    await replica.supervisor.stop("memory")
    await replica.supervisor.stop("writer")


async def _either(*events: asyncio.Event) -> None:
    waits = [asyncio.create_task(event.wait()) for event in events]
    await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
    for wait in waits:
        wait.cancel()
