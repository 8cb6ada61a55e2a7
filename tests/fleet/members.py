"""Real fleet transports on loopback, carrying a toy protocol."""

import asyncio
import secrets
import ssl
from contextlib import asynccontextmanager

import aiohttp

from gslbdns.config.schema import Config, FleetConfig, ListenConfig, SourceConfig
from gslbdns.config.section import Endpoint
from gslbdns.fleet.transport.link import PATH
from gslbdns.fleet.transport.network import FleetTransport
from gslbdns.model.report import ProtocolError, SelfLinkError
from tests.fleet.certificates import issue, member, mount
from tests.lab.ports import free_port
from tests.lab.waiting import async_wait_for


class ToySession:
    """Sends its boot id, then queued frames, or else a heartbeat."""

    def __init__(self, tag, boot):
        self.tag, self.boot = tag, boot
        self.outbox = asyncio.Queue()
        self.outbox.put_nowait(boot)
        self.received = []
        self.closed = False

    def receive(self, frame):
        assert not self.closed
        if frame == self.boot:
            raise SelfLinkError
        if frame == b"nonsense":
            raise ProtocolError("that is nonsense")
        self.received.append(frame)

    async def next_frame(self):
        try:
            async with asyncio.timeout(0.05):
                return await self.outbox.get()
        except TimeoutError:
            return b"beat"

    def close(self):
        assert not self.closed
        self.closed = True


class Member:
    def __init__(self, tag, folder, host):
        self.tag, self.folder = tag, folder
        self.endpoint = Endpoint(host, free_port())
        self.boot = secrets.token_bytes(8)
        self.sessions = []
        self.task = None

    def config(self, siblings=(), **peers):
        """A peer whose endpoint is None is accepted, but not dialled."""
        endpoints = {tag: (at,) if at else () for tag, at in peers.items()}
        return Config(
            cluster=self.tag,
            source=SourceConfig(),
            listen=ListenConfig(fleet=self.endpoint),
            fleet=FleetConfig(str(self.folder), endpoints, tuple(siblings)),
        )

    async def start(self, **settings):
        self.fleet = FleetTransport(self.config(**settings), self.open_session)
        await self.fleet.start()
        self.task = asyncio.create_task(self.fleet.run())

    async def stop(self):
        if task := self.task:
            self.task = None
            task.cancel()
            await asyncio.wait([task])
            assert task.cancelled(), task.exception()
            assert all(session.closed for session in self.sessions)

    def open_session(self, tag):
        self.sessions.append(ToySession(tag, self.boot))
        return self.sessions[-1]

    def live(self, tag):
        return [s for s in self.sessions if s.tag == tag and s.received and not s.closed]

    async def linked(self, tag):
        return (await async_wait_for(lambda: self.live(tag), f"a link with {tag}"))[0]

    async def fails(self, tag, words):
        await async_wait_for(lambda: words in self.fleet.errors.get(tag, ""), words)


class World:
    def __init__(self, path):
        self.path = path
        self.root = issue("root", ca=True)
        self.members = []

    def add(self, tag, *, issuer=None, roots=None, host="127.0.0.1", **options):
        leaf = member(tag, issuer or self.root, **options)
        folder = mount(self.path / str(len(self.members)), leaf, roots or [self.root])
        self.members.append(Member(tag, folder, host))
        return self.members[-1]

    async def pair(self):
        """`eu` dials `us`."""
        eu, us = self.add("eu"), self.add("us")
        await us.start(eu=None)
        await eu.start(us=us.endpoint)
        return eu, us

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        for each in self.members:
            await each.stop()


def client_context(folder=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if folder:
        context.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    return context


@asynccontextmanager
async def plain_client(target, context, path=PATH, **options):
    url = f"https://{target.endpoint}{path}"
    async with (
        aiohttp.ClientSession() as client,
        client.ws_connect(url, ssl=context, **options) as websocket,
    ):
        yield websocket


async def still_flowing(session, frames=10):
    goal = len(session.received) + frames
    await async_wait_for(lambda: session.closed or len(session.received) >= goal)
    return not session.closed
