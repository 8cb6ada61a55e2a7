"""Where a cluster's vote on active sites is stored: a ConfigMap, or a file.

Both replace the record only if it is still the one last read, so replicas that share a store cast
one vote. The methods raise StoreError.
"""

import asyncio
import fcntl
import os
import secrets
from http import HTTPStatus
from pathlib import Path
from typing import Protocol

import msgspec
from msgspec.structs import replace

from gslbdns.controller.kinds import CONFIG_MAP
from gslbdns.documents.files import write_atomically
from gslbdns.feature.first_read import with_timeout
from gslbdns.kube.store import ABSENT, Store, StoreError
from gslbdns.model.exclusive import VoterRecord
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Key, Object
from gslbdns.persistence.format import document

FILE_NAME = "vote.json"

_DAMAGED = "delete it; a majority of the clusters then admits a new one"


class VoteStore(Protocol):
    async def exists(self) -> bool: ...

    async def read(self) -> VoterRecord:
        """Makes the store if there is none."""

    async def write(self, record: VoterRecord) -> VoterRecord:
        """Fails with 409 if the store has changed since `read`. Returns what it now holds."""


class ConfigMapVoteStore:
    """Its id is the ConfigMap's uid, so a copy that is restored from a backup has no vote."""

    def __init__(self, store: Store, key: Key) -> None:
        self._store = store
        self._key = key
        self._version = ABSENT
        self._record = VoterRecord("")

    async def exists(self) -> bool:
        return await with_timeout(self._key, self._store.get(CONFIG_MAP, self._key)) is not None

    async def read(self) -> VoterRecord:
        found = await with_timeout(self._key, self._store.get(CONFIG_MAP, self._key))
        if found is None:
            self._version = ABSENT
            return await self.write(VoterRecord(""))
        return (
            self._record
            if found["metadata"]["resourceVersion"] == self._version
            else self._use(found)
        )

    async def write(self, record: VoterRecord) -> VoterRecord:
        key, data = self._key, document.compress(msgspec.json.encode(record))
        metadata = {"name": key.name, "namespace": key.namespace, "resourceVersion": self._version}
        obj = {"metadata": metadata, **document.to_config_map(data)}
        written = await with_timeout(key, self._store.apply(CONFIG_MAP, obj))
        assert written is not None
        return self._use(written)

    def _use(self, obj: Object) -> VoterRecord:
        try:
            line = next(document.lines(document.from_config_map(obj)), b"")
            record = msgspec.json.decode(line, type=VoterRecord)
        except (document.NewerFormatError, *document.DECODE_ERRORS) as error:
            raise StoreError(
                Fault(str(self._key), f"it cannot be used: {error}", _DAMAGED)
            ) from None
        metadata = obj["metadata"]
        self._version, self._record = (
            metadata["resourceVersion"],
            replace(record, id=metadata["uid"]),
        )
        return self._record


class FileVoteStore:
    def __init__(self, directory: Path) -> None:
        self._path = directory / FILE_NAME
        self._data = b""
        self._record = VoterRecord("")

    async def exists(self) -> bool:
        return await asyncio.to_thread(os.path.exists, self._path)

    async def read(self) -> VoterRecord:
        return await self._exchange(None)

    async def write(self, record: VoterRecord) -> VoterRecord:
        return await self._exchange(msgspec.json.encode(record))

    async def _exchange(self, new: bytes | None) -> VoterRecord:
        place = str(self._path)
        try:
            if (data := await asyncio.to_thread(self._swap, self._data, new)) != self._data:
                self._record, self._data = msgspec.json.decode(data, type=VoterRecord), data
        except OSError as error:
            problem = f"cannot be read or written ({error.strerror})"
            raise StoreError(Fault(place, problem, "free space or mend stateDirectory")) from None
        except (ValueError, RecursionError) as error:
            raise StoreError(Fault(place, f"it cannot be used: {error}", _DAMAGED)) from None
        if new not in (None, data):
            raise StoreError(Fault(place, "another replica has voted", ""), HTTPStatus.CONFLICT)
        return self._record

    def _swap(self, expected: bytes, new: bytes | None) -> bytes:
        """Returns the file's content, which is `new` if it was `expected`."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        folder = os.open(self._path.parent, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            if not self._path.exists():
                new = msgspec.json.encode(VoterRecord(secrets.token_hex(16)))
            elif (found := self._path.read_bytes() or b" ") != expected or new is None:
                return found
            write_atomically(self._path, new)
            os.fsync(folder)
            return new
        finally:
            os.close(folder)
