"""The output of `explain`. No field may hold a probe's headers, which can be secret."""

from datetime import UTC, datetime
from typing import Literal

from gslbdns.model.answer import Rcode, Record
from gslbdns.model.decision import Health, Mode, Role
from gslbdns.model.evidence import Rank, State
from gslbdns.model.fault import Notice
from gslbdns.model.imports import Exporter, ImportView
from gslbdns.model.value import Value


class Shown(Value, frozen=True, omit_defaults=False):
    """Base of the documents that scripts read. Fields are encoded even at their defaults."""


class Share(Shown, frozen=True):
    """Addresses that are answered together, and their percentage of the answers."""

    sites: tuple[str, ...]
    addresses: tuple[str, ...]
    percent: float
    cname: str = ""


class ShownAnswer(Shown, frozen=True):
    """The reply to a query for A or AAAA, and the name's static records."""

    rcode: Rcode
    ttl: int = 0
    sites: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()
    cname: str = ""
    shares: tuple[Share, ...] = ()
    records: tuple[Record, ...] = ()


class ShownSignal(Shown, frozen=True):
    source: Literal["readiness", "probe", "liveness"]
    state: State
    cluster: str
    """The cluster that reports the signal."""
    address: str
    """Empty for readiness."""
    result: str
    age_seconds: float | None
    """The age of `result`. For another replica's probe, an upper bound."""
    counted: bool


class ShownSite(Shown, frozen=True):
    name: str
    serving: bool
    role: Role | Literal["Absent"]
    """`Absent`: the policy names the site, but it has no claim on the host."""
    health: Health | Literal["Absent"]
    summary: str
    """Why the site is in or out of the answer."""
    reasons: tuple[str, ...] = ()
    """The evidence: contact, pods, probes, drains."""
    addresses: tuple[str, ...] = ()
    endpoints: int = 0
    rank: Rank | None = None
    """None for a site that is absent, or that a drain keeps out."""
    signals: tuple[ShownSignal, ...] = ()
    stale: bool = False
    """`endpoints` is only the last known count."""


class ShownRamp(Shown, frozen=True):
    from_percent: int
    to_percent: int
    step: int
    steps: int
    seconds: int
    state: Literal["Running", "Finished", "Aborted"]
    reason: str
    """Why it was aborted."""


class ShownActive(Shown, frozen=True):
    """An exclusive host's active site."""

    promotion: str
    site: str
    """Empty, with an epoch of 0, until a site has been made active."""
    epoch: int
    pending: bool
    """The site is not answered until earlier answers have expired."""
    has_lease: bool
    enforced: bool
    """Every nameserver is known to honour `exclusive`."""


class ShownDrain(Shown, frozen=True):
    id: str
    cluster: str
    namespace: str
    name: str
    site: str
    host: str
    operator: bool
    reason: str
    since: str
    expires: str
    last_resort: bool = False
    created_by: str = ""
    percent: int = 100
    """The part of the site's share that it gives up now."""
    ramp: ShownRamp | None = None


class ShownHold(Shown, frozen=True):
    id: str
    host: str
    namespace: str
    """The winning Gslb's namespace. The hold can be lifted from it, or from the operator's."""
    tier: tuple[str, ...]
    cause: str
    wait_seconds: float | None
    since: str
    tier_up: bool
    """The tier has enough healthy, undrained sites to take the traffic back."""


class ShownChange(Shown, frozen=True):
    time: str
    host: str
    before: tuple[str, ...]
    after: tuple[str, ...]
    summary: str


class Agreement(Shown, frozen=True):
    cluster: str
    boot: str
    """Empty where no replica of the cluster is heard."""
    agrees: bool | None
    """None if the cluster is not heard, is not ready, or runs k8gb."""


class Explanation(Shown, frozen=True):
    host: str
    summary: str
    answer: ShownAnswer
    matched: str = ""
    """The name that gives the answer: `host`, or a wildcard. Empty where there is none."""
    client: str = ""
    strategy: str = ""
    mode: Mode | None = None
    owner: str = ""
    namespace: str = ""
    """The owner's."""
    reasons: tuple[str, ...] = ()
    sites: tuple[ShownSite, ...] = ()
    drains: tuple[ShownDrain, ...] = ()
    holds: tuple[ShownHold, ...] = ()
    notices: tuple[Notice, ...] = ()
    active: ShownActive | None = None
    cluster: str = ""
    """This and the later fields come from the replica that was asked."""
    replica: str = ""
    ready: bool = True
    agreement: tuple[Agreement, ...] = ()
    changes: tuple[ShownChange, ...] = ()
    nearest: tuple[str, ...] = ()
    imported: ImportView | None = None
    """The import that the name is at or below."""
    exporters: tuple[Exporter, ...] = ()


def timestamp(unix: float) -> str:
    """RFC 3339. Peers' clocks and users' dates may be anything, so the range is clamped."""
    moment = datetime.fromtimestamp(min(max(unix, 0), 253_402_300_799), UTC)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
