"""One call of gRPC's health service. A tenant chooses the server, so the reply is bounded."""

import asyncio

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.exceptions import H2Error

from gslbdns import __version__
from gslbdns.health.probes.client import ProbeClient
from gslbdns.health.probes.failures import ExchangeError, rejected
from gslbdns.health.probes.http import HttpError, Request
from gslbdns.model.probe import Outcome

PATH = "/grpc.health.v1.Health/Check"
MAX_REPLY_BYTES = 32 * 2**10

_STREAM = 1
_STATUSES = {b"": "UNKNOWN", b"\x08\x01": "SERVING", b"\x08\x02": "NOT_SERVING"}
"""By the start of an encoded HealthCheckResponse, whose only field is `status`."""
_CODES = {b"5": "NOT_FOUND", b"12": "UNIMPLEMENTED", b"14": "UNAVAILABLE", b"16": "UNAUTHENTICATED"}


async def check_grpc(client: ProbeClient) -> Outcome:
    request = Request.configured_by(client.probe)._replace(path=PATH, alpn="h2")
    try:
        async with client.connect(request) as (reader, writer):
            return _judge(*await _call(request, client.probe.check.service, reader, writer))
    except ExchangeError as error:
        return error.outcome


async def _call(
    request: Request, service: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> tuple[dict[bytes, bytes], bytes]:
    """The response's headers and trailers, and its body."""
    fields: dict[bytes, bytes] = {}
    body, received = b"", 0
    http = H2Connection(H2Configuration(header_encoding=None))
    try:
        http.initiate_connection()
        http.send_headers(_STREAM, _request_headers(request))
        http.send_data(_STREAM, _request_message(service), end_stream=True)
        while received < MAX_REPLY_BYTES:
            if not writer.is_closing():
                writer.write(http.data_to_send())
            if not (data := await reader.read(4096)):
                raise EOFError
            if not received and data.startswith(b"HTTP/1."):
                raise HttpError("not an HTTP/2 response")
            received += len(data)
            for event in http.receive_data(data):
                match event:
                    case events.ResponseReceived() | events.TrailersReceived():
                        fields.update(event.headers)
                    case events.DataReceived():
                        body += event.data
                    case events.StreamEnded():
                        return fields, body
                    case events.StreamReset():
                        raise HttpError("the call was reset")
    except (H2Error, KeyError):  # KeyError: a frame that hyperframe parses, and h2 does not know.
        raise HttpError("not an HTTP/2 response") from None
    raise HttpError("response too large")


def _request_headers(request: Request) -> list[tuple[str, str]]:
    given = {name.lower(): value for name, value in request.headers if name.lower() != "host"}
    return [
        (":method", "POST"),
        (":scheme", "https" if request.server_name else "http"),
        (":path", request.path),
        (":authority", request.host_header()),
        *{
            "user-agent": f"gslbdns/{__version__}",
            **given,
            "content-type": "application/grpc",
            "te": "trailers",
        }.items(),
    ]


def _request_message(service: str) -> bytes:
    """A HealthCheckRequest, after gRPC's prefix of a compression flag and a length."""
    name = service.encode()
    more, low = divmod(len(name), 128)  # A protobuf varint, of one or two bytes.
    length = bytes([low | 128, more] if more else [low])
    message = name and b"\x0a" + length + name
    return b"\0" + len(message).to_bytes(4) + message


def _judge(fields: dict[bytes, bytes], body: bytes) -> Outcome:
    """A failed call comes as HTTP 200, with `grpc-status` in its trailers or its headers."""
    status, code = fields.get(b":status", b""), fields.get(b"grpc-status", b"")
    if status != b"200":
        number = int(status) if status.isdigit() and len(status) == 3 else 0
        return rejected(f"HTTP {number}", number)
    if not (code.isdigit() and len(code) <= 2) or (code == b"0" and body[:1] != b"\0"):
        return rejected("not a gRPC response")
    if code != b"0":
        return rejected(f"gRPC status {_CODES.get(code, code.decode())}")
    serving = _STATUSES.get(body[5:7], "UNKNOWN")
    return Outcome(True, serving) if serving == "SERVING" else rejected(serving)
