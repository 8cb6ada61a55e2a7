"""Where a query log is written. Both methods may block, and `write` raises OSError."""

import os
import select
import socket
import stat
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from gslbdns.config.section import Endpoint
from gslbdns.querylog import dnstap

_STDOUT, _STDERR = 1, 2
_HANDSHAKE_SECONDS = 5.0
_MAX_CONTROL_FRAME = 512


class Destination(Protocol):
    def write(self, entries: list[bytes]) -> None:
        """Opens the destination if it is closed."""

    def close(self) -> None: ...


class LinesFile:
    """Other workers append to it too, so each write is whole lines, and is atomic in a pipe."""

    def __init__(self, path: str | None) -> None:
        """With no path, it is standard output."""
        self._path = Path(path) if path else None
        self._descriptor = None if path else _STDOUT
        self._is_mid_line = False

    def write(self, entries: list[bytes]) -> None:
        descriptor, chunk = self._current(), b""
        status = os.fstat(descriptor)
        is_stream = stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode)
        if is_stream and os.path.samestat(status, os.fstat(_STDERR)):
            # Once it was full, the main process would stop at its next log line.
            raise OSError(0, "it is the same pipe as standard error")
        for line in entries:
            if len(chunk) + len(line) > select.PIPE_BUF:
                self._write_whole(descriptor, chunk)
                chunk = b""
            chunk += line
        self._write_whole(descriptor, chunk)

    def close(self) -> None:
        if self._path and self._descriptor is not None:
            with suppress(OSError):  # NFS reports a failed write here, and still closes the file.
                os.close(self._descriptor)
            self._descriptor = None

    def _write_whole(self, descriptor: int, lines: bytes) -> None:
        """A line that a full disk has cut short is ended, so that the next one is whole."""
        data = b"\n" * self._is_mid_line + lines
        while data:
            written = os.write(descriptor, data)
            self._is_mid_line, data = not data[:written].endswith(b"\n"), data[written:]

    def _current(self) -> int:
        """A file that has been rotated or deleted is made anew."""
        if self._path and self._descriptor is not None:
            with suppress(FileNotFoundError):
                if os.path.samestat(self._path.stat(), os.fstat(self._descriptor)):
                    return self._descriptor
            self.close()
        if self._descriptor is None:
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
            self._descriptor = os.open(str(self._path), flags, 0o640)
        return self._descriptor


class DnstapSocket:
    def __init__(self, address: str | Endpoint) -> None:
        """A Unix socket's path, or a TCP endpoint."""
        self._address = address
        self._socket: socket.socket | None = None

    def write(self, entries: list[bytes]) -> None:
        (self._socket or self._connect()).sendall(b"".join(entries))

    def close(self) -> None:
        if self._socket is not None:
            with suppress(OSError), self._socket:
                self._socket.send(dnstap.control_frame(dnstap.STOP), socket.MSG_DONTWAIT)
            self._socket = None

    def _connect(self) -> socket.socket:
        if isinstance(self._address, str):
            self._socket = sock = socket.socket(socket.AF_UNIX)
            sock.settimeout(_HANDSHAKE_SECONDS)
            sock.connect(self._address)
        else:
            self._socket = sock = socket.create_connection(self._address, _HANDSHAKE_SECONDS)
        sock.sendall(dnstap.control_frame(dnstap.READY))
        with sock.makefile("rb") as reader:
            size = int.from_bytes(reader.read(8))
            if size > _MAX_CONTROL_FRAME or reader.read(size)[:4] != dnstap.ACCEPT.to_bytes(4):
                raise OSError(0, "it does not accept dnstap")
        sock.sendall(dnstap.control_frame(dnstap.START))
        sock.settimeout(None)
        return sock
