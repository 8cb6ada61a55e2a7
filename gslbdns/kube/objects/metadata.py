"""The `metadata` of any object."""

from datetime import UTC, datetime
from typing import Any

from msgspec import field

from gslbdns.documents.fields import quote
from gslbdns.model.fault import BadValueError
from gslbdns.model.value import Value


class OwnerReference(Value, frozen=True):
    kind: str = ""
    name: str = ""
    api_version: Any = ""
    """Untyped: it is only compared, so a malformed value must not invalidate the object."""


class Metadata(Value, frozen=True):
    uid: str = ""
    generation: int = 0
    resource_version: Any = ""
    """Untyped: it is only compared, so a malformed value must not invalidate the object."""
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    owner_references: tuple[OwnerReference, ...] = ()

    @property
    def created(self) -> str:
        """The creation time as RFC 3339 in UTC, which sorts by age. Empty if absent or invalid."""
        try:
            moment = self.creation_timestamp and read_time(self.creation_timestamp)
        except ValueError:
            return ""
        return moment.isoformat(timespec="seconds").replace("+00:00", "Z") if moment else ""

    def label(self, name: str) -> str:
        return self.labels.get(name, "")

    def owners(self, kind: str) -> list[str]:
        return [owner.name for owner in self.owner_references if owner.kind == kind]


def read_time(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text.upper())
        if moment.tzinfo is not None:
            return moment.astimezone(UTC)
    except (ValueError, OverflowError):
        pass
    raise BadValueError(
        f"{quote(text)} is not a time with a zone", "write it as 2030-01-31T18:00:00Z"
    )
