"""Passes updates (RFC 2136) to the main process, and its responses back. A worker holds no key."""

import struct
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import count
from time import monotonic

from gslbdns.dns import codes
from gslbdns.dns.query import is_for_updates
from gslbdns.dns.ratelimit import network_of
from gslbdns.dns.reply import header_only
from gslbdns.nameserver.channel import UpdatePacket

Send = Callable[[bytes], object]

MAX_BYTES = 4096
MAX_RECORDS = 40
PER_SECOND = 50
"""For UDP and for TCP each, so that forged senders cannot keep an update out of TCP."""
PER_NETWORK = 20
GIVE_UP_SECONDS = 15


class Updates:
    def __init__(self, events: defaultdict[str, int]) -> None:
        self.enabled = False
        self._events = events
        self._ids = count()
        self._new: list[UpdatePacket] = []
        self._waiting: dict[int, tuple[Send, float]] = {}
        self._this_second: Counter[tuple[bool, bytes]] = Counter()

    def wants(self, packet: bytes) -> bool:
        return self.enabled and is_for_updates(packet)

    def accept(self, packet: bytes, sender: bytes, tcp: bool, send: Send) -> None:
        counts, every, network = self._this_second, (tcp, b""), (tcp, network_of(sender))
        if counts[every] >= PER_SECOND or counts[network] >= PER_NETWORK or _is_too_large(packet):
            self._events["updates_limited"] += 1
            send(header_only(packet, codes.REFUSED))
            return
        counts.update((every, network))
        self._new.append(update := UpdatePacket(next(self._ids), packet, sender))
        self._waiting[update.id] = send, monotonic()

    def take(self) -> list[UpdatePacket]:
        taken, self._new = self._new, []
        return taken

    def respond(self, responses: Iterable[tuple[int, bytes]]) -> None:
        for number, response in responses:
            if waiting := self._waiting.pop(number, None):
                waiting[0](response)

    def tick(self) -> None:
        """Start the next second."""
        self._this_second.clear()
        since = monotonic() - GIVE_UP_SECONDS
        self._waiting = {n: each for n, each in self._waiting.items() if each[1] > since}
        self._new = [update for update in self._new if update.id in self._waiting]


def _is_too_large(packet: bytes) -> bool:
    """Compressed names make a short packet with many records slow to parse."""
    questions, *records = struct.unpack_from("!4x4H", packet)
    return len(packet) > MAX_BYTES or questions > 1 or sum(records) > MAX_RECORDS
