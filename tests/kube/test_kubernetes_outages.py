"""Losing the API server, or the network path to it, loses no object."""

import asyncio
import signal
from collections import Counter

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from gslbdns.kube.api import client as api
from gslbdns.kube.api import kind_watcher, reflector, staleness
from gslbdns.kube.store import StoreError
from gslbdns.model.objects import SourceState
from tests.lab.proxy import Proxy
from tests.lab.waiting import async_wait_for
from tests.lab.watching import Recorder, watching
from tests.lab.widgets import config_map, config_maps, crd_of, may, store_for, widget, widgets


@pytest.fixture(scope="module")
def private(make_module_cluster):
    """Without the watch cache, pages come from etcd, where compaction expires them."""
    return make_module_cluster(flags=["--watch-cache-sizes=configmaps#0"])


@pytest.fixture
def link(cluster):
    with Proxy(cluster.port) as proxy:
        proxy.kubeconfig = cluster.write_kubeconfig(server=f"https://{proxy.address}")
        yield proxy


@pytest.fixture
def quick_retries(monkeypatch):
    for name in ("MAX_DELAY", "GRACE_SECONDS", "POLL_SECONDS", "VANISH_SECONDS"):
        monkeypatch.setattr(kind_watcher, name, 0.2)


@pytest.fixture
def quick_staleness_check(monkeypatch):
    monkeypatch.setattr(staleness, "CHECK_SECONDS", (0.1, 0.1))
    monkeypatch.setattr(staleness, "RETRY_SECONDS", 0.1)


async def test_after_a_gap_only_what_changed_in_it_is_delivered(
    cluster, namespace, link, quick_retries
):
    for name in ("same", "edited", "deleted"):
        cluster.client.apply(config_map(name, namespace))
    async with watching(store_for(link.kubeconfig), config_maps(namespace)) as seen:
        await seen.is_current()
        seen.batches.clear()
        link.cut()
        await seen.is_stale()
        assert seen.state.synced
        assert [fault.place for fault in seen.state.faults] == [f"https://{link.address}"]
        cluster.client.apply(config_map("edited", namespace, now="different"))
        cluster.client.apply(config_map("new", namespace))
        cluster.client.delete(config_map("deleted", namespace))
        assert not seen.state.unreadable
        link.mend()
        await seen.is_current()
    assert seen.history() == ["+edited", "+new", "-deleted"]


async def test_silence_is_an_outage_but_quiet_is_not(cluster, namespace):
    """With the real time limits, so the three cases run side by side."""
    kinds = config_maps(namespace), widgets()
    with Proxy(cluster.port) as frozen, Proxy(cluster.port) as forgetful:
        stores = [
            store_for(cluster.write_kubeconfig(server=f"https://127.0.0.1:{port}"))
            for port in (cluster.port, frozen.port, forgetful.port)
        ]
        async with (
            watching(stores[0], config_maps("kube-public"), widgets()) as quiet,
            watching(stores[1], *kinds) as behind_frozen,
            watching(stores[2], *kinds) as behind_forgetful,
        ):
            for seen in (quiet, behind_frozen, behind_forgetful):
                await seen.is_current()
            frozen.freeze()
            forgetful.forget()
            cluster.client.apply(config_map("a", namespace))
            await behind_frozen.is_stale()
            assert behind_frozen.state.faults[0].problem == "does not answer"
            assert not behind_frozen.state.unreadable
            frozen.mend()
            for seen in (behind_frozen, behind_forgetful):
                await seen.holds("a")
                await seen.is_current()
    assert quiet.states == [SourceState(), SourceState(synced=True)]


async def test_a_restart_deletes_nothing(private, monkeypatch):
    # So that a retry meets the server while it starts.
    monkeypatch.setattr(kind_watcher, "MAX_DELAY", 0.1)
    private.client.install_crds(crd_of(kind := widgets()))
    private.client.apply(widget(kind, "a"))
    kubeconfig = private.limited_user("reader", [may("list watch", kind)])
    async with watching(store_for(kubeconfig), kind) as old:
        await old.holds("a")
        private.stop()
        await old.is_stale()
        async with watching(store_for(kubeconfig), kind) as new:
            await asyncio.to_thread(private.start)
            private.client.apply(widget(kind, "b"))
            await old.holds("a", "b")
            await new.is_current()
    assert old.history() == ["+a", "+b"]
    assert "a" in new.names_at_sync


async def test_a_server_that_has_lost_etcd_is_stale_although_its_watches_work(
    private, monkeypatch, quick_staleness_check
):
    monkeypatch.setattr(staleness, "SILENCE_SECONDS", 0.5)
    private.client.install_crds(crd_of(kind := widgets()))
    private.client.apply(widget(kind, "a"))
    etcd = private._etcd.popen
    async with watching(store_for(private.kubeconfig), kind) as seen:
        await seen.holds("a")
        await seen.is_current()
        etcd.send_signal(signal.SIGSTOP)
        try:
            await async_wait_for(lambda: seen.state.stale and "storage" in str(seen.state.faults))
        finally:
            etcd.send_signal(signal.SIGCONT)
        monkeypatch.setattr(staleness, "SILENCE_SECONDS", 30)
        private.client.apply(widget(kind, "b"))
        await seen.holds("a", "b")
        await seen.is_current()
    assert seen.history() == ["+a", "+b"]


async def test_the_staleness_check_finds_no_fault_with_a_busy_cluster(
    cluster, namespace, monkeypatch, quick_staleness_check
):
    replies, request = [], api.Api.request

    async def noting(self, asked):
        reply = await request(self, asked)
        if "fieldSelector" in (asked.query or {}):
            replies.append(int(reply["metadata"]["resourceVersion"]))
        return reply

    monkeypatch.setattr(api.Api, "request", noting)
    kind = config_maps(namespace)
    kubeconfig = cluster.limited_user("watcher", [may("list watch", kind)])
    async with watching(store_for(kubeconfig), kind) as seen:
        await seen.is_current()
        for name in "abc":
            written = cluster.client.apply(config_map(name, namespace))["metadata"]
            await async_wait_for(
                lambda at=int(written["resourceVersion"]): max(replies, default=0) >= at
            )
    assert "back in time" not in str(seen.states)


async def test_a_list_that_expires_half_way_deletes_nothing(private, monkeypatch, quick_retries):
    monkeypatch.setattr(api, "PAGE_SIZE", 2)
    namespace = private.client.namespace()
    for name in "bcde":
        private.client.apply(config_map(name, namespace))

    class Compactor(Recorder):
        def changed(self, changes):
            super().changed(changes)
            if changes[0].key.name == "a":
                private.client.apply(config_map("f", namespace))
                private.compact()

    with Proxy(private.port) as link:
        store = store_for(private.write_kubeconfig(server=f"https://{link.address}"))
        async with watching(store, config_maps(namespace), recorder=Compactor()) as seen:
            await seen.is_current()
            link.cut()
            private.client.apply(config_map("a", namespace))
            link.mend()
            await seen.holds(*"abcdef")
    assert seen.history() == ["+b", "+c", "+d", "+e", "+a", "+f"]
    metrics = private.client.request("GET", "/metrics").splitlines()
    assert any('code="410"' in line and '"configmaps"' in line for line in metrics)


async def test_a_watch_from_compacted_history_lists_again(private, monkeypatch, quick_retries):
    monkeypatch.setattr(reflector, "WATCH_SECONDS", (1, 1))
    namespace = private.client.namespace()
    private.client.apply(config_map("a", namespace))

    class Compactor(Recorder):
        def changed(self, changes):
            super().changed(changes)
            if self.history() == ["+a"]:  # Between the list and its watch.
                private.client.delete(config_map("a", namespace))
                private.client.apply(config_map("b", namespace))
                private.compact()

    store = store_for(private.kubeconfig)
    async with watching(store, config_maps(namespace), recorder=Compactor()) as seen:
        await seen.holds("b")
    assert seen.history() == ["+a", "+b", "-a"]  # A watch would have given -a first.


class FakeApiServer:
    """Simulates the states that a real server passes through too quickly to test."""

    def __init__(self, kind):
        self.kind, self.ready, self.knows_kind, self.refusal = kind, True, True, 0
        self.requests = Counter()
        self.times = []
        self.name, self.revision = "a", "100"
        self.connections, self.failing = set(), set()

    async def handle(self, request):
        self.requests[request.path] += 1
        self.connections.add(request.transport)
        if request.transport in self.failing:
            return web.Response(status=500)
        if request.path == "/readyz":
            return web.Response(status=200 if self.ready else 500)
        if request.path == "/apis":
            groups = [{"name": self.kind.group, "versions": [{"version": "v1"}]}]
            return web.json_response({"groups": groups if self.knows_kind else []})
        if request.path.endswith("/v1"):
            return web.json_response({"resources": [{"name": "widgets"}]})
        self.times.append(asyncio.get_running_loop().time())
        if self.refusal or not self.knows_kind:
            return web.Response(status=self.refusal or 404, headers={"Retry-After": "2"})
        if "watch" in request.query:
            return web.Response()
        at = {"resourceVersion": self.revision}
        item = {"metadata": {"name": self.name, "namespace": "default", **at}}
        return web.json_response({"metadata": at, "items": [item]})

    async def was_asked(self, path, times):
        target = self.requests[path] + times
        await async_wait_for(lambda: self.requests[path] >= target)


@pytest.fixture
async def fake_api(tmp_path, quick_retries):
    server, app = FakeApiServer(widgets()), web.Application()
    app.router.add_get("/{path:.*}", server.handle)
    async with TestServer(app) as listener:
        (tmp_path / "config").write_text(
            "current-context: c\n"
            "contexts: [{name: c, context: {cluster: c}}]\n"
            f"clusters: [{{name: c, cluster: {{server: '{listener.make_url('')}'}}}}]\n"
        )
        server.store = store_for(tmp_path / "config")
        yield server
        await server.store.close()


@pytest.mark.parametrize("refusal", [0, 403, 404, 503])
async def test_a_server_that_is_not_ready_gives_no_empty_sync(fake_api, refusal):
    fake_api.ready, fake_api.knows_kind, fake_api.refusal = False, bool(refusal), refusal
    async with watching(fake_api.store, fake_api.kind) as seen:
        await fake_api.was_asked("/apis", 4)
        fake_api.knows_kind, fake_api.refusal = True, 0
        await seen.is_current()
    assert seen.names_at_sync == {"a"}
    assert not any(state.partial for state in seen.states)


async def test_objects_vanish_with_their_kind_only_if_the_server_is_ready(fake_api):
    async with watching(fake_api.store, fake_api.kind) as seen:
        await seen.holds("a")
        fake_api.ready = fake_api.knows_kind = False
        await fake_api.was_asked("/apis", 8)
        assert seen.names == {"a"}
        assert seen.state.faults[0].problem == "is not ready"
        with pytest.raises(StoreError) as refused:
            await fake_api.store.get(fake_api.kind, *seen.objects)
        assert refused.value.status == 503
        fake_api.ready = True
        await seen.holds()


async def test_a_kind_that_is_briefly_absent_keeps_its_objects(fake_api, monkeypatch):
    monkeypatch.setattr(kind_watcher, "VANISH_SECONDS", 60)
    async with watching(fake_api.store, fake_api.kind) as seen:
        await seen.holds("a")
        fake_api.knows_kind = False
        await seen.is_stale()
        await fake_api.was_asked("/apis", 3)
        fake_api.knows_kind = True
        await seen.is_current()
    assert seen.history() == ["+a"]


async def test_an_optional_kind_that_stays_broken_leaves_the_source_partial(fake_api, monkeypatch):
    monkeypatch.setattr(kind_watcher, "GIVE_UP_SECONDS", 0.5)
    fake_api.refusal = 500
    async with watching(fake_api.store, fake_api.kind) as seen:
        await async_wait_for(lambda: seen.state.synced)
    assert seen.state.stale
    assert seen.state.partial
    assert "HTTP 500" in seen.state.faults[0].problem


async def test_a_server_restored_between_two_watches_is_read_again(fake_api, quick_staleness_check):
    async with watching(fake_api.store, fake_api.kind) as seen:
        await seen.holds("a")
        fake_api.name, fake_api.revision = "restored", "99"
        await seen.holds("restored")
        await seen.is_current()


async def test_retries_leave_a_server_that_its_load_balancer_has_dropped(fake_api):
    async with watching(fake_api.store, fake_api.kind) as seen:
        await seen.holds("a")
        fake_api.failing = set(fake_api.connections)
        fake_api.name, fake_api.revision = "b", "101"
        await seen.holds("b")


async def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(fake_api):
    fake_api.refusal = 429
    listing = asyncio.create_task(fake_api.store.list(fake_api.kind))
    await async_wait_for(lambda: fake_api.times)
    fake_api.refusal = 0
    assert len(await listing) == 1
    first, second = fake_api.times
    assert second - first > 1.9


async def test_absent_kinds_share_discovery_requests(fake_api, monkeypatch):
    monkeypatch.setattr(kind_watcher, "POLL_SECONDS", 30)
    async with watching(fake_api.store, *(widgets() for _ in range(20))) as seen:
        await seen.is_current()
    assert fake_api.requests.total() < 20  # Each kind alone would make two.
