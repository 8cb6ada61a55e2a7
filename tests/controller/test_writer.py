"""The Lease and the applier against a real API server."""

import asyncio
import contextlib
import time
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from msgspec.structs import replace

from gslbdns.config.controller import ControllerConfig
from gslbdns.config.schema import Config, KubernetesConfig, SourceConfig
from gslbdns.controller.kinds import CONFIG_MAP
from gslbdns.controller.plan import Event, Owned, Removal
from gslbdns.controller.writing.applier import Applier
from gslbdns.controller.writing.writer import Writer
from gslbdns.kube.api.store import KubernetesStore
from gslbdns.kube.kinds import key_for
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault
from gslbdns.model.objects import SourceState
from tests.lab.kubeclient import reference
from tests.lab.proxy import Proxy
from tests.lab.waiting import async_wait_for
from tests.lab.widgets import config_map


def ready_engine():
    view = SimpleNamespace(state=SimpleNamespace(ready=True), source=SourceState(synced=True))
    return SimpleNamespace(view=view)


class Host:
    """As much of a replica as a Writer needs. `sent` lists its applies and deletes of plans."""

    def __init__(self, kubeconfig, namespace, name="one", **settings):
        kubernetes = KubernetesConfig(str(kubeconfig))
        self.config = Config(
            cluster="eu",
            source=SourceConfig(kubernetes=kubernetes),
            namespace=namespace,
            controller=ControllerConfig(**settings),
        )
        self.store, self.source = KubernetesStore(kubernetes), SourceState()
        self.engine, self.name = ready_engine(), name
        self.writer = Writer(self, self.store)
        self.plans = self.writer.planner("test", [CONFIG_MAP])
        self.blind, self.sent = False, []
        apply = self.store.apply

        async def counted(kind, obj, **options):
            if kind == CONFIG_MAP:
                self.sent.append((time.monotonic(), obj["metadata"]["name"]))
            return await apply(kind, obj, **options)

        self.store.apply = counted

    def info(self):
        return SimpleNamespace(replica=self.name, boot="boot")

    def changed(self, changes):
        if not self.blind:
            self.writer.observe(changes)

    def source_changed(self, state):
        self.source = state

    def key(self, name):
        return key_for(CONFIG_MAP, self.config.namespace, name)

    def want(self, name, **data):
        self.plans.set(name, [Owned(CONFIG_MAP, self.key(name), {"data": data})])

    async def lead(self):
        await async_wait_for(lambda: self.writer.leading, f"{self.name} to lead")

    async def __aenter__(self):
        kinds = [replace(CONFIG_MAP, namespace=self.config.namespace)]
        jobs = self.writer.run(), self.store.watch(kinds, self), self._tick()
        self._tasks = [asyncio.create_task(job) for job in jobs]
        return self

    async def __aexit__(self, *_):
        for task in self._tasks:
            task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await task
        await self.store.close()

    async def _tick(self):
        while True:
            self.writer.react(None, frozenset())
            await asyncio.sleep(0.02)


@pytest.fixture
def data(cluster, namespace):
    def read(name):
        found = cluster.client.get(reference("v1", "ConfigMap", name, namespace))
        return found and found.get("data", {})

    return read


@pytest.fixture
def lease(namespace):
    return reference("coordination.k8s.io/v1", "Lease", "gslbdns-default", namespace)


@pytest.fixture
async def host(cluster, namespace):
    async with Host(cluster.kubeconfig, namespace) as host:
        await host.lead()
        yield host


async def test_a_field_that_the_first_plan_set_goes_with_a_later_one(host, data):
    host.want("a", x="1", y="2")
    await async_wait_for(lambda: data("a"), "the object")
    host.want("a", x="1")
    await async_wait_for(lambda: data("a") == {"x": "1"}, "the field to go")


async def test_an_object_made_just_before_ours_is_not_taken_over(host, cluster, namespace, data):
    host.blind = True
    cluster.client.apply(config_map("a", namespace, x="theirs"))
    host.want("a", x="ours")
    await async_wait_for(lambda: len(host.sent) >= 2, "a try and a retry")
    assert data("a") == {"x": "theirs"}
    assert host.writer.faults() == []


@pytest.mark.parametrize("change", ["update", "delete"])
async def test_an_object_that_replaced_ours_unseen_is_spared(
    host, cluster, namespace, data, change
):
    host.want("a", x="ours")
    await async_wait_for(lambda: host.plans.owns(host.key("a")), "the object")
    host.blind = True
    cluster.client.delete(config_map("a", namespace))
    cluster.client.apply(config_map("a", namespace, x="theirs"))
    if change == "update":
        host.want("a", x="newer")
    else:
        host.plans.set("a", [Removal(CONFIG_MAP, host.key("a"))])
    host.want("bad name")
    await async_wait_for(lambda: [n for _, n in host.sent].count("bad name") >= 3, "later writes")
    assert data("a") == {"x": "theirs"}


async def test_a_refused_object_is_named_once_and_harms_no_other(host, data, caplog):
    for number in range(3):
        host.want(f"bad{number}", **{"no spaces": "1"})
    host.want("good", x="1")
    await async_wait_for(lambda: data("good") and len(host.sent) >= 7, "a round of retries")
    [fault] = host.writer.faults()
    assert "no spaces" in fault.problem
    assert caplog.text.count("ConfigMap") == str(fault).count("ConfigMap")
    assert host.plans.problem(host.key("bad1")).reason == "Refused"
    for number in range(3):
        host.want(f"bad{number}", x="1")
    await async_wait_for(lambda: not host.writer.faults(), "the fault to clear")


async def test_a_status_that_a_webhook_denies_without_causes_is_not_patched_instead():
    denial = StoreError(Fault("Gslb shop/web", "the webhook denied it", "ask its owner"), 422)
    store = SimpleNamespace(apply=AsyncMock(side_effect=denial), overwrite_status=AsyncMock())
    applier = Applier(None, store, None, None, None)
    with pytest.raises(StoreError, match="the webhook denied it"):
        await applier._set_status(SimpleNamespace(kind=CONFIG_MAP, object={"status": {}}))
    store.overwrite_status.assert_not_called()


async def test_the_write_rate_is_bounded(cluster, namespace):
    async with Host(cluster.kubeconfig, namespace, writes_per_second=20) as host:
        await host.lead()
        began = time.monotonic()
        for number in range(20):
            host.want(f"a{number}")
        await async_wait_for(lambda: len(host.sent) == 20, "every write")
        assert host.sent[-1][0] - began >= 0.8


async def test_an_ongoing_event_is_recorded_once(host, cluster, namespace):
    def reasons():
        return sorted(event["reason"] for event in cluster.client.list("v1", "Event", namespace))

    for round_number in (1, 2):
        host.writer.emit(Event(CONFIG_MAP, host.key("a"), "u", "State", "m", is_ongoing=True))
        host.writer.emit(Event(CONFIG_MAP, host.key("a"), "u", "Moment", "m"))
        expected = ["Moment"] * round_number + ["State"]
        await async_wait_for(lambda: reasons() == expected, "the Events")  # noqa: B023


async def test_a_leader_that_stops_hands_over_and_nothing_is_rewritten(cluster, namespace, data):
    first = Host(cluster.kubeconfig, namespace, lease_seconds=300)
    second = Host(cluster.kubeconfig, namespace, "two", lease_seconds=2)
    async with contextlib.AsyncExitStack() as later:
        async with first:
            await first.lead()
            await later.enter_async_context(second)
            first.want("a", x="1")
            second.want("a", x="1")
            await async_wait_for(lambda: second.plans.owns(second.key("a")), "the object")
            assert not second.writer.leading
        second.want("b")
        await async_wait_for(lambda: data("b") is not None, "the new leader's write")
        assert [name for _, name in second.sent] == ["b"]


async def test_a_leader_that_is_cut_off_stops_before_the_next_begins(cluster, namespace):
    with Proxy(cluster.port) as link:
        far = cluster.write_kubeconfig(server=f"https://127.0.0.1:{link.port}")
        async with Host(far, namespace, lease_seconds=2) as first:
            await first.lead()
            link.freeze()
            async with Host(cluster.kubeconfig, namespace, "two", lease_seconds=2) as second:
                await second.lead()
                assert not first.writer.leading
            link.mend()


@pytest.mark.parametrize("renewed", ["2000-01-01T00:00:00.000000Z", "2999-01-01T00:00:00.000000Z"])
async def test_the_holder_s_clock_counts_for_nothing(cluster, namespace, lease, renewed):
    spec = {"holderIdentity": "other", "leaseDurationSeconds": 1, "renewTime": renewed}
    cluster.client.apply(lease | {"spec": spec})
    began = time.monotonic()
    async with Host(cluster.kubeconfig, namespace, lease_seconds=2) as host:
        await host.lead()
        assert time.monotonic() - began >= 1


async def test_a_replica_that_is_not_ready_gives_up_the_lease_and_writes_nothing(
    cluster, namespace, lease, data
):
    async with Host(cluster.kubeconfig, namespace, lease_seconds=2) as host:
        await host.lead()
        host.engine.view.state.ready = False
        host.want("a")
        await async_wait_for(
            lambda: not cluster.client.get(lease)["spec"].get("holderIdentity"), "the release"
        )
        assert host.sent == []
        host.engine.view.state.ready = True
        await async_wait_for(lambda: data("a") is not None, "the write")


@pytest.mark.parametrize("source", [SourceState(), SourceState(synced=True, stale=True)])
def test_an_unsynced_or_stale_replica_cannot_write(source):
    context = SimpleNamespace(source=source, engine=ready_engine())
    assert not Writer(context, None).can_write


async def test_a_missing_namespace_is_named_until_it_is_made(cluster, namespace):
    async with Host(cluster.kubeconfig, f"{namespace}-x", lease_seconds=2) as host:
        await async_wait_for(host.writer.faults, "the fault")
        assert [fault.place for fault in host.writer.faults()] == [f"Namespace {namespace}-x"]
        cluster.client.namespace(f"{namespace}-x")
        await host.lead()
        assert host.writer.faults() == []
