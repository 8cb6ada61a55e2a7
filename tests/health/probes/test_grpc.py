"""The gRPC probe, against grpcio's own health server."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from gslbdns.model.policy import Check
from gslbdns.model.probe import Probe
from tests.fleet.certificates import issue, mount
from tests.health.probes.sites import HOST, OK, Site, outcome_of

LONG = "shop." + "x" * 300


class Recorder(grpc.ServerInterceptor):
    def __init__(self):
        self.metadata = {}

    def intercept_service(self, continuation, details):
        self.metadata = dict(details.invocation_metadata)
        return continuation(details)


@contextmanager
def serving(credentials=None, *, has_health=True):
    recorder, servicer = Recorder(), health.HealthServicer()
    server = grpc.server(ThreadPoolExecutor(2), interceptors=[recorder])
    servicer.set("shop.Cart", health_pb2.HealthCheckResponse.NOT_SERVING)
    servicer.set("shop.New", health_pb2.HealthCheckResponse.UNKNOWN)
    servicer.set(LONG, health_pb2.HealthCheckResponse.SERVING)
    if has_health:
        health_pb2_grpc.add_HealthServicer_to_server(servicer, server)
    if credentials:
        pair = [(credentials / name).read_bytes() for name in ("tls.key", "tls.crt")]
        port = server.add_secure_port("127.0.0.1:0", grpc.ssl_server_credentials([pair]))
    else:
        port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield port, recorder
    finally:
        server.stop(0).wait()


def probe(port, protocol="GRPC", **check):
    return Probe(HOST, "127.0.0.1", Check(protocol, port, timeout=60, interval=600, **check))


@pytest.mark.parametrize(
    ("service", "outcome"),
    [
        ("", (True, "SERVING")),
        (LONG, (True, "SERVING")),
        ("shop.Cart", (False, "NOT_SERVING")),
        ("shop.New", (False, "UNKNOWN")),
        ("shop.Typo", (False, "gRPC status NOT_FOUND")),
    ],
)
async def test_only_serving_passes(service, outcome):
    with serving() as (port, recorder):
        headers = (("X-Token", "t"),)
        assert await outcome_of(probe(port, service=service, headers=headers)) == outcome
    assert recorder.metadata["x-token"] == "t"


async def test_a_server_without_the_health_service_fails():
    with serving(has_health=False) as (port, _):
        assert await outcome_of(probe(port)) == (False, "gRPC status UNIMPLEMENTED")


async def test_the_certificate_is_verified(tmp_path):
    root = issue("root", ca=True)
    mount(tmp_path, issue("site", root, names=[HOST]), [root])
    with serving(tmp_path) as (port, _):
        bundle = (tmp_path / "ca.crt").read_text()
        assert await outcome_of(probe(port, "GRPCS", ca_bundle=bundle)) == (True, "SERVING")
        assert "certificate not accepted" in (await outcome_of(probe(port, "GRPCS")))[1]


@pytest.mark.parametrize(
    ("reply", "detail"),
    [
        (OK, "not an HTTP/2 response"),
        (b"\0\0\0\4\0\0\0\0\0" + b"\0\0\1\xfa\0\0\0\0\0x" * 9000, "response too large"),
        (b"\0\0\1\6\0\0\0\0\0x", "not an HTTP/2 response"),
    ],
    ids=["HTTP/1.1", "endless frames", "malformed frame"],
)
async def test_another_reply_fails(reply, detail):
    async with Site(reply) as site:
        assert await outcome_of(site.probe("GRPC")) == (False, detail)


async def test_a_frame_that_only_clients_send_fails_the_probe_and_raises_nothing():
    priority_update = b"\0\0\6\x10\0\0\0\0\0" + b"\0\0\0\1u="
    async with Site(priority_update + b"\0\0\1\6\0\0\0\0\0x") as site:
        assert await outcome_of(site.probe("GRPC")) == (False, "not an HTTP/2 response")
