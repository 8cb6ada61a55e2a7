"""Why a name gets its answer, for people and for scripts. Nothing here holds a probe's headers."""

from datetime import UTC, datetime
from typing import Literal

from gslbdns.model.answer import Record
from gslbdns.model.decision import Health, Mode, Role
from gslbdns.model.evidence import Rank, State
from gslbdns.model.fault import Notice
from gslbdns.model.value import Value

Rcode = Literal["NOERROR", "NXDOMAIN", "SERVFAIL", "REFUSED"]


class Shown(Value, frozen=True, omit_defaults=False):
    """Part of a document that scripts read, so every field is always there."""


class Share(Shown, frozen=True):
    """Addresses that go out together, and in how many of a hundred answers."""

    sites: tuple[str, ...]
    addresses: tuple[str, ...]
    percent: float


class ShownAnswer(Shown, frozen=True):
    """The reply to a query for A or AAAA, and the name's fixed records."""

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
    """The one that reports it."""
    address: str
    """Empty for readiness."""
    result: str
    """The latest."""
    age_seconds: float | None
    """Since the latest result. For another replica's probe, the most that they can be."""
    counted: bool


class ShownSite(Shown, frozen=True):
    name: str
    serving: bool
    role: Role | Literal["Absent"]
    """`Absent`: the policy names the site, but it has no claim on the host."""
    health: Health | Literal["Absent"]
    summary: str
    """Why it is in or out."""
    reasons: tuple[str, ...] = ()
    """The evidence: contact, pods, probes, drains."""
    addresses: tuple[str, ...] = ()
    endpoints: int = 0
    rank: Rank | None = None
    """None for a site that is absent, or that a drain keeps out."""
    signals: tuple[ShownSignal, ...] = ()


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


class ShownHold(Shown, frozen=True):
    id: str
    host: str
    namespace: str
    """Of the Gslb whose settings count. It and the operator's can lift the hold."""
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
    """None: it is not heard, not ready, or runs k8gb."""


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
    reasons: tuple[str, ...] = ()
    sites: tuple[ShownSite, ...] = ()
    drains: tuple[ShownDrain, ...] = ()
    holds: tuple[ShownHold, ...] = ()
    notices: tuple[Notice, ...] = ()
    cluster: str = ""
    """From here on, the fields are those of the replica that was asked."""
    replica: str = ""
    ready: bool = True
    agreement: tuple[Agreement, ...] = ()
    changes: tuple[ShownChange, ...] = ()
    nearest: tuple[str, ...] = ()


def timestamp(unix: float) -> str:
    """RFC 3339. Peers' clocks and users' dates may be anything, so the range is clamped."""
    moment = datetime.fromtimestamp(min(max(unix, 0), 253_402_300_799), UTC)
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
