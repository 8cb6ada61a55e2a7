import asyncio
import logging
import os
import socket
import time

import pytest

from gslbdns.config.section import Endpoint
from gslbdns.fleet.transport import dialler, link, network
from gslbdns.fleet.transport.authority import init_fleet
from gslbdns.model.fault import FaultError
from gslbdns.model.report import MAX_FRAME_BYTES
from tests.fleet.loops import on_both_loops
from tests.fleet.members import World, client_context, plain_client, still_flowing
from tests.lab.ports import free_port
from tests.lab.proxy import Proxy
from tests.lab.waiting import async_wait_for


@on_both_loops
async def test_frames_up_to_the_limit_pass_both_ways_in_order(tmp_path, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{free_port()}")
    async with World(tmp_path) as world:
        eu, us = world.add("eu"), world.add("us")
        init_fleet(tmp_path / "made", ["eu", "us"])
        eu.folder, us.folder = tmp_path / "made/eu", tmp_path / "made/us"
        await us.start(eu=None)
        await eu.start(us=us.endpoint)
        ends = await eu.linked("us"), await us.linked("eu")
        frames = [b"first", os.urandom(MAX_FRAME_BYTES), b"", b"last"]
        for end in ends:
            for frame in frames:
                end.outbox.put_nowait(frame)
        await async_wait_for(lambda: all(b"last" in end.received for end in ends))
        for end in ends:
            assert [frame for frame in end.received[1:] if frame != b"beat"] == frames
        assert eu.fleet.errors == {}


@on_both_loops
@pytest.mark.parametrize("sender", [0, 1])
@pytest.mark.parametrize("size", [None, MAX_FRAME_BYTES + 1])
async def test_a_bad_frame_ends_the_link_and_it_is_made_again(tmp_path, caplog, sender, size):
    async with World(tmp_path) as world:
        eu, us = await world.pair()
        ends = await eu.linked("us"), await us.linked("eu")
        ends[sender].outbox.put_nowait(bytes(size) if size else b"nonsense")
        await async_wait_for(lambda: all(end.closed for end in ends))
        assert max(map(len, ends[1 - sender].received)) < 100
        assert await eu.linked("us") is not ends[0]
        assert size or "that is nonsense" in caplog.text


@on_both_loops
async def test_a_peer_that_comes_late_or_restarts_is_found_and_logged_once(tmp_path, caplog):
    async with World(tmp_path) as world:
        eu, us = world.add("eu"), world.add("us")
        await eu.start(us=Endpoint("localhost", us.endpoint.port))
        await eu.fails("us", "localhost")
        [(retrying, _)] = eu.fleet._diallers.values()
        await async_wait_for(lambda: retrying._backoff._next > 4 * dialler.FIRST_RETRY_SECONDS)
        assert len(caplog.records) == 1
        for _ in range(2):
            await us.start(eu=None)
            session = await eu.linked("us")
            await async_wait_for(lambda: not eu.fleet.errors)
            await us.stop()
            await async_wait_for(lambda s=session: s.closed)


@on_both_loops
async def test_a_link_that_goes_silent_is_dropped_at_both_ends(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(link, "SILENCE_SECONDS", 0.6)
    async with World(tmp_path) as world:
        eu, us = world.add("eu"), world.add("us")
        await us.start(eu=None)
        with Proxy(us.endpoint.port) as wire:
            await eu.start(us=Endpoint("127.0.0.1", wire.port))
            ends = await eu.linked("us"), await us.linked("eu")
            wire.freeze()
            await async_wait_for(lambda: all(end.closed for end in ends))
            await async_wait_for(lambda: "nothing received" in caplog.text)
            wire.mend()
            await eu.linked("us")


async def test_a_stall_of_our_own_loop_is_not_silence(tmp_path, monkeypatch):
    monkeypatch.setattr(link, "SILENCE_SECONDS", 0.6)
    async with World(tmp_path) as world:
        eu, _ = await world.pair()
        session = await eu.linked("us")
        time.sleep(1.2)  # noqa: ASYNC251
        assert await still_flowing(session)


@on_both_loops
async def test_a_frame_that_is_still_arriving_is_not_silence(tmp_path, monkeypatch):
    monkeypatch.setattr(link, "SILENCE_SECONDS", 0.6)
    async with World(tmp_path) as world:
        eu, us = world.add("eu"), world.add("us")
        await us.start(eu=None)
        async with plain_client(us, client_context(eu.folder)) as websocket:
            wire = websocket._response.connection.transport
            wire.write(bytes([0x82, 0x80 | 30, 0, 0, 0, 0]))
            for _ in range(30):
                await websocket.receive()  # Paced by the other end's beats.
                wire.write(b"x")
            assert (await us.linked("eu")).received == [b"x" * 30]


@on_both_loops
async def test_frames_are_not_pulled_while_the_other_end_does_not_read(tmp_path):
    async with World(tmp_path) as world:
        eu, us = world.add("eu"), world.add("us")
        await us.start(eu=None)
        async with plain_client(us, client_context(eu.folder)) as websocket:
            await websocket.send_bytes(b"hello")
            session, frame = await us.linked("eu"), bytes(2**20)
            for _ in range(60):
                session.outbox.put_nowait(frame)
            for count in range(2, 30):
                await websocket.send_bytes(b"beat")
                await async_wait_for(lambda n=count: len(session.received) == n)
            assert session.outbox.qsize() > 40
            while not session.outbox.empty():
                assert isinstance((await websocket.receive()).data, bytes)


@on_both_loops
async def test_peers_are_added_and_removed_live(tmp_path):
    async with World(tmp_path) as world:
        eu, us = await world.pair()
        session = await us.linked("eu")
        us.fleet.configure(us.config())
        heard = len(session.received)
        await eu.fails("us", "does not list this cluster")
        assert session.closed and len(session.received) == heard and us.sessions == [session]

        us.fleet.configure(us.config(eu=eu.endpoint))
        await async_wait_for(lambda: len(us.live("eu")) == 2)
        eu.fleet.configure(eu.config())
        await us.fails("eu", "does not list this cluster")
        await async_wait_for(lambda: not eu.live("us") and not eu.fleet.errors)


@on_both_loops
async def test_siblings_are_found_by_name_and_the_replica_itself_is_skipped(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(network, "SIBLINGS_SECONDS", 0.05)
    addresses = ["127.0.0.1"]

    async def look_up(_, name, port, **options):
        found = addresses if name == "replicas.test" else [name]
        if not found:
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (a, port)) for a in found]

    monkeypatch.setattr(type(asyncio.get_running_loop()), "getaddrinfo", look_up)
    async with World(tmp_path) as world:
        one, two = world.add("eu"), world.add("eu")
        two.endpoint = Endpoint("127.0.0.2", one.endpoint.port)
        await two.start()
        await one.start(siblings=[Endpoint("replicas.test", one.endpoint.port)])
        await async_wait_for(lambda: [s.closed for s in one.sessions] == [True, True])
        addresses.append("127.0.0.2")
        session = await one.linked("eu")
        assert session.received[0] == two.boot
        addresses.pop()
        assert await still_flowing(session)
        addresses.clear()
        assert await still_flowing(session)
        assert len(one.sessions) == 3 and one.fleet.errors == {}
        assert [r for r in caplog.records if r.levelno >= logging.WARNING] == []


async def test_links_work_over_ipv6(tmp_path):
    async with World(tmp_path) as world:
        eu, us = world.add("eu"), world.add("us", host="::1")
        await us.start(eu=None)
        await eu.start(us=us.endpoint)
        assert (await eu.linked("us")).received[0] == us.boot


async def test_a_port_in_use_is_a_fault(tmp_path):
    async with World(tmp_path) as world:
        eu = world.add("eu")
        with socket.create_server(eu.endpoint), pytest.raises(FaultError, match="already in use"):
            await eu.start()


@on_both_loops
async def test_an_unforeseen_error_in_dialling_costs_only_that_link(tmp_path, monkeypatch):
    async with World(tmp_path) as world:
        with monkeypatch.context() as patch:
            patch.setattr(dialler, "identify_peer", lambda _: 1 / 0)
            eu, _ = await world.pair()
            await eu.fails("us", "internal error")
        await eu.linked("us")
