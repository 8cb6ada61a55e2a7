"""The protocol of one link, with no I/O. Both ends run the same code.

Each end says hello, and then advertises the reports that it holds with every heartbeat. The other
end subscribes to those for which this link is the best route. It is sent each in full, and then
its changes and heartbeats.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from gslbdns.fleet.codec import decode_entry, encode
from gslbdns.fleet.report import Item, Origin, Report
from gslbdns.fleet.state import Fleet
from gslbdns.model.keys import EntryKey, parse_key
from gslbdns.model.report import (
    MAX_REPORT_BYTES,
    PROTOCOL,
    Changes,
    Head,
    Heartbeat,
    Hello,
    Message,
    ProtocolError,
    SelfLinkError,
    Subscribe,
)

FRAME_BYTES = 128 * 1024
"""A frame ends once it passes this size, so that decoding one takes a few milliseconds."""
MAX_ORIGINS = 4096
SPARE_EVERY = 3
"""A spare link advertises only the sender's own report, at every third heartbeat. That keeps it
open, and lets it take over in time if the main link stalls."""

_MESSAGE: msgspec.json.Decoder[Message] = msgspec.json.Decoder(Message)
_KNOWN_TYPES = ("hello", "beat", "want", "changes")


class _Envelope(msgspec.Struct):
    type: str


class Advertisement(NamedTuple):
    head: Head
    received_at: float


@dataclass(slots=True)
class _Cursor:
    """How much of a report the other end has been sent."""

    revision: int
    number: int = 0


class Link:
    def __init__(self, fleet: Fleet, cluster: str) -> None:
        self.cluster = cluster
        """The other end's tag, as its certificate gives it."""
        self.peer: Origin | None = None
        """The replica at the other end, once it has said hello."""
        self.is_spare = False
        """The peer subscribes only to this replica's own report, and over another link."""
        self.needs_routing = False
        """A report is newly advertised, has arrived in full, or must be requested again."""
        self.advertised: dict[Origin, Advertisement] = {}
        self.subscribed_until: dict[Origin, float] = {}
        self._fleet = fleet
        self._outbox: deque[Message] = deque([Hello(PROTOCOL, *fleet.own.origin)])
        self._cursors: dict[Origin, _Cursor] = {}
        self._sending: Iterator[Changes] | None = None
        self._received: dict[EntryKey, Item | None] = {}
        self._received_bytes = 0
        self._advertised_at = -math.inf
        self._heartbeats = 0
        self._hello_at = math.inf

    def subscribe(self, origin: Origin, until: float) -> None:
        if origin not in self.subscribed_until:
            report = self._fleet.report(origin)
            self._outbox.append(Subscribe(*origin, since=report.head.revision if report else 0))
        self.subscribed_until[origin] = until

    def unsubscribe(self, origin: Origin) -> None:
        self.subscribed_until.pop(origin, None)
        self._outbox.append(Subscribe(*origin))

    # Sending.

    @property
    def has_frame(self) -> bool:
        return bool(self._outbox or self._sending or self._must_advertise() or any(self._behind()))

    @property
    def has_subscriber(self) -> bool:
        return bool(self._cursors)

    @property
    def relays(self) -> bool:
        """Whether the other end subscribes to any report but this replica's own."""
        return len(self._cursors) > (self._fleet.own.origin in self._cursors)

    def next_frame(self) -> bytes | None:
        message = self._next_message()
        return encode(message) if message else None

    def _next_message(self) -> Message | None:
        if self._outbox:
            return self._outbox.popleft()
        now = self._fleet.now
        if self._must_advertise():
            self._advertised_at, self._heartbeats = now, self._fleet.heartbeats
            for report, cursor in self._behind():
                if report.head.revision == cursor.revision:
                    cursor.number = report.head.number
            held = [self._fleet.own] if self.is_spare else self._fleet.reports()
            return Heartbeat(tuple(r.head_to_send(now) for r in held if self._may_advertise(r)))
        if self._sending is None:
            behind = list(self._behind())
            if not behind:
                return None
            changed = [(r, cursor) for r, cursor in behind if r.head.revision > cursor.revision]
            if not changed:
                for report, cursor in behind:
                    cursor.number = report.head.number
                return Heartbeat(tuple(report.head_to_send(now) for report, _ in behind))
            report, cursor = changed[0]
            # The report goes to the back of the queue, so that it cannot starve the others.
            self._cursors[report.origin] = self._cursors.pop(report.origin)
            self._sending = self._transfer(report, cursor)
        changes = next(self._sending)
        if not changes.more:
            self._sending = None
        return changes

    def _must_advertise(self) -> bool:
        """Advertisements go with this replica's heartbeat, to save a frame, unless that is late."""
        fleet, every = self._fleet, SPARE_EVERY if self.is_spare else 1
        late = fleet.now - self._advertised_at >= every * fleet.timing.heartbeat + 0.15
        return bool(self.peer) and (late or fleet.heartbeats - self._heartbeats >= every)

    def _may_advertise(self, report: Report) -> bool:
        """A head that has aged through a freeze would make a sibling that froze too take its author
        for lost. A replica that has started since may have no other way to learn of the author."""
        fleet = self._fleet
        is_withheld = report.predates_freeze and self.peer in fleet.known_at_freeze
        return report.source == "live" and (not is_withheld or report.contact(fleet.now) == "lost")

    def _behind(self) -> Iterator[tuple[Report, _Cursor]]:
        for origin, cursor in self._cursors.items():
            report = self._fleet.report(origin)
            if report and report.source == "live" and report.head.number > cursor.number:
                yield report, cursor

    def _transfer(self, report: Report, cursor: _Cursor) -> Iterator[Changes]:
        """Sends the report's current revision, in as many frames as it needs."""
        since, changes = report.changes_since(cursor.revision)
        head, head_at = report.head_to_send(self._fleet.now), report.head_at
        cursor.revision, cursor.number = head.revision, head.number
        entries: dict[str, msgspec.Raw] = {}
        removed: list[str] = []
        size = 0
        for entry_key, value in changes.items():
            key = str(entry_key)
            if size > FRAME_BYTES:
                yield Changes(head, since, entries, tuple(removed), more=True)
                entries, removed, size = {}, [], 0
            size += len(key)
            if value is None:
                removed.append(key)
            else:
                entries[key] = msgspec.Raw(value if isinstance(value, bytes) else encode(value))
                size += len(entries[key])
        head = replace(head, age=round(self._fleet.now - head_at, 3))
        yield Changes(head, since, entries, tuple(removed))

    # Receiving.

    def receive(self, frame: bytes, now: float) -> bool:
        """Returns whether the engine should step at once. A routine heartbeat can wait."""
        self._fleet.advance_time(now)
        if self._hello_at < self._fleet.resumed_at:
            # A heartbeat that has waited in the socket would make a dead replica look alive.
            raise ProtocolError(f"{self._fleet.tag} was stalled, and needs a new link")
        message = _decode(frame)
        if isinstance(message, Hello):
            self._on_hello(message)
        elif self.peer is None:
            raise ProtocolError(f"{self.cluster} did not begin with a hello")
        elif isinstance(message, Heartbeat):
            return self._on_heads(message.heads)
        elif isinstance(message, Changes):
            return self._on_changes(message, len(frame))
        elif isinstance(message, Subscribe):
            origin = Origin(message.cluster, message.boot)
            self._cursors.pop(origin, None)
            if message.since is not None:
                self._cursors[origin] = _Cursor(message.since)
                self.is_spare = False
            self._check_count(len(self._cursors))
        return False

    def _on_hello(self, hello: Hello) -> None:
        if hello.protocol != PROTOCOL:
            raise ProtocolError(
                f"{self.cluster} speaks fleet protocol {hello.protocol} and this replica "
                f"{PROTOCOL}; run the same or adjacent versions"
            )
        if hello.cluster != self.cluster:
            raise ProtocolError(
                f"the certificate names {self.cluster}, but the replica calls itself "
                f"{hello.cluster!r}; give each cluster its own credentials"
            )
        if Origin(hello.cluster, hello.boot) == self._fleet.own.origin:
            raise SelfLinkError
        self.peer, self._hello_at = Origin(hello.cluster, hello.boot), self._fleet.now

    def _on_heads(self, heads: Sequence[Head]) -> bool:
        fleet, urgent = self._fleet, False
        for head in heads:
            if not (0 <= head.age < math.inf and 0 <= (head.stale_for or 0) < math.inf):
                raise ProtocolError(f"{self.cluster} sent an age that is no duration")
            origin = Origin(head.cluster, head.boot)
            if origin not in self.advertised:
                urgent = self.needs_routing = True
            self.advertised[origin] = Advertisement(head, fleet.now)
            report = fleet.report(origin)
            if report is not None and report is not fleet.own and report.source == "live":
                before, unheard = report.head, report.silence(fleet.now) >= report.timing.silent
                report.apply_heartbeat(head, fleet.now)
                urgent |= before.flags != report.head.flags
                urgent |= unheard and report.contact(fleet.now) == "heard"
        self._check_count(len(self.advertised))
        return urgent

    def _on_changes(self, changes: Changes, size: int) -> bool:
        items, head = self._received, changes.head
        self._received_bytes += size
        if self._received_bytes > MAX_REPORT_BYTES:
            raise ProtocolError(
                f"a report of {head.cluster!r} is over {MAX_REPORT_BYTES >> 20} MiB; "
                "split its hosts between fleets"
            )
        reported = self._fleet.entries_of(head.cluster)
        for text, raw in changes.entries.items():
            entry, written = decode_entry(raw), bytes(raw)
            # `entry.key` shares its strings with the entry, which a parsed key would not.
            key: EntryKey
            if entry is None or str(key := entry.key) != text:
                entry, key = None, parse_key(text)
            # Siblings report mostly equal entries, which can share one object.
            entry = reported[key] if entry is not None and reported.get(key) == entry else entry
            same = entry is not None and encode(entry) == written
            items[key] = Item(entry, None if same else written)
        items.update(dict.fromkeys(map(parse_key, changes.removed)))
        if changes.more:
            return False
        self._received, self._received_bytes = {}, 0
        origin = Origin(head.cluster, head.boot)
        latest = self.advertised.get(origin)
        self._on_heads([head])
        applied = self._fleet.apply_changes(head, changes.since, items)
        self.needs_routing |= not (applied and changes.since)
        if not applied:
            self.subscribed_until.pop(origin, None)
        elif latest and latest.head.number > head.number and self._fleet.wants(latest.head):
            # Heartbeats overtake a long transfer, so keep their head: this one may be seconds old.
            self.advertised[origin] = latest
            if report := self._fleet.report(origin):
                report.apply_heartbeat(latest.head, latest.received_at)
        return True

    def _check_count(self, origins: int) -> None:
        if origins > MAX_ORIGINS:
            raise ProtocolError(f"{self.cluster} names more than {MAX_ORIGINS} replicas")


def _decode(frame: bytes) -> Message | None:
    """Returns None for a kind of message that a newer version has added."""
    try:
        try:
            return _MESSAGE.decode(frame)
        except msgspec.ValidationError:
            if msgspec.json.decode(frame, type=_Envelope).type in _KNOWN_TYPES:
                raise
            return None
    except (ValueError, RecursionError) as error:
        raise ProtocolError(f"unreadable message: {error}") from None
