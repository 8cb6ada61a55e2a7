"""The uid of kube-system, from a real API server and from a directory."""

import asyncio
import contextlib
import json
from types import SimpleNamespace

from gslbdns.config.controller import ControllerConfig
from gslbdns.config.schema import Config, KubernetesConfig, SourceConfig
from gslbdns.kube.objects.parsing import parse_changes
from gslbdns.model.objects import SourceState
from gslbdns.runtime.identity import Identity
from gslbdns.runtime.serve import open_store
from tests.lab import objects
from tests.lab.kubeclient import load_manifests, reference
from tests.lab.programs import ROOT
from tests.lab.proxy import Proxy
from tests.lab.waiting import async_wait_for

[READER] = load_manifests(ROOT / "config/rbac/reader.yaml")


class Host:
    """As much of a replica as an Identity needs. `refusals` counts its reads that failed."""

    def __init__(self, **source):
        controller = ControllerConfig(heartbeat_seconds=1)
        self.config = Config(cluster="eu", source=SourceConfig(**source), controller=controller)
        self.store, self.source = open_store(self.config.source), SourceState()
        self.installation = ""
        self.engine, self.identity = SimpleNamespace(identify=self.identify), Identity(self)
        self.refusals, get = 0, self.store.get

        async def counted(kind, key):
            try:
                return await get(kind, key)
            except Exception:
                self.refusals += 1
                raise

        self.store.get = counted

    def identify(self, installation):
        self.installation = installation

    def wake(self):
        pass

    def changed(self, changes):
        self.identity.accept(list(parse_changes(changes, self.identity.parsers)))

    def source_changed(self, state):
        self.source = state

    @contextlib.asynccontextmanager
    async def running(self, job):
        task = asyncio.create_task(job)
        try:
            yield self
        finally:
            task.cancel()
            await asyncio.wait([task])
            await self.store.close()


def uid_of(cluster):
    return cluster.client.get(reference("v1", "Namespace", "kube-system"))["metadata"]["uid"]


async def test_a_refusal_is_a_fault_until_the_readers_role_is_granted(cluster, namespace):
    host = Host(kubernetes=KubernetesConfig(str(cluster.limited_user(namespace, []))))
    async with host.running(host.identity.run()):
        await async_wait_for(lambda: host.refusals >= 2)
        assert (host.identity.loading, host.identity.faults()) == (True, ())

        host.source = SourceState(synced=True)
        await async_wait_for(lambda: not host.identity.loading)
        [fault] = host.identity.faults()
        assert "resourceNames: [kube-system], verbs: [get]" in fault.remedy
        assert host.installation == ""

        cluster.limited_user(namespace, READER["rules"])
        await async_wait_for(lambda: not host.identity.faults())
        assert host.installation == uid_of(cluster)


async def test_an_outage_is_waited_out(cluster):
    with Proxy(cluster.port) as link:
        link.cut()
        kubeconfig = cluster.write_kubeconfig(server=f"https://{link.address}")
        host = Host(kubernetes=KubernetesConfig(str(kubeconfig)))
        host.source = SourceState(synced=True)
        async with host.running(host.identity.run()):
            await async_wait_for(lambda: host.refusals >= 2)
            assert host.identity.loading
            link.mend()
            await async_wait_for(lambda: not host.identity.loading)
            assert (host.installation, host.identity.faults()) == (uid_of(cluster), ())


async def test_a_directory_gives_it_before_it_is_synced(tmp_path):
    for name in ("kube-system", "other"):
        obj = objects.resource("v1", "Namespace", name, "", metadata={"uid": f"uid-of-{name}"})
        (tmp_path / f"{name}.json").write_text(json.dumps(obj))
    host = Host(directory=str(tmp_path))
    async with host.running(host.store.watch(host.identity.kinds, host)):
        await async_wait_for(lambda: host.source.synced)
        assert (host.installation, host.identity.loading) == ("uid-of-kube-system", False)
