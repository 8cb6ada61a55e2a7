"""Turns a file's bytes into text."""

import json

from gslbdns.model.fault import Fault, FaultError


def decode(data: bytes, place: str) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, and drop the byte-order mark. Raises FaultError."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        problem = f"the byte 0x{error.object[error.start]:02x} is not {error.encoding.upper()} text"
        raise FaultError(Fault(f"{place}:{line}", problem, "save the file as UTF-8")) from None
