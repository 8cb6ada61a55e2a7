"""Saves the engine's state to disk, so that a replica can start during an outage.

Format 1 is one JSON object: `version`, `written` (Unix time), `state` (an engine Snapshot), and
`sha256`, the digest of `state` as it stands in the file.
"""

import asyncio
import hashlib
import logging
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from gslbdns.aio.waiting import wait_until_set
from gslbdns.controller.delay import AwaitableDelay
from gslbdns.engine.snapshot import MAX_SAVED_STATE_AGE, PersistedEntry, Snapshot, encode_in_pieces
from gslbdns.fleet.codec import decode_entry, encode
from gslbdns.model.fault import Fault

VERSION = 1
FILE_NAME = "state.json"
MIN_INTERVAL = 0.2
REFRESH_INTERVAL = 600.0
"""Unchanged state is rewritten this often, so that the file does not expire."""
RETRY_INTERVAL = 5.0

log = logging.getLogger(__name__)


class _Versioned(msgspec.Struct):
    version: int


class _File(_Versioned):
    written: float
    sha256: str
    state: msgspec.Raw


class SavedState:
    def __init__(self, directory: Path) -> None:
        self.path = directory / FILE_NAME
        self._changed = asyncio.Event()
        self._delay = AwaitableDelay()
        self._writing = asyncio.Lock()
        self._fault: Fault | None = None

    def faults(self) -> Sequence[Fault]:
        return (self._fault,) if self._fault else ()

    def load(self, cluster: str) -> Snapshot[msgspec.Raw] | None:
        """Returns None if the file is missing or unusable: a bad file never blocks a start."""
        try:
            return _decode(self.path.read_bytes(), cluster)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, RecursionError) as error:
            log.warning("%s: not used, and will be replaced: %s", self.path, error)
            return None

    def note_change(self) -> None:
        self._changed.set()
        self._delay.note_change(time.monotonic())

    async def run(self, snapshot: Callable[[], Snapshot[PersistedEntry]]) -> None:
        await self._changed.wait()
        while True:
            await self._delay.wait()
            self._changed.clear()
            began = time.monotonic()
            await self.save(snapshot())
            # Large state is written less often, so that saving takes a twentieth of the time.
            await asyncio.sleep(max(MIN_INTERVAL, min(20 * (time.monotonic() - began), 30)))
            await wait_until_set(self._changed, RETRY_INTERVAL if self._fault else REFRESH_INTERVAL)

    async def save(self, snapshot: Snapshot[PersistedEntry]) -> None:
        # Shielded, so that a cancelled write keeps the lock until its thread is done.
        await asyncio.shield(self._save(snapshot))

    async def _save(self, snapshot: Snapshot[PersistedEntry]) -> None:
        try:
            async with self._writing:
                await asyncio.to_thread(self._write, snapshot)
        except OSError as error:
            fault = Fault(
                str(self.path),
                f"cannot be written ({error.strerror})",
                "free space or mend stateDirectory; answers go on, and the last copy is kept",
            )
            if fault != self._fault:
                log.error("%s", fault)
            self._fault = fault
        else:
            self._fault = None

    def _write(self, snapshot: Snapshot[PersistedEntry]) -> None:
        digest = hashlib.sha256()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # The name is fixed, so that crashes during a write leave at most one large file behind.
        temporary = self.path.with_suffix(".new")
        try:
            # Only the owner may read the file, because probe headers may be secret.
            temporary.touch(0o600)
            with temporary.open("wb") as file:
                file.write(b'{"version":%d,"written":%f,"state":' % (VERSION, time.time()))
                for piece in encode_in_pieces(snapshot):
                    digest.update(piece)
                    file.write(piece)
                file.write(b',"sha256":"%b"}' % digest.hexdigest().encode())
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(self.path)
        finally:
            temporary.unlink(missing_ok=True)


def _decode(data: bytes, cluster: str) -> Snapshot[msgspec.Raw]:
    version = msgspec.json.decode(data, type=_Versioned).version
    if version != VERSION:
        raise ValueError(f"its format is {version}, and this release reads {VERSION}")
    file = msgspec.json.decode(data, type=_File)
    if hashlib.sha256(memoryview(file.state)).hexdigest() != file.sha256:
        raise ValueError("its contents do not match its digest")
    if time.time() - file.written > MAX_SAVED_STATE_AGE:
        raise ValueError("it is more than a day old")
    snapshot = msgspec.json.decode(file.state, type=Snapshot[msgspec.Raw])
    if snapshot.cluster != cluster:
        raise ValueError(f"it was saved by the cluster {snapshot.cluster!r}")
    usable = (entry for entry in snapshot.ledger if decode_entry(encode(entry)))
    return replace(snapshot, ledger=tuple(usable))
