"""A Namespace."""

from gslbdns.kube.objects.raw import RawObject
from gslbdns.model.value import Value


class Namespace(Value, frozen=True):
    uid: str
    terminating: bool


def parse_namespace(raw: RawObject) -> Namespace:
    """Never fails: a Namespace exists whatever else its metadata holds."""
    metadata = raw.object["metadata"]
    uid = metadata.get("uid")
    return Namespace(uid if isinstance(uid, str) else "", bool(metadata.get("deletionTimestamp")))
