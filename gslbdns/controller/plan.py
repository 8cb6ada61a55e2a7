"""The desired state that planners return. The backlog works out what must be written."""

from gslbdns.kube.kinds import api_version
from gslbdns.model.objects import Key, Kind, Object
from gslbdns.model.value import Value

MAX_MESSAGE_LENGTH = 1000


class _AboutObject(Value, frozen=True):
    kind: Kind
    key: Key


class Owned(_AboutObject, frozen=True):
    """An object that should exist. Someone else's object of the same name is never overwritten."""

    body: Object
    """Everything but `apiVersion`, `kind`, the name and the namespace."""


class Status(_AboutObject, frozen=True):
    """The whole status of an object, whoever created it. It is written once the object exists."""

    status: Object
    """Conditions omit `lastTransitionTime`, which the backlog fills in."""


class Removal(_AboutObject, frozen=True):
    """An object to delete: the one with this `uid`, or else the one that the planner created."""

    uid: str = ""


class Release(_AboutObject, frozen=True):
    """An object handed over to a user. Only `body` stays, without the planner's annotations."""

    body: Object


Plan = Owned | Status | Removal | Release


class Event(_AboutObject, frozen=True):
    uid: str
    reason: str
    message: str
    warning: bool = True
    is_ongoing: bool = False
    """The Event describes a lasting state, so it is not recorded again while the API has it."""


def owned_by(kind: Kind, name: str, uid: str) -> list[Object]:
    reference = {"apiVersion": api_version(kind), "kind": kind.name, "name": name, "uid": uid}
    return [{**reference, "controller": True}]


def condition(name: str, status: bool, reason: str, message: str, generation: int) -> Object:
    return {
        "type": name,
        "status": str(status),
        "reason": reason,
        "message": shorten(message),
        "observedGeneration": generation,
    }


def shorten(message: str) -> str:
    fits = len(message) <= MAX_MESSAGE_LENGTH
    return message if fits else message[: MAX_MESSAGE_LENGTH - 3] + "..."
