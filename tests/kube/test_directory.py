"""The directory store, on real files and real file events."""

import asyncio
import json
import os
import shutil
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest
import yaml
from msgspec.structs import replace

from gslbdns.aio.file_watcher import REAL_TIME
from gslbdns.kube.directory import DirectoryStore, read_directory
from gslbdns.kube.kinds import DRAIN, KINDS, SERVICE
from gslbdns.kube.store import StoreError
from gslbdns.model.objects import Key, SourceState
from tests.aio.watching import ManualClock, mount, out_of_watches
from tests.lab.waiting import async_wait_for

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's file leases")


def service(name, port=80, **metadata):
    return {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name, **metadata},
        "spec": {"ports": [{"port": port}]},
    }


def text(*objects):
    return yaml.safe_dump_all(objects, sort_keys=False)


def write(path, *objects):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text(*objects))


class Seen:
    def __init__(self, root, store):
        self.root, self.store = root, store
        self.objects, self.history, self.state = {}, [], SourceState()

    def changed(self, changes):
        for key, obj, _ in changes:
            self.history.append((key.name, obj and obj["spec"].get("ports", [{}])[0].get("port")))
            self.objects[key.name] = obj
            if obj is None:
                del self.objects[key.name]

    def source_changed(self, state):
        self.state = state

    async def caught_up(self, root=None):
        """Wait out all pending changes: a deletion made now applies after any earlier one."""
        marker = (root or self.root) / "zz-marker.yaml"
        write(marker, service("marker"))
        await async_wait_for(lambda: "marker" in self.objects)
        marker.unlink()
        await async_wait_for(lambda: "marker" not in self.objects)
        self.history = [entry for entry in self.history if entry[0] != "marker"]


@asynccontextmanager
async def watched(root, kinds=KINDS, clock=REAL_TIME):
    seen = Seen(root, DirectoryStore(root, clock))
    task = asyncio.create_task(seen.store.watch(kinds, seen))
    try:
        await async_wait_for(lambda: seen.state != SourceState() or task.done())
        yield seen
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


@pytest.fixture(autouse=True)
def events_alone(monkeypatch):
    """Disables rescans, which would hide a lost event."""
    monkeypatch.setattr("gslbdns.kube.directory.store.RESCAN_SECONDS", 1000)


def names(root):
    changes, faults = read_directory(root)
    assert faults == []
    return sorted(str(change.key) for change in changes)


def test_reads_every_form_of_manifest(tmp_path):
    write(tmp_path / "a.yaml", service("a"), None, service(1, namespace="shop"))
    write(tmp_path / "x/y/b.YML", {"apiVersion": "v1", "kind": "List", "items": [service("b")]})
    typed = {"apiVersion": "v1", "kind": "ServiceList", "items": [{"metadata": {"name": "c"}}]}
    (tmp_path / "c.json").write_text(json.dumps(typed, indent="\t"))
    (tmp_path / "d.json").write_text(json.dumps([service("d")]))
    policy = {"apiVersion": "security.gslbdns.io/v1alpha1", "kind": "HostPolicy"}
    write(tmp_path / "e.yaml", policy | {"metadata": {"name": "e", "namespace": "stray"}})
    write(tmp_path / "f.yaml", {"apiVersion": "v1", "kind": "List", "items": None})
    assert names(tmp_path) == [
        "HostPolicy e",
        *(f"Service default/{name}" for name in "abcd"),
        "Service shop/1",
    ]


@pytest.mark.parametrize(
    ("group", "written", "meant"),
    [("core", "Gsbl", "Gslb"), ("core", "\uff27\uff53lb", "Gslb"), ("ops", "Drian", "Drain")],
)
def test_a_misspelt_kind_of_ours_is_a_fault(tmp_path, group, written, meant):
    typed = {"apiVersion": f"{group}.gslbdns.io/v1alpha1", "kind": written}
    write(tmp_path / "a.yaml", service("a") | typed)
    assert [fault.remedy for fault in read_directory(tmp_path)[1]] == [f"did you mean {meant!r}?"]


def test_no_kind_of_ours_is_taken_for_a_misspelling(tmp_path):
    paths = list((Path(__file__).parents[2] / "config/crds").glob("*.gslbdns.io_*.yaml"))
    for path in paths:
        spec = yaml.load(path.read_bytes(), yaml.CSafeLoader)["spec"]
        typed = {"apiVersion": f"{spec['group']}/v1alpha1", "kind": spec["names"]["kind"]}
        write(tmp_path / path.name, service("a") | typed)
    assert paths and not read_directory(tmp_path)[1]


def test_ignores_what_is_no_manifest(tmp_path):
    for name in (".a.yaml", "a.yaml~", "#a.yaml", "a.yaml.swp", ".git/a.yaml", "a.txt"):
        write(tmp_path / name, service("hidden"))
    (tmp_path / "kustomization.yaml").write_text("resources: [a.yaml]\n")
    (tmp_path / "k.yaml").write_text("apiVersion: kustomize.config.k8s.io/v1\nkind: Component\n")
    (tmp_path / "gslbdns.yaml").write_text("cluster: eu\nsource: {directory: .}\n")
    (tmp_path / "notes.yaml").write_text("# nothing yet\n")
    assert names(tmp_path) == []


def test_links_never_loop_or_count_twice(tmp_path):
    root = tmp_path / "root"
    write(root / "real/a.yaml", service("a"))
    write(tmp_path / "beside.yaml", service("beside"))
    (root / "alias").symlink_to("real")
    (root / "0.yaml").symlink_to("real/a.yaml")
    (root / "real/up").symlink_to("../..")
    (root / "self").symlink_to("self")
    assert names(root) == ["Service default/a"]


def test_a_pipe_or_a_dead_link_is_a_fault_and_blocks_nothing(tmp_path):
    os.mkfifo(tmp_path / "pipe.yaml")
    (tmp_path / "dead.yaml").symlink_to("nowhere")
    write(tmp_path / "good.yaml", service("good"))
    changes, faults = read_directory(tmp_path)
    assert [change.key.name for change in changes] == ["good"]
    assert [fault.place for fault in faults] == [f"{tmp_path}/{n}.yaml" for n in ("dead", "pipe")]


def test_a_bad_object_harms_only_itself_and_places_are_lines(tmp_path):
    write(tmp_path / "a.yaml", service("a"), service(None), service("c"))
    changes, [fault] = read_directory(tmp_path)
    assert [change.place for change in changes] == [f"{tmp_path}/a.yaml:{n}" for n in (1, 17)]
    assert str(fault) == f"{tmp_path}/a.yaml:9: the 'Service' has no metadata.name; add it"


async def test_delivers_only_what_changed(tmp_path):
    write(tmp_path / "a.yaml", service("a"), service("b"))
    async with watched(tmp_path) as seen:
        assert seen.state == SourceState(synced=True)
        (tmp_path / "a.yaml").write_text("# moved down\n" + text(service("a"), service("b", 81)))
        await async_wait_for(lambda: ("b", 81) in seen.history)
        write(tmp_path / "new/deep/c.yaml", service("c"))
        await async_wait_for(lambda: "c" in seen.objects)
        write(tmp_path / "new/deep/c.yaml", service("c", 82))
        await async_wait_for(lambda: ("c", 82) in seen.history)
        shutil.rmtree(tmp_path / "new")
        (tmp_path / "a.yaml").write_text("")
        await async_wait_for(lambda: not seen.objects)
    assert seen.history[:5] == [("a", 80), ("b", 80), ("b", 81), ("c", 80), ("c", 82)]
    assert len(seen.history) == 8


async def test_a_removal_counts_after_three_quarters_of_a_second(tmp_path):
    write(tmp_path / "a.yaml", service("a"))
    clock = ManualClock()
    async with watched(tmp_path, clock=clock) as seen:
        await clock.sleeping()
        (tmp_path / "a.yaml").unlink()
        await clock.pass_batch()
        await clock.advance(0.74)
        assert "a" in seen.objects
        await clock.advance(0.02)
        assert not seen.objects


async def test_a_folder_that_is_recreated_is_still_watched(tmp_path):
    write(tmp_path / "sub/a.yaml", service("a"))
    async with watched(tmp_path) as seen:
        for port in (81, 82):
            shutil.rmtree(tmp_path / "sub")
            write(tmp_path / "sub/a.yaml", service("a", port))
            await async_wait_for(lambda port=port: ("a", port) in seen.history)
        await seen.caught_up(tmp_path / "sub")
    assert seen.history == [("a", 80), ("a", 81), ("a", 82)]


async def test_moving_an_object_is_no_change(tmp_path):
    write(tmp_path / "a.yaml", service("a"), service("b"))
    async with watched(tmp_path) as seen:
        write(tmp_path / "a.yaml", service("a"))
        write(tmp_path / "b.yaml", service("b"))
        (tmp_path / "a.yaml").rename(tmp_path / "c.yaml")
        await seen.caught_up()
        assert seen.history == [("a", 80), ("b", 80)]
        assert seen.state.faults == ()


async def test_the_first_path_wins_among_duplicates(tmp_path):
    write(tmp_path / "b.yaml", service("web", 2))
    async with watched(tmp_path) as seen:
        write(tmp_path / "a.yaml", service("web", 1))
        [fault] = await async_wait_for(lambda: seen.state.faults)
        assert fault.place == f"{tmp_path}/b.yaml:1" and f"{tmp_path}/a.yaml:1" in fault.problem
        (tmp_path / "a.yaml").unlink()
        await async_wait_for(lambda: not seen.state.faults)
    assert seen.history == [("web", 2), ("web", 1), ("web", 2)]


@pytest.mark.parametrize("broken", ["a: [\n", "garbage\n", "apiVersion: v1\n"])
async def test_a_broken_file_keeps_its_last_good_objects(tmp_path, broken):
    write(tmp_path / "a.yaml", service("a"))
    async with watched(tmp_path) as seen:
        (tmp_path / "a.yaml").write_text(broken)
        [fault] = await async_wait_for(lambda: seen.state.faults)
        assert fault.place.startswith(f"{tmp_path}/a.yaml:")
        await seen.caught_up()
        assert seen.history == [("a", 80)] and not seen.state.partial
        write(tmp_path / "a.yaml", service("a", 81))
        await async_wait_for(lambda: not seen.state.faults)
    assert seen.history == [("a", 80), ("a", 81)]


async def test_a_file_broken_from_the_start_is_unknown_not_absent(tmp_path):
    (tmp_path / "a.yaml").write_text("a: [\n")
    (tmp_path / "values.yaml").write_text("replicas: 2\n")
    async with watched(tmp_path) as seen:
        assert seen.state.synced and seen.state.partial
        write(tmp_path / "a.yaml", service("a"))
        await async_wait_for(lambda: not seen.state.partial)
        assert "a" in seen.objects
        (tmp_path / "later.yaml").write_text("a: [\n")
        await async_wait_for(lambda: len(seen.state.faults) == 2)
        assert not seen.state.partial


@linux_only
async def test_a_writer_may_take_its_time(tmp_path):
    write(tmp_path / "a.yaml", service("a"), service("b"))
    async with watched(tmp_path) as seen:
        with (tmp_path / "a.yaml").open("w") as file:
            await seen.caught_up()
            file.write(text(service("a", 8))[:-1])
            file.flush()
            await seen.caught_up()
            file.write("1\n---\n" + text(service("b")))
        await async_wait_for(lambda: ("a", 81) in seen.history)
    assert seen.history == [("a", 80), ("b", 80), ("a", 81)]


async def test_losing_the_directory_is_not_losing_its_objects(tmp_path):
    root = tmp_path / "root"
    async with watched(root) as seen:
        assert seen.state.stale and not seen.state.synced
        write(root / "a.yaml", service("a"))
        await async_wait_for(lambda: "a" in seen.objects and not seen.state.stale)
        shutil.rmtree(root)
        await async_wait_for(lambda: seen.state.stale)
        assert seen.state.synced and seen.state.faults[0].place == str(root)
        with pytest.raises(StoreError, match="cannot be read"):
            await seen.store.list(SERVICE)
        write(root / "a.yaml", service("a", 81))
        await seen.caught_up()
        assert seen.state == SourceState(synced=True)
    assert seen.history == [("a", 80), ("a", 81)]


async def test_a_linked_folder_that_is_lost_keeps_its_objects(tmp_path):
    write(tmp_path / "volume/a.yaml", service("a"))
    (tmp_path / "root").mkdir()
    (tmp_path / "root/team").symlink_to("../volume")
    async with watched(tmp_path / "root") as seen:
        await seen.caught_up()
        shutil.rmtree(tmp_path / "volume")
        [fault] = await async_wait_for(lambda: seen.state.faults)
        assert fault.problem == "the link leads nowhere"
        await seen.caught_up()
    assert seen.history == [("a", 80)]


async def test_watches_a_config_maps_swap(tmp_path):
    mount(tmp_path, 1, {"a.yaml": service("a"), "b.yaml": service("b")})
    async with watched(tmp_path) as seen:
        mount(tmp_path, 2, {"a.yaml": service("a", 81), "b.yaml": service("b")})
        await async_wait_for(lambda: ("a", 81) in seen.history)
        mount(tmp_path, 3, {"a.yaml": service("a", 81), "c.yaml": service("c")})
        await async_wait_for(lambda: "b" not in seen.objects)
        assert seen.state == SourceState(synced=True)
    assert seen.history == [("a", 80), ("b", 80), ("a", 81), ("c", 80), ("b", None)]


async def test_watches_a_root_that_is_a_swapped_link(tmp_path):
    write(tmp_path / "one/a.yaml", service("a"))
    write(tmp_path / "two/a.yaml", service("a", 81))
    (tmp_path / "current").symlink_to("one")
    async with watched(tmp_path / "current") as seen:
        (tmp_path / "next").symlink_to("two")
        (tmp_path / "next").replace(tmp_path / "current")
        await async_wait_for(lambda: ("a", 81) in seen.history)
        write(tmp_path / "two/a.yaml", service("a", 82))
        await async_wait_for(lambda: ("a", 82) in seen.history)


async def test_a_rescan_finds_what_no_event_reports(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("inotify_simple.INotify.add_watch", out_of_watches)
    monkeypatch.setattr("gslbdns.kube.directory.store.RESCAN_SECONDS", 0.05)
    async with watched(tmp_path) as seen:
        await async_wait_for(lambda: "fs.inotify" in caplog.text)
        write(tmp_path / "a.yaml", service("a"))
        await async_wait_for(lambda: "a" in seen.objects)


async def test_honours_a_kinds_namespace(tmp_path):
    write(tmp_path / "a.yaml", service("a"), service("b", namespace="elsewhere"))
    kind = replace(SERVICE, namespace="default")
    async with watched(tmp_path, [kind]) as seen:
        assert await seen.store.list(kind) == [seen.objects["a"]]
        write(tmp_path / "a.yaml", service("a", namespace="elsewhere"))
        await async_wait_for(lambda: not seen.objects)
    assert seen.history == [("a", 80), ("a", None)]


async def status_of(call):
    with pytest.raises(StoreError) as refused:
        await call
    return refused.value.status


async def test_writes_reach_a_watch_in_another_process(tmp_path):
    drain = {"metadata": {"name": "../x", "namespace": "ops"}, "spec": {"site": "no"}}
    key = Key(DRAIN.group, "Drain", "ops", "../x")
    async with watched(tmp_path) as seen:
        store = DirectoryStore(tmp_path)
        made = await store.create(DRAIN, drain)
        await async_wait_for(lambda: seen.objects.get("../x") == made)
        assert made["apiVersion"] == "ops.gslbdns.io/v1alpha1" and made["spec"] == {"site": "no"}
        assert [path.parent.name for path in tmp_path.glob("*/*")] == ["gslbdns-managed"]
        assert await status_of(seen.store.create(DRAIN, drain)) == 409
        assert await store.list(DRAIN) == [made] and await store.list(DRAIN, "other") == []
        assert await status_of(store.delete(DRAIN, key, uid="another")) == 409
        await store.delete(DRAIN, key, uid=made["metadata"]["uid"])
        await store.delete(DRAIN, key)
        await async_wait_for(lambda: not seen.objects)
        assert await store.get(DRAIN, key) is None


async def test_never_alters_a_users_file(tmp_path):
    write(tmp_path / "a.yaml", service("a"))
    store, key = DirectoryStore(tmp_path), Key("", "Service", "default", "a")
    with pytest.raises(StoreError, match=r"a\.yaml:1, which gslbdns never alters"):
        await store.delete(SERVICE, key)
    assert await status_of(store.delete(SERVICE, key)) == 403
    assert await status_of(store.apply(SERVICE, service("a", 81))) == 405
    assert [path.read_text() for path in tmp_path.iterdir()] == [text(service("a"))]
