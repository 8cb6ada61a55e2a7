"""What a replica publishes about signing, and the keys that it gives its worker processes."""

from gslbdns.model.keys import SIGNING, SigningKey
from gslbdns.model.value import Value

MAX_KEYS = 2
"""A zone has one key, and a second during a rollover."""


class ZoneSigning(Value, frozen=True):
    zone: str
    dnskeys: tuple[bytes, ...]
    """The RDATA of each key that signs. Empty if the zone should be signed, but no key was read."""
    going_insecure: bool = False
    """The parent is asked to remove the DS (RFC 8078, 4)."""
    parent_ds: tuple[str, ...] = ()
    """The newest DS records that caches may hold, unless the last lookup failed."""


class Signing(Value, frozen=True, tag="signing"):
    """Holds public keys only. A replica that signs no zone publishes no such entry."""

    zones: tuple[ZoneSigning, ...]

    @property
    def key(self) -> SigningKey:
        return SIGNING


class KeyPair(Value, frozen=True):
    dnskey: bytes
    """The DNSKEY's RDATA."""
    private: bytes
    """PKCS #8, in PEM."""

    def __repr__(self) -> str:
        return f"KeyPair({self.dnskey.hex()})"


class SignedZone(Value, frozen=True):
    name: str
    keys: tuple[KeyPair, ...]
    """Every key signs every RRset. With none, a query that asks for signatures gets SERVFAIL."""
    cdnskeys: tuple[bytes, ...] = ()
    """The RDATA of the CDNSKEY records, from which the CDS records follow."""
    serves_ds: bool = False
    """The keys get DS records in the parent zone, if that is served and signed too."""
