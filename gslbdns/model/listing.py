"""The system API's lists of hosts, drains and holds, and its preview of a drain."""

from msgspec import field

from gslbdns.model.decision import Health, Mode, Role
from gslbdns.model.explanation import Shown, ShownAnswer, ShownDrain, ShownHold


class SiteRow(Shown, frozen=True):
    name: str
    role: Role
    health: Health
    endpoints: int
    stale: bool
    drained: bool = False
    """Also true of a drained site that serves as a last resort."""
    addresses: tuple[str, ...] = ()
    drained_percent: int = 0
    """The part of its share that a partial drain takes."""


class HostRow(Shown, frozen=True):
    host: str
    namespace: str
    strategy: str
    mode: Mode
    ttl: int
    serving: tuple[str, ...]
    addresses: tuple[str, ...]
    cname: str
    sites: tuple[SiteRow, ...]
    notices: tuple[str, ...]
    """Each notice's `reason`."""
    moved_by_drain: bool = False
    """A later tier serves because of drains, and not because of a failure."""
    settings: tuple[str, ...] = ()
    """The optional steering settings in use, such as `exclusive` and `views`."""


class RecordRow(Shown, frozen=True):
    """One static RRset, as it is served."""

    name: str
    type: str
    ttl: int
    values: tuple[str, ...]
    namespace: str
    """The namespaces that have records at the name, joined by commas."""
    clusters: tuple[str, ...]


class Ledger(Shown, frozen=True):
    """The drains and holds in force, wherever they were made."""

    cluster: str
    operator_namespace: str
    drains: tuple[ShownDrain, ...]
    holds: tuple[ShownHold, ...]


class Move(Shown, frozen=True):
    host: str
    before: ShownAnswer
    after: ShownAnswer
    loses_last_site: bool = field(name="last")


class Preview(Shown, frozen=True):
    """What a drain would do now or, once it is in force, its progress."""

    cluster: str
    operator_namespace: str
    ready: bool
    complete: bool
    sites: tuple[str, ...]
    """Every site of the hosts that the caller may see."""
    reached: int
    """Hosts that have the site, and that the drain applies to."""
    unreached: int
    """Hosts that have the site, but belong to other namespaces. A tenant's Trace says 0."""
    undrained: int
    """The hosts in `reached` whose site is not drained now."""
    moving: int
    stranded: int
    """Hosts that would be left with no healthy site."""
    moves: tuple[Move, ...]
    """The first few moves, with stranded hosts first."""
    ttl: int
    """The longest TTL among the hosts that have the site."""
    lagging: tuple[str, ...]
    """Clusters with a nameserver that is not known to agree with this replica on those hosts."""
    k8gb_peers: tuple[str, ...] = field(name="foreign")
    """Clusters that run k8gb, which ignores drains."""
    settled: bool = True
    """No host that has the site is still affected by a drain or hold that has ended."""
    without_partial_drains: tuple[str, ...] = ("unknown",)
    """The clusters that are not known to honour a partial drain. Earlier versions omit this."""
    exclusive: int = 0
    """The hosts in `reached` that are exclusive, which a partial drain does not move."""
