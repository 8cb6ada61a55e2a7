"""`python -m tests.shipping.newer` is gslbdns as a later release might be.

Each object that it sends has a field more. It also sends a new kind of message and of entry.
"""

import itertools
import json

from gslbdns.cli.main import main
from gslbdns.runtime.sessions import EngineSession


def extended(value):
    """Add a field to every object in `value`."""
    if isinstance(value, list):
        return [extended(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {key: extended(each) for key, each in value.items()} | {"later": {"field": [1]}}


def _speak_newer():
    next_frame, turns = EngineSession.next_frame, itertools.count()

    async def newer_frame(session):
        if session.link.peer and session.link.subscribed_until and next(turns) % 2:
            return b'{"type": "later", "news": 1}'
        message = json.loads(await next_frame(session))
        entries = message.pop("entries", None)
        message = extended(message)
        if entries is not None:
            message["entries"] = {key: extended(entry) for key, entry in entries.items()}
            message["entries"]["later/"] = {"type": "later"}
        return json.dumps(message).encode()

    EngineSession.next_frame = newer_frame


if __name__ == "__main__":
    _speak_newer()
    main()
