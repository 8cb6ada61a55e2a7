"""Parses Namespaces."""

from gslbdns.kube.objects.raw import RawObject
from gslbdns.model.value import Value


class Namespace(Value, frozen=True):
    uid: str
    terminating: bool


def parse_namespace(raw: RawObject) -> Namespace:
    """Never raises: a Namespace with malformed metadata still exists."""
    metadata = raw.object["metadata"]
    uid = metadata.get("uid")
    return Namespace(uid if isinstance(uid, str) else "", bool(metadata.get("deletionTimestamp")))
