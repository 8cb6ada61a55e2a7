"""Aborts a connection."""

import asyncio
from contextlib import suppress


def abort(transport: asyncio.WriteTransport) -> None:
    """Close at once, because the peer can stall an orderly TLS shutdown indefinitely."""
    with suppress(AttributeError):  # Python 3.11 raises this if it was already closed twice.
        transport.abort()
