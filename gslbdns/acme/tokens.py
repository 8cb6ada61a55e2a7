"""The fleet's tokens. Every replica merges every version that it sees, in any order."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gslbdns.model.keys import TokenKey
from gslbdns.model.token import Token

MAX_FOR_NAME = 32
MAX_FOR_KEY = 500
MAX_TOKENS = 1500
"""MAX_FOR_KEY and MAX_TOKENS count removals too. MAX_TOKENS fit in a ConfigMap."""
REMOVAL_SECONDS = 600
"""A removal is remembered until its token would have expired, and for at least this long."""
_SIGNATURES = 8
MAX_SECONDS = 2 * 86400
"""A token that expires later than this comes from a wrong clock."""


class TokenChange(NamedTuple):
    name: str
    text: str
    removes: bool


class TooManyTokensError(Exception):
    pass


class Tokens:
    def __init__(self) -> None:
        self.by_key: dict[TokenKey, Token] = {}

    def merge(self, tokens: Iterable[Token], unix_time: float) -> list[Token]:
        """Returns those that are new."""
        merged = []
        for token in tokens:
            known = self.by_key.get(token.key)
            is_current = 0 < token.expires - unix_time < MAX_SECONDS
            # Replicas that take updates at the same time can together pass MAX_TOKENS a little.
            has_room = known is not None or len(self.by_key) < MAX_TOKENS + MAX_FOR_KEY
            if is_current and has_room and token.supersedes(known):
                self.by_key[token.key] = token
                merged.append(token)
        return merged

    def expire(self, unix_time: float) -> list[TokenKey]:
        expired = [key for key, token in self.by_key.items() if token.expires <= unix_time]
        for key in expired:
            del self.by_key[key]
        return expired

    def versions_for(
        self,
        changes: Sequence[TokenChange],
        signer: str,
        signature: str,
        unix_time: float,
        seconds: float,
    ) -> list[Token]:
        """What one update would make. A token that is known can always be removed."""
        made: dict[TokenKey, Token] = {}
        for name, text, removes in changes:
            known = self.by_key.get(TokenKey(name, text))
            version = max(int(unix_time * 1000), known.version + 1 if known else 0)
            earlier = known.signatures if known else ()
            expires = known.expires if known and removes else unix_time + seconds
            expires = max(expires, unix_time + REMOVAL_SECONDS * removes)
            signatures = (*earlier, signature)[-_SIGNATURES:]
            token = Token(name, text, version, expires, signer, removes, signatures)
            made[token.key] = known if known and signature in earlier else token
        after = (self.by_key | made).values()
        for name in {token.name for token in made.values() if not token.removed}:
            if sum(each.name == name and not each.removed for each in after) > MAX_FOR_NAME:
                raise TooManyTokensError(f"{name} would have over {MAX_FOR_NAME} tokens")
        if not made.keys() <= self.by_key.keys():
            if sum(each.signer == signer for each in after) > MAX_FOR_KEY:
                raise TooManyTokensError(f"the key would have over {MAX_FOR_KEY} tokens")
            if len(after) > MAX_TOKENS:
                raise TooManyTokensError(f"the fleet would have over {MAX_TOKENS:,} tokens")
        return list(made.values())

    def texts_by_name(self) -> dict[str, tuple[str, ...]]:
        found: dict[str, tuple[str, ...]] = {}
        for key in sorted(key for key, token in self.by_key.items() if not token.removed):
            found[key.name] = (*found.get(key.name, ()), key.text)
        return found
