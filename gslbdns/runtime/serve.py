"""Starts a replica's tasks, and shuts it down gracefully on SIGTERM."""

import asyncio
import ctypes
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
from gslbdns.aio.tasks import cancel_and_wait
from gslbdns.config.reader import read_config
from gslbdns.config.schema import Config, SourceConfig
from gslbdns.kube.store import Store
from gslbdns.nameserver.metrics import NameserverCollector
from gslbdns.runtime.logs import configure_logs
from gslbdns.runtime.metrics import ReplicaCollector
from gslbdns.runtime.replica import Replica
from gslbdns.runtime.supervisor import log_loop_error
from gslbdns.web.server import listening

COLLECT_SECONDS = 10.0
FULL_COLLECTION_EVERY = 30
TRIM_EVERY = 6

log = logging.getLogger(__name__)


def serve(path: Path) -> int:
    """Returns the exit status. Raises FaultError if the replica cannot start."""
    config = read_config(path)
    configure_logs(config.log)
    # Collect rarely: there are few reference cycles, and a full collection walks every report.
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
    store = open_store(config.source)
    gc.freeze()  # The imported modules live until exit, so no collection needs to walk them.
    replica = Replica(path, config, store)
    loop.add_signal_handler(signal.SIGHUP, replica.reloader.reload)
    supervisor = replica.supervisor
    draining = asyncio.Event()
    try:
        async with listening(replica, lambda: draining.is_set() and replica.nameserver.serving):
            await _start(replica)
            log.info(
                "gslbdns %s, cluster %s: DNS on %s, HTTP on %s",
                __version__,
                config.cluster,
                ", ".join(map(str, config.listen.dns)),
                config.listen.http,
            )
            waits = [asyncio.create_task(event.wait()) for event in (stop, supervisor.failed)]
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            await cancel_and_wait(waits)
            if not supervisor.failed.is_set():
                await _shut_down(replica, draining)
    finally:
        await supervisor.stop()
        replica.decision_log.flush()
        await replica.store.close()
    return int(supervisor.failed.is_set())


async def _start(replica: Replica) -> None:
    supervisor, engine, nameservers = replica.supervisor, replica.engine, replica.nameservers
    for nameserver in nameservers:
        nameserver.bind()
    replica.registry.register(NameserverCollector(nameservers))
    ProcessCollector(registry=replica.registry)
    replica.registry.register(ReplicaCollector(replica))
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
    supervisor.restarting("announce", partial(_mark_ready, replica))
    for name, feature in replica.features.items():
        supervisor.restarting(name, feature.run)


async def _mark_ready(replica: Replica) -> None:
    """Pass `/readyz` only once the worker processes have received the ready table."""
    while not replica.engine.view.state.ready:  # noqa: ASYNC110
        await asyncio.sleep(0.02)
    await replica.nameserver.flushed()
    replica.answering = True
    log.info("ready, with %d hosts", len(replica.engine.view.decisions))


async def _collect_garbage() -> None:
    """Closed links and failed dials leave reference cycles, too few to trigger a collection.

    Each TLS connection also has a buffer of 256 KB. As those come and go they leave free pages
    inside glibc's heap, which it returns to the system only when asked.
    """
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    for number in count(1):
        await asyncio.sleep(COLLECT_SECONDS)
        gc.collect(1 if number % FULL_COLLECTION_EVERY else 2)
        if trim and number % TRIM_EVERY == 0:
            trim(0)


async def _shut_down(replica: Replica, draining: asyncio.Event) -> None:
    """Fail `/readyz`, and go on answering until the Service has stopped sending queries."""
    log.info("draining for %g s", replica.config.shutdown_seconds)
    await replica.supervisor.stop("announce")
    if replica.answering:  # A replica that is stopped while it starts must never get queries.
        draining.set()
    replica.answering = False
    replica.engine.leave()
    replica.wake()
    await asyncio.gather(_step_down(replica), asyncio.sleep(replica.config.shutdown_seconds))
    if replica.saved is not None and replica.engine.view.state.ready:
        await replica.supervisor.stop("saving")
        await replica.saved.save(replica.engine.view.snapshot())


async def _step_down(replica: Replica) -> None:
    """Flush the persisted state, then release the Lease so that another replica can lead."""
    await replica.supervisor.stop("memory")
    await replica.supervisor.stop("writer")
