"""Persists every cluster's hosts, static records and glue in a ConfigMap."""

import math
import time
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import chain

from gslbdns.engine.snapshot import PersistedEntry
from gslbdns.persistence.configmap import PersistedConfigMap
from gslbdns.persistence.format.document import DECODE_ERRORS
from gslbdns.persistence.format.hosts import check_hosts, pack_hosts, unpack_hosts

ROTATION_SECONDS = 600.0
"""Some load balancers' hostnames resolve to different addresses at every lookup. A change in such
addresses alone is written at most this often."""


class HostsConfigMap(PersistedConfigMap):
    pause_range, cpu_share = (2.0, 60.0), 0.02
    is_urgent = False
    _data = b""
    """The stored document, which stays compressed until a cluster's entries are needed."""
    _stored_tags: Collection[str] = ()
    _stable_hash: int | None = None
    _rotated_at = -math.inf
    _rotation_waits = False

    def tick(self) -> None:
        if self._rotation_waits and time.monotonic() - self._rotated_at >= ROTATION_SECONDS:
            self._rotation_waits = False
            self.note_change()

    async def _restore(self, data: bytes | None) -> bytes | None:
        self._data, self._stored_tags, self._stable_hash = b"", (), None
        if data is None:
            return None
        header, digest = await self._compute(check_hosts(data, self._context.config.cluster))
        self._data, self._stored_tags = data, tuple(header.clusters)
        tags = [tag for tag in self._tags() if tag in self._stored_tags]
        self._context.engine.restore_hosts({t: partial(self._entries, data, t) for t in tags})
        return digest

    async def _save(self) -> None:
        clusters = self._clusters()
        document = await self._compute(pack_hosts(self._context.config.cluster, clusters))
        left_out = str(document.omission) if document.omission else ""
        self._note_size(left_out, "split the hosts among resolvers, or shorten their settings")
        if document.digest != self._digest:
            rotation = bool(self._digest) and document.stable_hash == self._stable_hash
            if rotation and time.monotonic() - self._rotated_at < ROTATION_SECONDS:
                self._rotation_waits = True
                return
            await self._write(document.data, document.digest)
            self._data, self._stored_tags = document.data, tuple(clusters)
            if rotation:
                self._rotated_at = time.monotonic()
        self._stable_hash, self._rotation_waits = document.stable_hash, False

    def _clusters(self) -> dict[str, Iterable[PersistedEntry]]:
        """A cluster's stored entries are kept until a complete live report of it replaces them."""
        view = self._context.engine.view
        current = view.snapshot().clusters
        clusters: dict[str, Iterable[PersistedEntry]] = {}
        for tag in self._tags():
            parts: list[Iterable[PersistedEntry]] = []
            if tag in self._stored_tags and not view.cluster(tag).is_complete:
                parts.append(self._entries(self._data, tag))
            if tag in current:
                parts.append(current[tag].entries)
            if parts:
                clusters[tag] = chain(*parts)
        return clusters

    def _tags(self) -> list[str]:
        """k8gb peers are not stored: they have no hosts, and their old addresses are never used."""
        config = self._context.config
        return [tag for tag in config.clusters if not (config.k8gb and tag in config.k8gb.peers)]

    def _entries(self, data: bytes, tag: str) -> Iterator[PersistedEntry]:
        try:
            yield from unpack_hosts(data, tag)
        except DECODE_ERRORS as error:
            if data is self._data:
                self._note_damage(error)
