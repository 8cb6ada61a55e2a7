"""Loads a folder's ca.crt, tls.crt and tls.key, and reloads them when they are rotated."""

import asyncio
import logging
import ssl
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from gslbdns.aio.file_watcher import watch_files
from gslbdns.fleet.transport.identity import SUFFIX, identify
from gslbdns.model.fault import Fault, FaultError

log = logging.getLogger(__name__)

FILES = ("ca.crt", "tls.crt", "tls.key")
MAX_FILE_BYTES = 2**20
_NOT_YET_VALID, _EXPIRED = 9, 10  # OpenSSL's X509_V_ERR codes
_REISSUE = "copy all three files from `gslbdns fleet init`, or from one cert-manager Secret"


@dataclass(frozen=True)
class Credentials:
    client: ssl.SSLContext
    server: ssl.SSLContext
    roots: frozenset[bytes]
    """The trusted CAs' public keys, so a CA that is renewed with the same key compares equal."""
    expiry: datetime
    validity_fault: Fault | None
    """Set if the certificates are expired or not yet valid, but otherwise usable."""


class CredentialsFolder:
    """Holds the last valid credentials. Raises FaultError if there are none at the start.

    Expired ones are accepted at the start, because a replica without links still answers queries.
    """

    def __init__(self, path: Path, tag: str) -> None:
        self.path = path
        self.tag = tag
        self._contents = _read(path)
        self.current = _load(path, self._contents, tag)
        self._rejection: Fault | None = None
        if self.current.validity_fault:
            log.error("%s", self.current.validity_fault)

    async def watch(self, rescan_seconds: float, after_check: Callable[[], None]) -> None:
        """Reload on a change, and at every check while there is a fault, which time may clear."""
        checks = watch_files(lambda: (str(self.path / name) for name in FILES), rescan_seconds)
        async with aclosing(checks):
            async for changed in checks:
                if changed or self.faults():
                    await asyncio.to_thread(self.refresh)
                after_check()

    def refresh(self) -> None:
        """Reload the files. This does blocking I/O."""
        path = self.path
        try:
            contents = _read(path)
            if contents != self._contents or self.current.validity_fault:
                fresh = _load(path, contents, self.tag)
                if fresh.validity_fault and not self.current.validity_fault:
                    raise FaultError(fresh.validity_fault)
                if contents != self._contents:
                    log.info("loaded new fleet credentials, valid until %s", fresh.expiry.date())
                self._contents, self.current = contents, fresh
            self._rejection = None
        except FaultError as error:
            if error.faults[0] != self._rejection:
                log.warning("keeping the last good fleet credentials: %s", error)
            self._rejection = error.faults[0]

    def faults(self) -> list[Fault]:
        validity_fault = self.current.validity_fault
        if validity_fault is None and self.current.expiry <= datetime.now(UTC):
            validity_fault = _validity_fault(self.path, "certificate has expired")
        return [fault for fault in (self._rejection, validity_fault) if fault]


def _read(folder: Path) -> dict[str, bytes]:
    contents, faults = {}, []
    for name in FILES:
        place = str(folder / name)
        try:
            with (folder / name).open("rb") as file:
                contents[name] = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            faults.append(Fault(place, f"cannot be read ({error.strerror})", _REISSUE))
            continue
        if len(contents[name]) > MAX_FILE_BYTES:
            faults.append(Fault(place, "is larger than 1 MiB", _REISSUE))
    if faults:
        raise FaultError(faults)
    return contents


def _load(folder: Path, contents: dict[str, bytes], tag: str) -> Credentials:
    roots = _certificates(folder / "ca.crt", contents["ca.crt"])
    chain = _certificates(folder / "tls.crt", contents["tls.crt"])
    _check_tag(folder / "tls.crt", chain[0], tag)
    client = _context(ssl.PROTOCOL_TLS_CLIENT, folder, roots)
    server = _context(ssl.PROTOCOL_TLS_SERVER, folder, roots)
    server.num_tickets = 0  # A resumed session would skip the check of the chain.
    if _read(folder) != contents:  # OpenSSL read the files separately, by path.
        raise FaultError(Fault(str(folder), "changed while it was read", "try again"))
    issuers = [root.not_valid_after_utc for root in roots if root.subject == chain[-1].issuer]
    expiry = min(certificate.not_valid_after_utc for certificate in chain)
    return Credentials(
        client,
        server,
        roots=frozenset(map(_key_of, roots)),
        expiry=min(expiry, max(issuers, default=expiry)),
        validity_fault=_test_handshake(folder, client, server),
    )


def _certificates(path: Path, pem: bytes) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(pem)
    except (ValueError, x509.InvalidVersion):
        raise FaultError(Fault(str(path), "is not a list of PEM certificates", _REISSUE)) from None


def _key_of(root: x509.Certificate) -> bytes:
    try:
        return root.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    except (ValueError, UnsupportedAlgorithm):
        return root.public_bytes(Encoding.DER)


def _check_tag(path: Path, certificate: x509.Certificate, tag: str) -> None:
    remedy = f"use this cluster's own files, or a certificate with the DNS name {tag}{SUFFIX}"
    try:
        named = identify(certificate).tag
    except ValueError as error:
        raise FaultError(Fault(str(path), str(error), remedy)) from None
    if named != tag:
        problem = f"the certificate is for {named!r}, but this cluster is {tag!r}"
        raise FaultError(Fault(str(path), problem, remedy))


def _context(side: int, folder: Path, roots: list[x509.Certificate]) -> ssl.SSLContext:
    context = ssl.SSLContext(side)
    context.minimum_version = ssl.TLSVersion.TLSv1_3
    context.check_hostname = False  # The tag is checked instead.
    context.verify_mode = ssl.CERT_REQUIRED
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # ca.crt may hold an intermediate.
    try:
        context.load_verify_locations(cadata=b"".join(r.public_bytes(Encoding.DER) for r in roots))
        # Without a password, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(folder / "tls.crt", folder / "tls.key", password=b"")
    except OSError as error:
        problem = "is not an unencrypted PEM key that belongs to tls.crt"
        if reason := getattr(error, "reason", None):
            problem += f" ({reason})"
        raise FaultError(Fault(str(folder / "tls.key"), problem, _REISSUE)) from None
    return context


def _test_handshake(folder: Path, client: ssl.SSLContext, server: ssl.SSLContext) -> Fault | None:
    """Run a handshake in memory, to reject credentials here that a peer would reject."""
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = client.wrap_bio(down, up), server.wrap_bio(up, down, server_side=True)
    try:
        for end in ends * 3:
            with suppress(ssl.SSLWantReadError):
                end.do_handshake()
    except ssl.SSLError as error:
        reason = getattr(error, "verify_message", error.reason)
        if getattr(error, "verify_code", None) in (_NOT_YET_VALID, _EXPIRED):
            return _validity_fault(folder, reason)
        problem = f"is not accepted under ca.crt ({reason})"
        remedy = "it must lead to a CA in ca.crt, and allow both server auth and client auth"
        raise FaultError(Fault(str(folder / "tls.crt"), problem, remedy)) from None
    return None


def _validity_fault(folder: Path, reason: str) -> Fault:
    remedy = "check this machine's clock, or renew it (`gslbdns fleet init --renew`)"
    return Fault(str(folder / "tls.crt"), reason, remedy)
