"""The one file that holds all of a zone's keys, so that they change together.

No fault quotes the file, because any part of it may be a private key.
"""

from pathlib import Path

import msgspec
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from gslbdns.aio.file_watcher import open_to_read
from gslbdns.dns.dnskey import DNSKEY_HEAD, ds_text, key_tag
from gslbdns.documents.encoding import decode
from gslbdns.documents.files import write_atomically
from gslbdns.model.dnssec import MAX_KEYS, KeyPair
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.value import Value

SUFFIX = ".keys"
VERSION = 1
MAX_BYTES = 65_536


class ZoneKeys(Value, frozen=True):
    zone: str
    pairs: tuple[KeyPair, ...]
    """The oldest is first."""
    going_insecure: bool = False
    serves_ds: bool = False
    """The zone lies within another served zone, and it has become safe for that to give its DS."""

    @property
    def dnskeys(self) -> tuple[bytes, ...]:
        return tuple(pair.dnskey for pair in self.pairs)


class _StoredKey(Value, frozen=True):
    ds: str
    """Shows that the private key is whole, and is this zone's."""
    private_key: str


class _Versioned(Value, frozen=True):
    version: int


class _File(_Versioned, frozen=True, forbid_unknown_fields=True):
    zone: str
    keys: tuple[_StoredKey, ...]
    going_insecure: bool = False
    serves_ds: bool = False


def key_path(folder: str | Path, zone: str) -> Path:
    return Path(folder, zone + SUFFIX)


def with_new_key(keys: ZoneKeys) -> ZoneKeys:
    """Its tag is unlike the other's, so that a tag names one key."""
    while True:
        pair = _pair(ec.generate_private_key(ec.SECP256R1()))
        if key_tag(pair.dnskey) not in map(key_tag, keys.dnskeys):
            return msgspec.structs.replace(keys, pairs=(*keys.pairs, pair))


def write_keys(folder: Path, keys: ZoneKeys, *, replace: bool = True) -> None:
    stored = tuple(_StoredKey(ds_text(keys.zone, p.dnskey), p.private.decode()) for p in keys.pairs)
    data = msgspec.json.encode(
        _File(VERSION, keys.zone, stored, keys.going_insecure, keys.serves_ds)
    )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = key_path(folder, keys.zone).resolve()
    write_atomically(path, msgspec.json.format(data) + b"\n", replace=replace)


def read_keys(folder: str | Path, zone: str) -> ZoneKeys:
    """Raises FaultError."""
    place = str(key_path(folder, zone))
    try:
        with open_to_read(place) as file:
            data = file.read(MAX_BYTES + 1) or b""
    except OSError as error:
        remedy = "give every cluster the one file that `gslbdns dnssec init` wrote"
        raise FaultError(Fault(place, f"it cannot be read ({error.strerror})", remedy)) from None
    try:
        return _parse(data, zone)
    except _BrokenFileError as error:
        remedy = "put back a good copy, since new keys would not match the parent's DS"
        raise FaultError(Fault(place, str(error), remedy)) from None


class _BrokenFileError(Exception):
    pass


def _parse(data: bytes, zone: str) -> ZoneKeys:
    if len(data) > MAX_BYTES:
        raise _BrokenFileError(f"it is larger than {MAX_BYTES // 1024} KiB")
    try:
        text = decode(data, "")
        if (version := msgspec.json.decode(text, type=_Versioned).version) != VERSION:
            raise _BrokenFileError(f"its format is {version}, and this release reads {VERSION}")
        file = msgspec.json.decode(text, type=_File)
    except (FaultError, ValueError, RecursionError):
        raise _BrokenFileError("it is not a whole key file") from None
    if file.zone != zone:
        raise _BrokenFileError("it holds another zone's keys")
    pairs = tuple(_load(each, zone) for each in file.keys)
    keys = ZoneKeys(zone, pairs, file.going_insecure, file.serves_ds)
    if not 0 < len({*map(key_tag, keys.dnskeys)}) == len(keys.pairs) <= MAX_KEYS:
        raise _BrokenFileError("it must hold one key, or two with different tags")
    return keys


def _load(stored: _StoredKey, zone: str) -> KeyPair:
    try:
        key = serialization.load_pem_private_key(stored.private_key.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not (isinstance(key, ec.EllipticCurvePrivateKey) and isinstance(key.curve, ec.SECP256R1)):
        raise _BrokenFileError("a privateKey is not an unencrypted P-256 key")
    if ds_text(zone, (pair := _pair(key)).dnskey) != stored.ds:
        raise _BrokenFileError("a privateKey is not the key of the ds beside it")
    return pair


def _pair(key: ec.EllipticCurvePrivateKey) -> KeyPair:
    """A DNSKEY holds the point's two coordinates, with no prefix (RFC 6605, 4)."""
    point = key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, serialization.NoEncryption())
    return KeyPair(DNSKEY_HEAD + point[1:], pem)
