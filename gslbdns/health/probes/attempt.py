"""One try of one probe, on a connection of its own."""

import asyncio
import errno
import os
import ssl
from contextlib import suppress
from ipaddress import ip_address

from gslbdns.health.probes.http import MAX_HEAD_BYTES, HttpError, encode_request, judge_response
from gslbdns.model.policy import Check
from gslbdns.model.probe import Outcome, Probe

MAX_CONTEXTS = 1024
_LOCAL = {
    errno.EMFILE,
    errno.ENFILE,
    errno.ENOBUFS,
    errno.ENOMEM,
    errno.EAGAIN,
    errno.EADDRINUSE,
    errno.EADDRNOTAVAIL,
}
# Many clusters' pods have IPv4 alone, and must not vote every IPv6 address down.
_NO_IPV6 = {errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL, errno.ENETUNREACH}


class LocalError(Exception):
    """This machine could not make the try, which says nothing of the site."""


class Contexts:
    """TLS settings, built once and off the loop: the system's roots are slow to load."""

    def __init__(self) -> None:
        self._built: dict[str | None, asyncio.Future[ssl.SSLContext | None]] = {}

    async def get(self, check: Check) -> ssl.SSLContext | None:
        """None if the CA bundle is invalid."""
        bundle = check.ca_bundle if check.verify else None
        future = self._built.pop(bundle, None)
        if future is None:
            future = asyncio.get_running_loop().run_in_executor(None, _build_context, bundle)
        self._built[bundle] = future
        if len(self._built) > MAX_CONTEXTS:
            del self._built[next(iter(self._built))]
        return await asyncio.shield(future)


async def attempt(probe: Probe, contexts: Contexts) -> Outcome:
    """Raises LocalError. It sets no time limit: the caller cancels it."""
    try:
        return await _exchange(probe, contexts)
    except HttpError as error:
        return Outcome(False, str(error))
    except ssl.SSLCertVerificationError as error:
        return Outcome(False, f"certificate not accepted: {error.verify_message}")
    except ssl.SSLError:
        return Outcome(False, "TLS failed")
    except OSError as error:
        detail = os.strerror(error.errno).lower() if error.errno else "connection closed"
        if ":" in probe.address and error.errno in _NO_IPV6:
            return Outcome(False, "an IPv6 address, to which there is no route", abstains=True)
        if error.errno in _LOCAL:
            raise LocalError(detail) from error
        return Outcome(False, detail)
    except (ValueError, OverflowError):
        return Outcome(False, "invalid address, port or host")


async def _exchange(probe: Probe, contexts: Contexts) -> Outcome:
    check, context = probe.check, None
    address = str(ip_address(probe.address))  # A name would be looked up, past the guard.
    request = None if check.protocol == "TCP" else encode_request(probe.host, check)
    if check.protocol == "HTTPS" and (context := await contexts.get(check)) is None:
        return Outcome(False, "invalid CA bundle")
    reader, writer = await asyncio.open_connection(
        address,
        check.port,
        ssl=context,
        server_hostname=probe.host if context else None,
        limit=MAX_HEAD_BYTES,
    )
    try:
        if request is None:
            return Outcome(True, "connected")
        if not writer.is_closing():
            writer.write(request)
        return await judge_response(reader, check)
    finally:
        # An orderly TLS shutdown would hold the socket for as long as the server liked.
        with suppress(AttributeError):  # Raised by Python 3.11 if it was closed twice before.
            writer.transport.abort()


def _build_context(bundle: str | None) -> ssl.SSLContext | None:
    # Not create_default_context, whose strictness differs between versions of Python.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["http/1.1"])
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if bundle is None:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif not bundle:
        context.load_default_certs()
    else:
        try:
            # Comments in a bundle need not be ASCII, but this argument must be.
            context.load_verify_locations(cadata=bundle.encode("ascii", "ignore").decode())
        except (ssl.SSLError, ValueError):
            return None
    return context
