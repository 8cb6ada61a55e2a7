"""The token of an ACME DNS-01 challenge (RFC 8555, 8.4), which every replica repeats."""

import re

from gslbdns.model.keys import TokenKey
from gslbdns.model.names import canonical_name
from gslbdns.model.value import Value

CHALLENGE_PREFIX = "_acme-challenge."
TOKEN_TTL = 1
"""A CA's resolver must not keep one cluster's token in place of the next cluster's."""
TOKEN_TEXT = re.compile(r"[!-~]{1,128}")


class Token(Value, frozen=True, tag="token"):
    name: str
    text: str
    version: int
    """The Unix time of the update in milliseconds, or more if an earlier version had that."""
    expires: float
    signer: str
    """The name of the TSIG key."""
    removed: bool = False
    signatures: tuple[str, ...] = ()
    """A prefix of each recent update's TSIG signature, to detect a replay."""

    @property
    def key(self) -> TokenKey:
        return TokenKey(self.name, self.text)

    def supersedes(self, other: "Token | None") -> bool:
        """Of two versions with one number, the removal wins."""
        return other is None or _order(self) > _order(other)

    def check(self) -> None:
        """Raises ValueError for a token that no update could have made."""
        is_challenge = self.name.startswith(CHALLENGE_PREFIX) and TOKEN_TEXT.fullmatch(self.text)
        is_bounded = 0 <= self.version < 2**53 and len(repr((self.signer, self.signatures))) < 400
        if not (is_challenge and is_bounded and canonical_name(self.name) == self.name):
            raise ValueError(self)


def _order(token: Token) -> tuple[int, bool, float, str, tuple[str, ...]]:
    return token.version, token.removed, token.expires, token.signer, token.signatures
