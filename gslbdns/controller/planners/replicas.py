"""The ResolverInfo object that each replica writes, and the detection of dead replicas."""

import re

from gslbdns.config.controller import ControllerConfig
from gslbdns.controller.kinds import RESOLVER_INFO
from gslbdns.controller.plan import Removal
from gslbdns.controller.writing.comparison import decode, digest, encode
from gslbdns.kube.objects.metadata import Metadata
from gslbdns.kube.objects.parsing import ParsedChange
from gslbdns.model.info import Info
from gslbdns.model.objects import Key, Object
from gslbdns.model.value import Value

MISSED_HEARTBEATS = 3


def info_name(info: Info) -> str:
    """The name includes the boot id, to tell apart two replicas on one machine."""
    replica = re.sub(r"[^a-z0-9]+", "-", info.replica.lower())[:50].strip("-") or "replica"
    return f"{replica}-{digest(info.boot)[:6]}"


def info_body(info: Info, config: ControllerConfig, leader: bool) -> Object:
    return {
        "resolver": config.resolver,
        "leader": leader,
        "heartbeatSeconds": config.heartbeat_seconds,
        "info": decode(encode(info)),
    }


def info_digest(body: Object) -> str:
    """Ignores each peer replica's silence and route, which change too often to write."""
    peers = [
        {
            **peer,
            "replicas": [(r["boot"], r["synced"], r["stale"]) for r in peer.get("replicas", ())],
        }
        for peer in body["info"]["peers"]
    ]
    return digest({**body, "info": {**body["info"], "peers": peers}})


class _PeerContact(Value, frozen=True):
    cluster: str = ""
    contact: str = ""

    @property
    def heard(self) -> bool:
        return self.contact in ("heard", "silent")


class _InfoFields(Value, frozen=True):
    """Only the fields that are read here, since another release may write a different `Info`."""

    ready: bool = False
    zones: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()
    peers: tuple[_PeerContact, ...] = ()


class ResolverInfo(Value, frozen=True):
    metadata: Metadata
    resolver: str = ""
    heartbeat_seconds: int = ControllerConfig().heartbeat_seconds
    info: _InfoFields = _InfoFields()


class ReplicaStates:
    """A replica is dead once its ResolverInfo has been seen unchanged for three heartbeats."""

    def __init__(self) -> None:
        self._infos: dict[Key, tuple[ResolverInfo, float]] = {}
        """Each object, with the time at which its current version was first seen."""
        self._watching_since = 0.0

    def accept(self, change: ParsedChange, now: float) -> None:
        before, since = self._infos.pop(change.key, (None, now))
        if isinstance(info := change.value, ResolverInfo):
            self._infos[change.key] = info, since if info == before else now

    def restart_timeouts(self, now: float) -> None:
        """Restart every timeout, because no heartbeat can be seen while the API is unreachable."""
        self._watching_since = now

    def alive(self, now: float) -> list[ResolverInfo]:
        return [info for key, (info, _) in self._infos.items() if not self._is_dead(key, now)]

    def removals(self, now: float) -> list[Removal]:
        dead = (key for key in self._infos if self._is_dead(key, now))
        return [Removal(RESOLVER_INFO, key, self._infos[key][0].metadata.uid) for key in dead]

    def _is_dead(self, key: Key, now: float) -> bool:
        info, since = self._infos[key]
        return now - max(since, self._watching_since) > MISSED_HEARTBEATS * info.heartbeat_seconds
