"""A replica's own status, served over HTTP and written as its ResolverInfo."""

from gslbdns.model.fault import Fault
from gslbdns.model.report import Contact
from gslbdns.model.value import Value

SYSTEM_API = "/apis/system.gslbdns.io/v1alpha1"


class ReplicaInfo(Value, frozen=True):
    boot: str
    synced: bool
    stale: bool
    silent_seconds: float
    via: str
    """The cluster that relays the replica's report: its own over a direct link, empty if none."""
    lost: bool = False


class PeerInfo(Value, frozen=True):
    cluster: str
    contact: Contact
    stale: bool
    hosts: int
    linked: bool
    """There is a direct link."""
    replicas: tuple[ReplicaInfo, ...] = ()
    error: str = ""
    """Why the last attempt to link failed."""


class Info(Value, frozen=True):
    cluster: str
    replica: str
    """The pod's name, or the machine's."""
    boot: str
    version: str
    started: str
    """RFC 3339."""
    ready: bool
    synced: bool
    stale: bool
    saved_state: bool
    """Some answers come from saved state."""
    hosts: int
    zones: tuple[str, ...]
    addresses: tuple[str, ...]
    peers: tuple[PeerInfo, ...]
    faults: tuple[Fault, ...]
    """`code` is left empty, because the ResolverInfo CRD has no such field."""
