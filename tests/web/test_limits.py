"""The HTTP listener with many idle, slow or malformed connections."""

import asyncio
import socket
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from types import SimpleNamespace

import pytest
import uvloop
from prometheus_client import CollectorRegistry, Gauge
from prometheus_client.parser import text_string_to_metric_families

from gslbdns.config.schema import MetricsConfig
from gslbdns.config.section import Endpoint
from gslbdns.model.fault import FaultError
from gslbdns.model.info import SYSTEM_API
from gslbdns.web import connections, server, system
from gslbdns.web.server import listening
from tests.lab.ports import free_port
from tests.lab.waiting import async_wait_for


class Listener:
    """The real listener, on the loop that `serve` uses, before a replica that has no hosts."""

    def __init__(self, stack):
        self._stack = stack
        self.endpoint = Endpoint("127.0.0.1", free_port())
        self.view = SimpleNamespace(
            ready=True,
            registry=CollectorRegistry(),
            config=SimpleNamespace(
                listen=SimpleNamespace(http=self.endpoint), metrics=MetricsConfig()
            ),
            nameservers=[],
            engine=SimpleNamespace(view=SimpleNamespace(decisions={})),
            decision_log=SimpleNamespace(failovers={}, recent=[]),
        )

    async def connect(self, data=b"", source="127.0.0.1"):
        client = self._stack.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.setblocking(False)
        client.bind((source, 0))
        await asyncio.get_running_loop().sock_connect(client, tuple(self.endpoint))
        client.send(data)
        return client

    async def get(self, path):
        return await read_all(await self.connect(request(path)))

    def closed(self, reason):
        for family in self.view.registry.collect():
            for sample in family.samples:
                if sample.labels == {"reason": reason}:
                    return sample.value
        return None


def request(path):
    return f"GET {path} HTTP/1.0\r\n\r\n".encode()


async def read_all(client):
    parts = []
    with suppress(ConnectionResetError):
        while part := await asyncio.get_running_loop().sock_recv(client, 65536):
            parts.append(part)
    return b"".join(parts)


@asynccontextmanager
async def listener():
    async with AsyncExitStack() as stack, asyncio.timeout(200):
        served = Listener(stack)
        async with listening(served.view):
            yield served


def test_a_source_with_too_many_connections_loses_its_own_and_others_are_served():
    async def check():
        async with listener() as served:
            patient = await served.connect(source="127.0.0.2")
            size = connections.MAX_CONNECTIONS + 20
            crowd = [await served.connect(b"GET / HTTP/1.1\r\nX: ") for _ in range(size)]
            await async_wait_for(lambda: served.closed("evicted") == 21)
            refusal = await read_all(crowd[0])
            assert refusal.startswith(b"HTTP/1.1 503") and refusal.endswith(b"many connections\n")
            assert (await served.get("/readyz")).endswith(b"ok\n")
            assert b"gslbdns_http_closed_total" in await served.get("/metrics")
            patient.send(request("/readyz"))
            assert (await read_all(patient)).endswith(b"ok\n")

    uvloop.run(check())


def test_a_trickle_of_bytes_holds_nothing_open(monkeypatch):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 0.3)

    async def check():
        async with listener() as served:
            slow = await served.connect(b"GET /readyz HTTP/1.1\r\nX: ")

            def ended():
                with suppress(OSError):
                    slow.send(b"x")
                return served.closed("idle") == 1

            await async_wait_for(ended)
            assert await read_all(slow) == b""

    uvloop.run(check())


def test_scrapes_that_are_never_read_are_bounded_and_hold_up_no_other(monkeypatch):
    monkeypatch.setattr(connections, "MAX_STALLED", 3)

    async def check():
        async with listener() as served:
            # Larger than the kernel's buffers, and than one slice.
            large = Gauge("large", "Padding.", ["n"], registry=served.view.registry)
            for n in range(1200):
                large.labels(f"{n:08000}").set(n)
            for _ in range(5):
                await served.connect(request("/metrics"))
            await async_wait_for(lambda: served.closed("stalled") >= 2)
            assert (await served.get("/readyz")).endswith(b"ok\n")
            scrape = await read_all(await served.connect(request("/metrics"), "127.0.0.2"))
            assert scrape.count(b"# TYPE large ") == 1
            assert scrape.count(b"\nlarge{") == 1200
            last = scrape[scrape.rindex(b"# HELP") :].decode()
            assert [f.name for f in text_string_to_metric_families(last)] == ["gslbdns_failovers"]

    uvloop.run(check())


def test_past_its_queue_the_api_refuses_while_readiness_and_metrics_answer(monkeypatch):
    async def check():
        gate = asyncio.Event()

        async def slow_document(build, request):
            await gate.wait()
            return await document(build, request)

        document = system._document
        monkeypatch.setattr(system, "_document", slow_document)
        async with listener() as served:
            asked = range(server.MAX_API_REQUESTS + 1)
            replies = [asyncio.create_task(served.get(f"{SYSTEM_API}/changes")) for _ in asked]
            (first,), rest = await asyncio.wait(replies, return_when=asyncio.FIRST_COMPLETED)
            assert b" 503 " in first.result() and b"Retry-After: 1" in first.result()
            assert (await served.get("/readyz")).endswith(b"ok\n")
            assert b"# TYPE gslbdns_failovers_total" in await served.get("/metrics")
            gate.set()
            assert all(reply.endswith(b'{"items":[]}') for reply in await asyncio.gather(*rest))

    uvloop.run(check())


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"\x16\x03\x01 not HTTP\r\n\r\n", 400),
        (request("/" + "a" * 9000), 400),
        (b"GET / HTTP/1.0\r\n" + b"A: b\r\n" * 200 + b"\r\n", 400),
        (b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9999999999\r\n\r\n", 405),
        (request("/assets/../page.py"), 404),
    ],
    ids=["garbage", "long line", "many headers", "body", "other file"],
)
def test_a_wrong_request_is_refused_and_logs_nothing(caplog, sent, status):
    async def check():
        async with listener() as served:
            return await read_all(await served.connect(sent))

    assert int(uvloop.run(check()).split()[1]) == status
    assert caplog.text == ""


def test_a_taken_port_is_a_fault():
    async def check():
        async with listener() as served:
            served.view.registry = CollectorRegistry()
            async with listening(served.view):
                pass

    with pytest.raises(FaultError, match=r"listen\.http: cannot listen on 127"):
        uvloop.run(check())
