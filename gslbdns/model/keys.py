"""The key of each entry in a report. `str(key)` is its form on the wire and in stored state."""

from collections.abc import Callable
from typing import ClassVar

from gslbdns.model.value import Value


class EntryKey(Value, frozen=True, cache_hash=True):
    """Keys of one class sort by their fields. Sort mixed ones by `str`."""


class ClaimKey(EntryKey, frozen=True, order=True):
    host: str

    def __str__(self) -> str:
        return f"host/{self.host}"


class RecordsKey(EntryKey, frozen=True, order=True):
    name: str

    def __str__(self) -> str:
        return f"records/{self.name}"


class GlueKey(EntryKey, frozen=True):
    def __str__(self) -> str:
        return "glue/"


class DelegationKey(EntryKey, frozen=True):
    def __str__(self) -> str:
        return "delegation/"


class VotesKey(EntryKey, frozen=True, order=True):
    host: str

    def __str__(self) -> str:
        return f"votes/{self.host}"


class LivenessKey(EntryKey, frozen=True, order=True):
    cluster: str
    address: str
    port: int

    def __str__(self) -> str:
        return f"liveness/{self.cluster}/{self.address}/{self.port}"


class DrainKey(EntryKey, frozen=True, order=True):
    cluster: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"drain/{self.cluster}/{self.namespace}/{self.name}"


class HoldKey(EntryKey, frozen=True, order=True):
    host: str
    tier: tuple[str, ...]

    def __str__(self) -> str:
        return f"hold/{self.host}/{'+'.join(self.tier)}"


class IncumbentKey(EntryKey, frozen=True):
    cluster: str

    def __str__(self) -> str:
        return f"incumbent/{self.cluster}"


class LiftKey(EntryKey, frozen=True):
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"lift/{self.namespace}/{self.name}"


class ExportKey(EntryKey, frozen=True):
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"export/{self.namespace}/{self.name}"


class PromotionKey(EntryKey, frozen=True):
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"promotion/{self.namespace}/{self.name}"


class TokenKey(EntryKey, frozen=True, order=True):
    name: str
    text: str

    def __str__(self) -> str:
        return f"token/{self.name}/{self.text}"


class ReplicaKey(EntryKey, frozen=True):
    """Its entry describes one replica, so it is read from every report of a cluster."""

    kind: ClassVar[str]

    def __str__(self) -> str:
        return f"{self.kind}/"


class CapabilitiesKey(ReplicaKey, frozen=True):
    kind = "capabilities"


class RoundTripsKey(ReplicaKey, frozen=True):
    kind = "roundtrips"


class SigningKey(ReplicaKey, frozen=True):
    kind = "signing"


class VotingKey(ReplicaKey, frozen=True):
    kind = "voting"


class ProposalKey(ReplicaKey, frozen=True):
    kind = "proposal"


class GrantsKey(ReplicaKey, frozen=True):
    kind = "grants"


class UnknownKey(EntryKey, frozen=True):
    """A later version's key, or a malformed one. Its entry is relayed, but never used."""

    text: str

    def __str__(self) -> str:
        return self.text


GLUE = GlueKey()
DELEGATION = DelegationKey()
CAPABILITIES = CapabilitiesKey()
ROUND_TRIPS = RoundTripsKey()
SIGNING = SigningKey()
VOTING = VotingKey()
PROPOSAL = ProposalKey()
GRANTS = GrantsKey()

_PARSERS: dict[str, Callable[..., EntryKey]] = {
    "host": ClaimKey,
    "records": RecordsKey,
    "glue": lambda _: GLUE,
    "delegation": lambda _: DELEGATION,
    "votes": VotesKey,
    "liveness": lambda cluster, address, port: LivenessKey(cluster, address, int(port)),
    "drain": DrainKey,
    "hold": lambda host, tier: HoldKey(host, tuple(tier.split("+"))),
    "incumbent": IncumbentKey,
    "lift": LiftKey,
    "export": ExportKey,
    "promotion": PromotionKey,
    "token": TokenKey,
    "capabilities": lambda _: CAPABILITIES,
    "roundtrips": lambda _: ROUND_TRIPS,
    "signing": lambda _: SIGNING,
    "voting": lambda _: VOTING,
    "proposal": lambda _: PROPOSAL,
    "grants": lambda _: GRANTS,
}
_FIELDS_UP_TO_NAME = {"drain": 3, "lift": 2, "export": 2, "promotion": 2, "token": 2}
"""Keys whose last field can hold a slash: a token, or the name of an object from a file."""


def parse_key(text: str) -> EntryKey:
    """For any text, `str(parse_key(text)) == text`."""
    kind = text.partition("/")[0]
    fields = text.split("/", _FIELDS_UP_TO_NAME.get(kind, -1))[1:]
    try:
        key = _PARSERS[kind](*fields)
    except (KeyError, TypeError, ValueError):
        return UnknownKey(text)
    return key if str(key) == text else UnknownKey(text)
