"""What the event loop reports by itself: a connection given up is no bug, and a bug is logged."""

import asyncio
import socket
import ssl
from contextlib import suppress

import uvloop

from gslbdns.runtime.supervisor import log_loop_error
from tests.fleet.certificates import issue, member, mount
from tests.fleet.members import client_context


async def give_up_a_handshake(context, iterations):
    """The server replies within each iteration of the loop, as it seems to on a busy machine."""
    loop, (here, there) = asyncio.get_running_loop(), socket.socketpair()
    there.setblocking(False)
    with context.wrap_socket(there, server_side=True, do_handshake_on_connect=False) as server:
        dialling = asyncio.create_task(
            loop.create_connection(
                asyncio.Protocol, sock=here, ssl=client_context(), server_hostname="us"
            )
        )
        for _ in range(iterations):
            await asyncio.sleep(0)
            with suppress(ssl.SSLWantReadError):
                server.do_handshake()
        dialling.cancel()
        with suppress(asyncio.CancelledError):
            (await dialling)[0].abort()


def test_a_handshake_that_is_given_up_as_it_ends_is_not_logged_as_a_bug(tmp_path, caplog):
    root, context = issue("root", ca=True), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    folder = mount(tmp_path, member("us", root), [root])
    context.load_cert_chain(folder / "tls.crt", folder / "tls.key")

    async def main():
        asyncio.get_running_loop().set_exception_handler(log_loop_error)
        for iterations in range(1, 8):
            await give_up_a_handshake(context, iterations)
        asyncio.get_running_loop().call_soon(lambda: 1 / 0)
        await asyncio.sleep(0)

    uvloop.run(main())
    assert [record.exc_info[0] for record in caplog.records] == [ZeroDivisionError]
