import asyncio
import ssl
from contextlib import AsyncExitStack

import aiohttp
import pytest
from aiohttp import web

from gslbdns.fleet.transport import listener
from tests.fleet.certificates import issue, mount
from tests.fleet.loops import on_both_loops
from tests.fleet.members import World, client_context, plain_client, still_flowing
from tests.lab.waiting import async_wait_for


@on_both_loops
async def test_only_a_peer_of_this_fleet_gets_a_session(tmp_path):
    async with World(tmp_path) as world:
        us, eu = world.add("us"), world.add("eu")
        await us.start(eu=None)
        old_tls = client_context(eu.folder)
        old_tls.maximum_version = ssl.TLSVersion.TLSv1_2
        nameless = mount(tmp_path / "nameless", issue("no tag here", world.root), [world.root])
        refused = [
            client_context(),
            client_context(world.add("eu", issuer=issue("root", ca=True)).folder),
            client_context(world.add("eu", valid=(-20, -10)).folder),
            client_context(world.add("za").folder),
            client_context(nameless),
            old_tls,
        ]
        for context in refused:
            with pytest.raises(aiohttp.ClientError):
                async with plain_client(us, context):
                    pass
        with pytest.raises(aiohttp.WSServerHandshakeError, match="404"):
            async with plain_client(us, client_context(eu.folder), "/metrics"):
                pass
        assert us.sessions == []

        async with plain_client(us, client_context(eu.folder), compress=15) as websocket:
            assert await websocket.receive_bytes() == us.boot
            assert not websocket.compress


@on_both_loops
async def test_the_dialler_talks_only_to_the_tag_that_it_meant(tmp_path):
    async with World(tmp_path) as world:
        other = issue("other", ca=True)
        eu, za = world.add("eu"), world.add("za")
        foreign = world.add("au", issuer=other, roots=[other, world.root])
        await za.start(eu=None)
        await foreign.start(eu=None)
        await eu.start(us=za.endpoint, za=None, au=foreign.endpoint)
        await eu.fails("us", "its certificate is for 'za', not 'us'")
        await eu.fails("au", "its certificate is not trusted")
        assert eu.sessions == []


async def test_the_dialler_follows_no_redirect(tmp_path):
    async def redirect(request):
        raise web.HTTPFound(f"https://{us.endpoint}{request.path}")

    async with World(tmp_path) as world:
        eu, us, front = world.add("eu"), world.add("us"), world.add("us")
        await us.start(eu=None)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(front.folder / "tls.crt", front.folder / "tls.key")
        loop = asyncio.get_running_loop()
        async with await loop.create_server(web.Server(redirect), *front.endpoint, ssl=context):
            await eu.start(us=front.endpoint)
            await eu.fails("us", "HTTP 302")
        assert us.sessions == []


@on_both_loops
async def test_idle_connections_cannot_lock_a_peer_out(tmp_path, monkeypatch):
    monkeypatch.setattr(listener, "MAX_HANDSHAKES", 8)
    monkeypatch.setattr(listener, "HANDSHAKE_SECONDS", 600)
    async with World(tmp_path) as world:
        eu, us = world.add("eu"), world.add("us")
        await us.start(eu=None)
        idle = [await asyncio.open_connection(*us.endpoint) for _ in range(30)]
        await async_wait_for(lambda: sum(reader.at_eof() for reader, _ in idle) == 22)
        await eu.start(us=us.endpoint)
        session = await us.linked("eu")
        idle += [await asyncio.open_connection(*us.endpoint) for _ in range(30)]
        assert await still_flowing(session)
        for _, writer in idle:
            writer.close()


@on_both_loops
async def test_a_connection_that_never_becomes_a_link_is_closed(tmp_path, monkeypatch):
    monkeypatch.setattr(listener, "HANDSHAKE_SECONDS", 0.5)
    async with World(tmp_path) as world:
        eu, us = world.add("eu"), world.add("us")
        await us.start(eu=None)
        for context in (None, client_context(eu.folder)):
            reader, writer = await asyncio.open_connection(*us.endpoint, ssl=context)
            assert await reader.read() == b""
            writer.close()


async def test_one_tag_cannot_use_up_the_links_of_another(tmp_path, monkeypatch):
    monkeypatch.setattr(listener, "MAX_LINKS_PER_TAG", 2)
    async with World(tmp_path) as world, AsyncExitStack() as clients:
        eu, us, za = world.add("eu"), world.add("us"), world.add("za")
        await us.start(eu=None, za=None)
        for _ in range(2):
            await clients.enter_async_context(plain_client(us, client_context(za.folder)))
        with pytest.raises(aiohttp.WSServerHandshakeError, match="429"):
            await clients.enter_async_context(plain_client(us, client_context(za.folder)))
        await eu.start(us=us.endpoint)
        await us.linked("eu")
