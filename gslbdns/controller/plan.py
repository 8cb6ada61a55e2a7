"""What planners return. A plan states how things should be; the applier finds what to write."""

from dataclasses import dataclass

from gslbdns.model.objects import Key, Kind, Object

MAX_MESSAGE_LENGTH = 1000


@dataclass(frozen=True, slots=True)
class Owned:
    """An object that should exist. One of that name that is not the planner's is left alone."""

    kind: Kind
    key: Key
    body: Object
    """Everything but `apiVersion`, `kind`, the name and the namespace."""


@dataclass(frozen=True, slots=True)
class Status:
    """The whole status of an object, whoever made it. It waits for the object to exist."""

    kind: Kind
    key: Key
    status: Object
    """Conditions go without `lastTransitionTime`, which the applier keeps."""


@dataclass(frozen=True, slots=True)
class Removal:
    """An object that should go: the one with this `uid`, or else one that the planner made."""

    kind: Kind
    key: Key
    uid: str = ""


@dataclass(frozen=True, slots=True)
class Release:
    """An object that the planner made and now gives away. Only `body` stays, unmarked."""

    kind: Kind
    key: Key
    body: Object


Plan = Owned | Status | Removal | Release


@dataclass(frozen=True, slots=True)
class Event:
    kind: Kind
    key: Key
    uid: str
    reason: str
    message: str
    warning: bool = True
    standing: bool = False
    """It tells of a state, not of a moment, so it is not repeated while the cluster holds it."""


def api_version(kind: Kind) -> str:
    return f"{kind.group}/{kind.versions[0]}".removeprefix("/")


def owned_by(kind: Kind, name: str, uid: str) -> list[Object]:
    """The `ownerReferences` by which Kubernetes deletes an object with its owner."""
    reference = {"apiVersion": api_version(kind), "kind": kind.name, "name": name, "uid": uid}
    return [{**reference, "controller": True}]


def condition(name: str, holds: bool, reason: str, message: str, generation: int) -> Object:
    return {
        "type": name,
        "status": str(holds),
        "reason": reason,
        "message": shorten(message),
        "observedGeneration": generation,
    }


def shorten(message: str) -> str:
    fits = len(message) <= MAX_MESSAGE_LENGTH
    return message if fits else message[: MAX_MESSAGE_LENGTH - 3] + "..."
