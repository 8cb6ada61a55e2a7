"""Keeps a zone's waits between runs of `dnssec status`, beside its key file."""

from pathlib import Path

import msgspec

from gslbdns.dnssec.steps import Waits
from gslbdns.documents.files import write_atomically
from gslbdns.model.fault import Fault, FaultError


def read_waits(folder: Path, zone: str) -> Waits:
    """With no file, or a damaged one, every wait begins again, which is safe."""
    try:
        return msgspec.json.decode(_path(folder, zone).read_bytes(), type=Waits)
    except (OSError, ValueError, RecursionError):
        return Waits()


def write_waits(folder: Path, zone: str, waits: Waits) -> None:
    try:
        write_atomically(_path(folder, zone), msgspec.json.encode(waits) + b"\n", 0o644)
    except OSError as error:
        problem = f"it cannot be written ({error.strerror}), so no wait would ever end"
        remedy = "run this on a copy of the keys' folder"
        raise FaultError(Fault(str(_path(folder, zone)), problem, remedy)) from None


def _path(folder: Path, zone: str) -> Path:
    return folder / f"{zone}.waits"
