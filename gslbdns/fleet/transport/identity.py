"""Reads a cluster's tag from its certificate."""

import ssl
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from cryptography import x509

from gslbdns.model.names import canonical_tag

SUFFIX = ".fleet.gslbdns.io"
"""`<tag>.fleet.gslbdns.io` is only ever compared, never looked up."""


class PeerIdentity(NamedTuple):
    tag: str
    expiry: datetime


def identify(certificate: x509.Certificate) -> PeerIdentity:
    """Raises ValueError unless the certificate names exactly one tag."""
    names = _names(certificate)
    qualified = [name.removesuffix(SUFFIX) for name in names if name.endswith(SUFFIX)]
    tags = set()
    for name in qualified or names:
        with suppress(ValueError):
            tags.add(canonical_tag(name))
    if len(tags) != 1:
        amount = "several tags" if tags else "no tag"
        raise ValueError(f"the certificate names {amount} (its names are {names[:5]})")
    return PeerIdentity(tags.pop(), certificate.not_valid_after_utc)


def identify_peer(tls: ssl.SSLObject | None) -> PeerIdentity:
    """The identity of a connection's peer. The handshake must have verified its chain."""
    der = tls.getpeercert(binary_form=True) if tls else None
    if der is None:
        raise ConnectionResetError("connection closed")
    return identify(x509.load_der_x509_certificate(der))


def _names(certificate: x509.Certificate) -> list[str]:
    try:
        alternatives = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName)
    except x509.ExtensionNotFound:
        # The common name is used only if there is no SAN extension (RFC 6125, 6.4.4).
        common = certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
        return [str(attribute.value).lower() for attribute in common]
    return [name.lower() for name in alternatives.value.get_values_for_type(x509.DNSName)]
