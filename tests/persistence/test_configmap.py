"""The hosts ConfigMap against a real API server, with reports that a test sets."""

import asyncio
import contextlib
import time
from types import SimpleNamespace

import pytest

from gslbdns.aio.tasks import cancel_and_wait
from gslbdns.config.schema import Config, KubernetesConfig, SourceConfig
from gslbdns.controller.delay import QUIET_SECONDS
from gslbdns.controller.writing.write_errors import WriteErrors
from gslbdns.kube.api.store import KubernetesStore
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault
from gslbdns.model.keys import ClaimKey
from gslbdns.model.objects import SourceState
from gslbdns.persistence import hosts
from tests.lab.waiting import async_wait_for
from tests.persistence.documents import claim
from tests.persistence.stored import StoredConfigMaps


class Leader:
    """A stub of the leading replica. A cluster that is not in `reports` is unknown."""

    def __init__(self, cluster, namespace, **reports):
        kubernetes = KubernetesConfig(str(cluster.kubeconfig))
        config = Config(cluster="eu", source=SourceConfig(kubernetes=kubernetes))
        self.config = SimpleNamespace(
            cluster="eu",
            clusters=("ap", "eu", "us"),
            namespace=namespace,
            controller=config.controller,
            k8gb=None,
        )
        self.store, self.source = KubernetesStore(kubernetes), SourceState(synced=True)
        self.reports, self.snapshots, self.leading, self.engine = reports, 0, True, self
        self.view = self
        self.config_map = hosts.HostsConfigMap(self, self, WriteErrors(), "hosts")

    def wake(self):
        pass

    def restore_hosts(self, clusters):
        pass

    def cluster(self, tag):
        return SimpleNamespace(is_complete=tag in self.reports)

    def snapshot(self):
        self.snapshots += 1
        self.snapshot_at = time.monotonic()
        clusters = {tag: SimpleNamespace(entries=each) for tag, each in self.reports.items()}
        return SimpleNamespace(clusters=clusters)

    async def report(self, **reports):
        """Returns once they are handled, which a second snapshot shows."""
        self.reports |= reports
        for _ in range(2):
            before = self.snapshots
            self.config_map.note_change()
            await async_wait_for(lambda before=before: self.snapshots > before)

    @contextlib.asynccontextmanager
    async def running(self):
        task = asyncio.create_task(self.config_map.run())
        try:
            await self.report()
            yield self
        finally:
            task.cancel()
            await asyncio.wait([task])
            await self.store.close()


@pytest.fixture
def persisted(cluster, namespace, monkeypatch):
    monkeypatch.setattr(hosts.HostsConfigMap, "pause_range", (0.01, 60.0))
    return StoredConfigMaps(cluster.client, namespace)


async def test_a_rotating_name_is_written_seldom_and_any_other_change_soon(
    cluster, namespace, persisted, monkeypatch
):
    def behind(last):
        return claim(site={"addresses": (f"192.0.2.{last}",), "hostnames": ("lb.example.net",)})

    def stored():
        return persisted.entries("eu")[ClaimKey("web.example.com")].site.addresses

    async with Leader(cluster, namespace, eu=[behind(1)]).running() as leader:
        for last in 2, 3, 4:
            await leader.report(eu=[behind(last)])
        assert stored() == ("192.0.2.2",)
        await leader.report(eu=[behind(5), claim(host="new.example.com")])
        assert stored() == ("192.0.2.5",)

        await leader.report(eu=[behind(6), claim(host="new.example.com")])
        monkeypatch.setattr(hosts, "ROTATION_SECONDS", 0)
        leader.config_map.tick()
        await async_wait_for(lambda: stored() == ("192.0.2.6",))


async def test_packing_waits_for_changed_answers_to_reach_the_workers(
    cluster, namespace, persisted
):
    async with Leader(cluster, namespace, eu=[claim()]).running() as leader:
        changed_at = time.monotonic()
        leader.config_map.note_change()
        await async_wait_for(lambda: leader.snapshot_at > changed_at)
        assert leader.snapshot_at - changed_at >= QUIET_SECONDS


async def test_a_writer_that_is_behind_merges_before_it_writes(cluster, namespace, persisted):
    async with Leader(cluster, namespace, eu=[claim()]).running() as behind:
        async with Leader(cluster, namespace, eu=[claim()], us=[claim("us")]).running():
            pass
        await behind.report(eu=[claim(host="new.example.com")])
        await async_wait_for(lambda: list(persisted.entries("eu")) == [ClaimKey("new.example.com")])
    assert list(persisted.entries("us").values()) == [claim("us")]


@pytest.mark.parametrize(
    ("message", "told"),
    [('User "u" cannot get resource "configmaps"', "may not keep them"), ("denied", "denied")],
)
async def test_a_refusal_is_told_whatever_its_wording_though_the_source_is_stale(
    cluster, namespace, message, told
):
    async def refuse(*_):
        raise StoreError(Fault("server", message, "ask"), 403)

    leader, errors = Leader(cluster, namespace), WriteErrors()
    leader.store, leader.source = SimpleNamespace(get=refuse), SourceState(synced=True, stale=True)
    task = asyncio.create_task(hosts.HostsConfigMap(leader, leader, errors, "hosts").run())
    [fault] = await async_wait_for(errors.faults)
    await cancel_and_wait([task])
    assert told in fault.problem
