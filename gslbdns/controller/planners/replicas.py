"""The ResolverInfo objects: what each replica writes, and which of them have died."""

import re

from gslbdns.config.controller import ControllerConfig
from gslbdns.controller.kinds import RESOLVER_INFO
from gslbdns.controller.plan import Removal
from gslbdns.controller.planners.resolvers import Member
from gslbdns.controller.writing.comparison import decode, digest, encode, section
from gslbdns.model.info import Info
from gslbdns.model.objects import Key, Object
from gslbdns.model.value import Value

MISSED_HEARTBEATS = 3


def info_name(info: Info) -> str:
    """The boot id tells apart two replicas on one machine."""
    replica = re.sub(r"[^a-z0-9]+", "-", info.replica.lower())[:50].strip("-") or "replica"
    return f"{replica}-{digest(info.boot)[:6]}"


def info_body(info: Info, config: ControllerConfig, leader: bool) -> Object:
    return {
        "resolver": config.resolver,
        "leader": leader,
        "heartbeatSeconds": config.heartbeat_seconds,
        "info": decode(encode(info)),
    }


def gist(body: Object) -> str:
    """Changes only when the document is worth writing ahead of its heartbeat."""
    peers = [
        {
            **peer,
            "replicas": [(r["boot"], r["synced"], r["stale"]) for r in peer.get("replicas", ())],
        }
        for peer in body["info"]["peers"]
    ]
    return digest({**body, "info": {**body["info"], "peers": peers}})


class _Entry(Value, frozen=True):
    member: Member
    uid: str
    version: str
    patience: float
    since: float


class ReplicaStates:
    """A replica is dead once this one has watched its object stand still for three heartbeats."""

    def __init__(self) -> None:
        self._entries: dict[Key, _Entry] = {}
        self._watching_since = 0.0

    def observe(self, key: Key, obj: Object | None, now: float) -> None:
        before = self._entries.pop(key, None)
        if obj is None:
            return
        metadata, member = section(obj, "metadata"), _member(obj)
        version = metadata.get("resourceVersion", "")
        since = before.since if before and before.version == version else now
        interval = obj.get("heartbeatSeconds", ControllerConfig().heartbeat_seconds)
        patience = MISSED_HEARTBEATS * interval
        self._entries[key] = _Entry(member, metadata.get("uid", ""), version, patience, since)

    def blind(self, now: float) -> None:
        """The API is out of reach, so nobody's silence until now means anything."""
        self._watching_since = now

    def members(self, now: float) -> list[Member]:
        return [entry.member for entry in self._entries.values() if not self._dead(entry, now)]

    def removals(self, now: float) -> list[Removal]:
        dead = ((key, entry) for key, entry in self._entries.items() if self._dead(entry, now))
        return [Removal(RESOLVER_INFO, key, entry.uid) for key, entry in dead]

    def _dead(self, entry: _Entry, now: float) -> bool:
        return now - max(entry.since, self._watching_since) > entry.patience


def _member(obj: Object) -> Member:
    info = section(obj, "info")
    peers = info.get("peers", ())
    return Member(
        obj.get("resolver", ""),
        info.get("ready", False),
        tuple(info.get("zones", ())),
        tuple(info.get("addresses", ())),
        tuple((p.get("cluster", ""), p.get("contact") in ("heard", "silent")) for p in peers),
    )
