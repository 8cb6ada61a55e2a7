"""The TLS settings of probes."""

import asyncio
import ssl

MAX_CONTEXTS = 1024


class Contexts:
    """TLS settings, built once and off the loop: the system's roots are slow to load."""

    def __init__(self) -> None:
        self._built: dict[str | None, asyncio.Future[ssl.SSLContext | None]] = {}

    async def get(self, bundle: str | None) -> ssl.SSLContext | None:
        """With no bundle, any certificate is taken. Gives None if the bundle is invalid."""
        future = self._built.pop(bundle, None)
        if future is None:
            future = asyncio.get_running_loop().run_in_executor(None, _build_context, bundle)
        self._built[bundle] = future
        if len(self._built) > MAX_CONTEXTS:
            del self._built[next(iter(self._built))]
        return await asyncio.shield(future)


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
