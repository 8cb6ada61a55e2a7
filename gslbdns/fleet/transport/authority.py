"""Creates a fleet's certificate authority, and issues each cluster's credentials."""

import secrets
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID

from gslbdns.documents.files import write_atomically
from gslbdns.fleet.transport.identity import SUFFIX
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.names import canonical_tag

CA_LIFETIME = timedelta(days=20 * 365)
LIFETIME = timedelta(days=5 * 365)
BACKDATING = timedelta(days=1)
"""Lets a cluster whose clock is behind accept a new certificate."""

Result = Literal["created", "renewed", "kept"]


class _Authority(NamedTuple):
    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey


def init_fleet(out: Path, tags: Iterable[str], *, renew: bool = False) -> dict[str, Result]:
    """Write `out/TAG/{ca.crt,tls.crt,tls.key}`, signed by the CA in `out`, or by a new one.

    A tag's existing files are kept unless `renew` is set. On a FaultError nothing is written.
    """
    folders = [out / tag for tag in _canonical_tags(tags)]
    _check_folders(out, folders, renew)
    authority = _open_authority(out) if (out / "ca.key").exists() else _create_authority(out)
    results: dict[str, Result] = {}
    for folder in folders:
        exists = (folder / "tls.key").exists()
        if exists and not renew:
            results[folder.name] = "kept"
        else:
            _write_credentials(folder, authority)
            results[folder.name] = "renewed" if exists else "created"
    return results


def _canonical_tags(texts: Iterable[str]) -> list[str]:
    tags, faults = [], []
    for text in texts:
        try:
            tags.append(canonical_tag(text))
        except ValueError as error:
            faults.append(Fault("TAG", str(error), "give each cluster's `cluster` value"))
    if faults:
        raise FaultError(faults)
    return list(dict.fromkeys(tags))


def _check_folders(out: Path, folders: list[Path], renew: bool) -> None:
    faults = [
        Fault(str(folder), "is not a folder", "move it away, or choose another --out")
        for folder in (out, *folders)
        if folder.exists() and not folder.is_dir()
    ]
    faults += [
        Fault(str(folder), "has a key but lacks a certificate", "replace it with --renew")
        for folder in folders
        if not renew
        and (folder / "tls.key").exists()
        and not ((folder / "tls.crt").exists() and (folder / "ca.crt").exists())
    ]
    if not (out / "ca.key").exists() and ((out / "ca.crt").exists() or any(out.glob("*/ca.crt"))):
        problem = "is missing, and a new CA would not be trusted by the clusters already here"
        remedy = "put it back, or start a new fleet in an empty folder"
        faults.append(Fault(str(out / "ca.key"), problem, remedy))
    if faults:
        raise FaultError(faults)


def _open_authority(out: Path) -> _Authority:
    try:
        certificate = x509.load_pem_x509_certificate((out / "ca.crt").read_bytes())
    except (FileNotFoundError, ValueError):
        problem, remedy = "is missing, or is not a PEM certificate", "copy it from any tag's folder"
        raise FaultError(Fault(str(out / "ca.crt"), problem, remedy)) from None
    try:
        key = serialization.load_pem_private_key((out / "ca.key").read_bytes(), password=None)
    except (ValueError, TypeError):
        key = None
    if not isinstance(key, ec.EllipticCurvePrivateKey) or (
        key.public_key() != certificate.public_key()
    ):
        problem = "is not the unencrypted EC key of ca.crt"
        remedy = "put back the one that `gslbdns fleet init` wrote"
        raise FaultError(Fault(str(out / "ca.key"), problem, remedy))
    if certificate.not_valid_after_utc <= datetime.now(UTC):
        remedy = "start a new fleet in an empty folder"
        raise FaultError(Fault(str(out / "ca.crt"), "has expired", remedy))
    return _Authority(certificate, key)


def _create_authority(out: Path) -> _Authority:
    key = ec.generate_private_key(ec.SECP256R1())
    # The name is unique because two CAs share a trust bundle during a rotation.
    name = f"gslbdns fleet {secrets.token_hex(4)}"
    certificate = (
        _builder(name, key, datetime.now(UTC) + CA_LIFETIME, is_ca=True)
        .issuer_name(_name(name))
        .sign(key, hashes.SHA256())
    )
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(out / "ca.key", _key_pem(key), 0o600, replace=False)
    write_atomically(out / "ca.crt", certificate.public_bytes(Encoding.PEM), 0o644)
    return _Authority(certificate, key)


def _write_credentials(folder: Path, authority: _Authority) -> None:
    key = ec.generate_private_key(ec.SECP256R1())
    expiry = min(datetime.now(UTC) + LIFETIME, authority.certificate.not_valid_after_utc)
    purposes = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.key.public_key())
    certificate = (
        _builder(folder.name, key, expiry, is_ca=False)
        .issuer_name(authority.certificate.subject)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(folder.name + SUFFIX)]), False)
        .add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
        .add_extension(issuer, critical=False)
        .sign(authority.key, hashes.SHA256())
    )
    folder.mkdir(exist_ok=True)
    try:
        roots = x509.load_pem_x509_certificates((folder / "ca.crt").read_bytes())
    except (FileNotFoundError, ValueError, x509.InvalidVersion):
        roots = []
    if authority.certificate not in roots:  # Otherwise keep the file, with any roots added to it.
        write_atomically(folder / "ca.crt", authority.certificate.public_bytes(Encoding.PEM), 0o644)
    write_atomically(folder / "tls.crt", certificate.public_bytes(Encoding.PEM), 0o644)
    write_atomically(folder / "tls.key", _key_pem(key), 0o600)


def _builder(
    name: str, key: ec.EllipticCurvePrivateKey, expiry: datetime, *, is_ca: bool
) -> x509.CertificateBuilder:
    """An unsigned certificate with the RFC 5280 extensions that strict verifiers require."""
    usage = x509.KeyUsage(
        digital_signature=not is_ca,
        key_cert_sign=is_ca,
        crl_sign=is_ca,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(_name(name))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(datetime.now(UTC) - BACKDATING)
        .not_valid_after(expiry)
        .add_extension(x509.BasicConstraints(is_ca, 0 if is_ca else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(common: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, common)])


def _key_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(
        Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
