"""Keeps every cluster's hosts, static records and glue in a ConfigMap."""

import math
import time
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import chain

from gslbdns.engine.snapshot import Kept
from gslbdns.persistence.configmap import Keeper
from gslbdns.persistence.format.document import DAMAGE
from gslbdns.persistence.format.hosts import check_hosts, pack_hosts, unpack_hosts

MIN_PAUSE, MAX_PAUSE = 2.0, 60.0
CPU_SHARE = 0.02
"""Of a core, at most, goes to finding out whether the hosts differ from those stored."""
ROTATION_SECONDS = 600.0
"""Some load balancers' names give other addresses at every lookup. That alone is written no more
often than this."""


class HostsKeeper(Keeper):
    _data = b""
    """The stored document, which stays compressed until a cluster's entries are needed."""
    _stored: Collection[str] = ()
    """The clusters that it has."""
    _outline: int | None = None
    _rotated_at = -math.inf
    _rotation_waits = False

    def tick(self) -> None:
        if self._rotation_waits and time.monotonic() - self._rotated_at >= ROTATION_SECONDS:
            self._rotation_waits = False
            self.note_change()

    async def _recall(self, data: bytes | None) -> bytes | None:
        self._data, self._stored, self._outline = b"", (), None
        if data is None:
            return None
        header, digest = await self._compute(check_hosts(data, self._context.config.cluster))
        self._data, self._stored = data, tuple(header.clusters)
        tags = [tag for tag in self._tags() if tag in self._stored]
        self._context.engine.recall_hosts({t: partial(self._entries, data, t) for t in tags})
        return digest

    async def _save(self) -> None:
        clusters = self._clusters()
        document = await self._compute(pack_hosts(self._context.config.cluster, clusters))
        left_out = str(document.omission) if document.omission else ""
        self._note_size(left_out, "split the hosts among resolvers, or shorten their settings")
        if document.digest != self._digest:
            rotation = bool(self._digest) and document.outline == self._outline
            if rotation and time.monotonic() - self._rotated_at < ROTATION_SECONDS:
                self._rotation_waits = True
                return
            await self._write(document.data, document.digest)
            self._data, self._stored = document.data, tuple(clusters)
            if rotation:
                self._rotated_at = time.monotonic()
        self._outline, self._rotation_waits = document.outline, False

    def _pause(self, cpu_seconds: float) -> float:
        return min(max(MIN_PAUSE, cpu_seconds / CPU_SHARE), MAX_PAUSE)

    def _clusters(self) -> dict[str, Iterable[Kept]]:
        """Only a whole, live report of a cluster shows that a stored name is gone."""
        view = self._context.engine.view
        current = view.snapshot().clusters
        clusters: dict[str, Iterable[Kept]] = {}
        for tag in self._tags():
            parts: list[Iterable[Kept]] = []
            if tag in self._stored and not view.cluster(tag).known:
                parts.append(self._entries(self._data, tag))
            if tag in current:
                parts.append(current[tag].entries)
            if parts:
                clusters[tag] = chain(*parts)
        return clusters

    def _tags(self) -> list[str]:
        """A k8gb peer has no hosts of its own, and its old addresses are never used."""
        config = self._context.config
        return [tag for tag in config.clusters if not (config.k8gb and tag in config.k8gb.peers)]

    def _entries(self, data: bytes, tag: str) -> Iterator[Kept]:
        try:
            yield from unpack_hosts(data, tag)
        except DAMAGE as error:
            if data is self._data:
                self._note_damage(error)
