"""The file watcher, on real files and real events, with a clock that the tests advance."""

import asyncio
import sys
from contextlib import aclosing, asynccontextmanager, closing
from pathlib import Path

import psutil
import pytest

from gslbdns.aio.file_watcher import (
    OPEN_SECONDS,
    REAL_TIME,
    RESCAN_SECONDS,
    SETTLE_SECONDS,
    FileWatcher,
    watch_files,
)
from tests.aio.watching import ManualClock, mount, out_of_watches

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs inotify and file leases")
NEXT_RESCAN = 1.5 * RESCAN_SECONDS + SETTLE_SECONDS


@pytest.fixture
def path(tmp_path):
    (tmp_path / "config").write_text("one")
    return tmp_path / "config"


@asynccontextmanager
async def watching(paths):
    """Gives the clock, and the text of the first of `paths` at each change."""
    clock, texts = ManualClock(), []

    async def follow():
        async with aclosing(watch_files(lambda: map(str, paths), clock=clock)) as looks:
            async for changed in looks:
                if changed:
                    texts.append(paths[0].read_text() if paths[0].exists() else None)

    task = asyncio.create_task(follow())
    try:
        await clock.advance(SETTLE_SECONDS)
        yield clock, texts
    finally:
        task.cancel()
        await asyncio.wait([task])


async def settle(clock):
    """Too short a time for a rescan, so only an event can have told of the change."""
    await clock.pass_batch()
    await clock.advance(SETTLE_SECONDS)


def overwrite(path):
    path.write_text("two")


def rename_over(path):
    path.with_name(".new").write_text("two")
    path.with_name(".new").replace(path)


def rename_away_and_write(path):
    path.rename(path.with_name("config~"))
    path.write_text("two")


@pytest.mark.parametrize("save", [overwrite, rename_over, rename_away_and_write])
async def test_each_way_of_saving_is_one_change(path, save):
    async with watching([path]) as (clock, texts):
        save(path)
        await settle(clock)
        assert texts == ["one", "two"]
        await clock.advance(10)
    assert texts == ["one", "two"]


async def test_a_config_maps_swap_is_a_change(tmp_path):
    mount(tmp_path, 1, {"config": {"version": 1}})
    async with watching([tmp_path / "config"]) as (clock, texts):
        for version in 2, 3:
            mount(tmp_path, version, {"config": {"version": version}})
            await settle(clock)
    assert texts == [f"version: {version}\n" for version in (1, 2, 3)]


async def test_a_links_target_is_watched_where_it_lies(path):
    (path.parent / "etc").mkdir()
    (link := path.parent / "etc/link").symlink_to(path)
    async with watching([link]) as (clock, texts):
        overwrite(path)
        await settle(clock)
        path.unlink()
        await settle(clock)
    assert texts == ["one", "two", None]


async def test_a_rescan_finds_a_change_that_no_event_reports(path, monkeypatch, caplog):
    monkeypatch.setattr("inotify_simple.INotify.add_watch", out_of_watches)
    async with watching([path]) as (clock, texts):
        rename_over(path)
        await clock.advance(NEXT_RESCAN)
    assert texts == ["one", "two"]
    assert caplog.text.count("fs.inotify") == 1


async def test_the_paths_may_change_and_their_folder_come_later(path):
    paths = [path]
    async with watching(paths) as (clock, texts):
        paths[0] = path.parent / "later/config"
        await clock.advance(NEXT_RESCAN)
        paths[0].parent.mkdir()
        overwrite(paths[0])
        await clock.advance(NEXT_RESCAN)
    assert texts == ["one", None, "two"]


async def test_a_writer_is_waited_for_but_not_for_ever(path):
    async with watching([path]) as (clock, texts):
        with path.open("w") as file:
            print("half", end="", file=file, flush=True)
            await clock.advance(OPEN_SECONDS)
            assert texts == ["one"]
            await clock.advance(NEXT_RESCAN)
            assert texts == ["one", "half"]


async def test_an_idle_watcher_has_no_thread_and_wakes_only_to_rescan(path):
    process = psutil.Process()
    descriptors, threads = process.num_fds(), process.num_threads()
    async with watching([path]) as (clock, _):
        clock.sleeps.clear()
        await clock.advance(60)
        assert len(clock.sleeps) == 60 / RESCAN_SECONDS
        assert process.num_threads() <= threads
    assert process.num_fds() <= descriptors


async def test_dropped_events_count_as_a_touch_of_the_folder(tmp_path):
    limit = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if limit > 100_000:
        pytest.skip("the kernel's queue of events is too long to fill")
    files = [tmp_path / "a", tmp_path / "b"]  # The kernel merges equal events that are adjacent.
    with closing(FileWatcher(REAL_TIME)) as watcher:
        watcher.follow([str(tmp_path)])
        for number in range(limit + 1):
            files[number % 2].touch()
        while str(tmp_path) not in (touched := await watcher.wait(10)):
            assert touched


async def test_a_file_moved_out_is_reported_and_a_deleted_folder_can_be_dropped(tmp_path):
    (folder := tmp_path / "watched").mkdir()
    (folder / "a").touch()
    with closing(FileWatcher(REAL_TIME)) as watcher:
        watcher.follow([str(folder)])
        (folder / "a").rename(tmp_path / "a")
        assert await watcher.wait(10) == {str(folder / "a")}
        folder.rmdir()
        assert await watcher.wait(10) == {str(folder)}
        assert watcher.follow([])
