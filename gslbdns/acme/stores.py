"""Where a cluster keeps the tokens: a ConfigMap, or a file. The methods raise StoreError."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import msgspec

from gslbdns.controller.kinds import CONFIG_MAP
from gslbdns.documents.files import write_atomically
from gslbdns.feature.first_read import with_timeout
from gslbdns.fleet.codec import decode_entry
from gslbdns.kube.store import ABSENT, Store, StoreError
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Key
from gslbdns.model.token import Token

FILE_NAME = "tokens.json"


class TokenStore(Protocol):
    async def read(self) -> Sequence[Token]: ...

    async def write(self, tokens: Sequence[Token]) -> None:
        """Replaces what was read."""


class ConfigMapTokenStore:
    """Siblings share it, so a write fails with 409 if one of them has written since the read."""

    def __init__(self, store: Store, key: Key) -> None:
        self._store = store
        self._key = key
        self._version = ABSENT
        self._tokens: Sequence[Token] = ()

    async def read(self) -> Sequence[Token]:
        found = await with_timeout(self._key, self._store.get(CONFIG_MAP, self._key))
        if found is None:
            self._version, self._tokens = ABSENT, ()
        elif (version := found["metadata"]["resourceVersion"]) != self._version:
            self._version, self._tokens = version, _decode(found.get("data", {}).get(FILE_NAME, ""))
        return self._tokens

    async def write(self, tokens: Sequence[Token]) -> None:
        key, text = self._key, msgspec.json.encode(tokens).decode()
        metadata = {"name": key.name, "namespace": key.namespace, "resourceVersion": self._version}
        obj = {"metadata": metadata, "data": {FILE_NAME: text}}
        await with_timeout(key, self._store.apply(CONFIG_MAP, obj))


class FileTokenStore:
    def __init__(self, path: Path) -> None:
        self._path = path

    async def read(self) -> Sequence[Token]:
        try:
            return _decode(await asyncio.to_thread(self._path.read_bytes))
        except FileNotFoundError:
            return ()
        except OSError as error:
            raise self._error(error) from None

    async def write(self, tokens: Sequence[Token]) -> None:
        try:
            await asyncio.to_thread(self._replace, msgspec.json.encode(tokens))
        except OSError as error:
            raise self._error(error) from None

    def _replace(self, data: bytes) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self._path, data)

    def _error(self, error: OSError) -> StoreError:
        problem = f"cannot be read or written ({error.strerror})"
        return StoreError(Fault(str(self._path), problem, "free space, or set stateDirectory"))


def _decode(data: str | bytes) -> Sequence[Token]:
    """What cannot be read is left out, and is replaced at the next write."""
    with suppress(msgspec.MsgspecError, RecursionError):
        entries = map(decode_entry, msgspec.json.decode(data, type=list[msgspec.Raw]))
        return [entry for entry in entries if isinstance(entry, Token)]
    return ()
