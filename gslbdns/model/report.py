"""A replica's report, and the messages that carry reports over a link."""

from typing import Literal

import msgspec

from gslbdns.model.delegation import DelegationEntry
from gslbdns.model.dnssec import Signing
from gslbdns.model.entries import (
    Capabilities,
    Claim,
    Drain,
    Glue,
    Hold,
    Incumbent,
    Lift,
    Liveness,
    RoundTrips,
    StaticRecords,
    Votes,
)
from gslbdns.model.exclusive import Grants, Promotion, Proposal, Voting
from gslbdns.model.export import Export
from gslbdns.model.token import Token
from gslbdns.model.value import Value

PROTOCOL = 1
"""Increased only for a change that older replicas cannot ignore. They ignore unknown fields,
entries and messages."""
MAX_FRAME_BYTES = 8 * 2**20
MAX_REPORT_BYTES = 256 * 2**20

_ObjectEntry = Claim | StaticRecords | Glue | Drain | Lift | Export | Promotion
_ReplicaEntry = Capabilities | RoundTrips | Signing | Voting | Proposal | Grants
Entry = _ObjectEntry | _ReplicaEntry | Votes | Liveness | Hold | Incumbent | Token | DelegationEntry

Contact = Literal["unknown", "heard", "silent", "lost"]
"""`unknown`: no report has arrived. `heard`: heartbeats are arriving. `silent`: they are overdue.
`lost`: none has arrived for `fleet.lostAfterSeconds`."""


class ProtocolError(Exception):
    """The other end broke the protocol, and the link must close."""


class SelfLinkError(ProtocolError):
    """A replica has dialled itself, which is expected when it looks for its siblings."""


class Head(Value, frozen=True):
    """A report's version and status. Every time in it but `clock` is a duration."""

    cluster: str
    boot: str
    number: int
    """Advances with every heartbeat and every change."""
    revision: int
    """`number` at the last change of the entries."""
    synced: bool = False
    partial: bool = False
    stale_for: float | None = None
    """Seconds since the replica could last watch its source."""
    leaving: bool = False
    answers: bytes = b""
    """A digest of the replica's answers. Empty until it is ready."""
    age: float = 0.0
    """Seconds since the sender saw `number` advance."""
    hops: int = 0
    lost_after: float = 4.0
    """The replica's `fleet.lostAfterSeconds`, which sets its heartbeat interval."""
    uptime: float | None = None
    """Seconds for which the replica has run. Version 0.1 omits this and the later fields."""
    installation: str = ""
    """The identity, if any, that distinguishes the cluster from a clone with the same tag."""
    clock: float | None = None
    """The replica's Unix time. It decides when a drain expires, and never orders reports."""
    preceded: float = 0.0
    """Until the replica has synced: for how long before its start other replicas had kept its
    cluster from being lost."""

    @property
    def is_legacy(self) -> bool:
        """The head comes from version 0.1, or was relayed by it."""
        return self.uptime is None

    @property
    def flags(self) -> tuple[object, ...]:
        """A change to any of these is sent at once, not at the next heartbeat."""
        return self.synced, self.partial, self.leaving, self.stale_for is None, self.lost_after


class Hello(Value, frozen=True, tag="hello"):
    protocol: int
    cluster: str
    boot: str


class Heartbeat(Value, frozen=True, tag="beat"):
    """A heartbeat, with the head of each report that the sender can relay."""

    heads: tuple[Head, ...]


class Subscribe(Value, frozen=True, tag="want"):
    """Subscribes to one report, from the revision that the sender holds. None unsubscribes."""

    cluster: str
    boot: str
    since: int | None = None


class Changes(msgspec.Struct, frozen=True, omit_defaults=True, tag="changes"):
    """Entries changed after revision `since`; with 0, the whole report.

    Entries stay encoded, so that a relay passes on fields and kinds that it does not know.
    """

    head: Head
    since: int
    entries: dict[str, msgspec.Raw]
    removed: tuple[str, ...] = ()
    more: bool = False
    """Further frames follow, and all take effect together."""


Message = Hello | Heartbeat | Subscribe | Changes
