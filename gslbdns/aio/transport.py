"""Closing connections."""

import asyncio
from contextlib import suppress


def abort(transport: asyncio.WriteTransport) -> None:
    """Close at once: an orderly TLS shutdown holds the socket for as long as the peer likes."""
    with suppress(AttributeError):  # Raised by Python 3.11 if it was closed twice before.
        transport.abort()
