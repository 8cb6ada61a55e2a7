"""What the commands share: options, the namespace, the drains in force, and waiting."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import click

from gslbdns.claims.drains import CREATED_BY, DrainObject, DrainSpec, parse_drain
from gslbdns.cli.output import print_table, say
from gslbdns.cli.replicas.session import ALL_NAMESPACES, ReplicaSession, with_session
from gslbdns.cli.values import duration
from gslbdns.kube.kinds import DRAIN, key_for
from gslbdns.kube.objects.parsing import parse_change
from gslbdns.kube.store import StoreError
from gslbdns.model.explanation import Explanation, ShownAnswer, ShownDrain, timestamp
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.listing import Ledger, Move, Preview
from gslbdns.model.objects import Change, Key, Kind, Object
from gslbdns.model.trace import TraceSpec

POLL_SECONDS = 0.25
LIFT_SECONDS = 3600
"""A lift takes effect at once, but its object stays so that a restarting replica reads it."""
IDS_PER_LIFT = 500
MOVES_SHOWN = 20

T = TypeVar("T")


def write_options(function: Callable[..., None]) -> Callable[..., None]:
    """Pass the command `session`, `dry_run`, `wait` and `timeout`."""
    options = (
        click.option("--dry-run", is_flag=True, help="Show what would be done, and stop."),
        click.option(
            "--wait",
            is_flag=True,
            help="Return once every nameserver agrees and the TTL has passed.",
        ),
        click.option(
            "--timeout",
            type=duration,
            default="2m",
            show_default=True,
            metavar="DURATION",
            help="How long --wait waits for agreement. The TTL comes on top.",
        ),
        click.option(
            "--directory",
            type=click.Path(exists=True, file_okay=False, path_type=Path),
            help="Write into this manifest directory, and not to the Kubernetes API.",
        ),
    )
    function = with_session(function)
    for option in reversed(options):
        function = option(function)
    return function


class DrainScope(NamedTuple):
    site: str
    host: str = ""
    """Empty for every host."""

    def overlaps(self, drain: ShownDrain) -> bool:
        same_host = "" in (self.host, drain.host) or self.host == drain.host
        return drain.site == self.site and same_host


class DrainContext:
    def __init__(self, session: ReplicaSession, hosts: Iterable[str] = ()) -> None:
        self.session = session
        self.store = session.store
        self.namespace = _namespace_for(session, [*filter(None, hosts)])
        self.ledger = self.read_ledger()
        """The drains and holds that were in force when the command began."""
        self.namespace = self.namespace or self.ledger.operator_namespace
        self.is_operator = self.namespace == self.ledger.operator_namespace
        self.of_namespace = "" if self.is_operator else f" of the namespace {self.namespace}"
        """Qualifies the word "host" in a tenant's messages."""
        self.namespace_hint = [] if self.is_operator else ["name the namespace with -n, or use -A"]
        """The remedy for a host or site that may be in another namespace."""

    def read_ledger(self) -> Ledger:
        return self.session.ask(TraceSpec("Drains"), Ledger, self.namespace)

    def preview(
        self, scope: DrainScope, *, last_resort: bool = False, percent: int = 100
    ) -> Preview:
        spec = TraceSpec(
            "DrainPreview", scope.host, site=scope.site, last_resort=last_resort, percent=percent
        )
        return self.session.ask(spec, Preview, self.namespace)

    def explain(self, host: str) -> Explanation:
        return self.session.ask(TraceSpec(host=host), Explanation, self.namespace)

    def unknown_host(self, host: str, found: Explanation, default_remedy: str) -> Fault:
        near = [found.matched] if found.sites else found.nearest
        hints = [f"the nearest names are {', '.join(near)}"] * bool(near) + self.namespace_hint
        return Fault(host, f"it is no host{self.of_namespace}", "; ".join(hints) or default_remedy)

    def check_host(self, host: str, found: Explanation, default_remedy: str) -> Fault | None:
        """A fault unless a ready replica has a host of exactly this name."""
        if not found.ready:
            return Fault(found.cluster, "the replica is not ready", "wait, or ask another")
        if found.sites and found.matched == host:
            return None
        return self.unknown_host(host, found, default_remedy)

    def check_owner(self, host: str, namespace: str) -> Fault | None:
        """A fault if this is a tenant, and the host's winning Gslb is in another namespace."""
        if self.is_operator or namespace == self.namespace:
            return None
        problem = f"its settings come from the namespace {namespace}"
        return Fault(host, problem, f"use -n {namespace}, or -A")

    def expired_drains(self) -> Iterator[tuple[Key, DrainSpec]]:
        for obj in self.store.list(DRAIN, self.namespace):
            key = key_for(DRAIN, self.namespace, obj["metadata"]["name"])
            drain = parse_change(Change(key, obj), parse_drain).value
            if isinstance(drain, DrainObject) and drain.has_expired(time.time()):
                yield key, drain.spec

    def confirm(self, condition: Callable[[Ledger], bool], written: str) -> None:
        """Wait until the replica has read a write, which fails if it watches another source."""
        timeout = self.session.request_timeout
        if poll(self.read_ledger, condition, timeout) is None:
            problem = f"{written} is written there, but has not taken effect in {timeout:g} s"
            remedy = "see that the replica reads this source, and `gslbdns get info` for its faults"
            raise FaultError(Fault(self.store.place, problem, remedy))

    def create(self, prefix: str, spec: object, kind: Kind = DRAIN) -> Key:
        annotations = {CREATED_BY: self.store.username()}
        return self.store.create(kind, self.namespace, prefix, spec, annotations)

    def create_drain(self, spec: Object, expires: float | None = None) -> Key:
        """Returns once the drain is in force, or has expired."""
        key = self.create(f"{spec['site']}-", spec)
        partial = spec.keys() & {"percent", "ramp"}
        if partial and not partial <= (self.store.get(DRAIN, key) or {}).get("spec", {}).keys():
            self.store.delete(DRAIN, key)
            problem = "it lost percent or ramp, and is deleted, as it would have been a full drain"
            raise FaultError(Fault(str(key), problem, "upgrade the Drain CRD, and try again"))

        def is_known(ledger: Ledger) -> bool:
            expired = expires is not None and expires < time.time()
            return expired or any(drain.name == key.name for drain in ledger.drains)

        self.confirm(is_known, str(key))
        return key

    def lift(self, ids: Sequence[str], reason: str) -> None:
        self._remove_expired_lifts()
        expires = timestamp(time.time() + LIFT_SECONDS)
        for start in range(0, len(ids), IDS_PER_LIFT):
            spec = {"lift": ids[start : start + IDS_PER_LIFT], "reason": reason, "expires": expires}
            key = self.create("lift-", spec)
        self.confirm(lambda ledger: has_ended(ledger, ids), str(key))

    def wait(
        self, *scopes: DrainScope, timeout: float, drained: int = 0, for_caches: bool = True
    ) -> None:
        """Wait until every nameserver gives the new answers, and cached ones have expired.

        `drained` is the percentage that must stay in force throughout.
        """
        say("Waiting for every nameserver to agree.")
        deadline, ttl, percent = time.monotonic() + timeout, 0, drained or 100
        for scope in scopes:
            while lagging := _lagging(preview := self.preview(scope, percent=percent), drained):
                if time.monotonic() > deadline:
                    behind = ", ".join(lagging)
                    problem = f"after {timeout:g} s, {behind} is not known to give the new answers"
                    remedy = "the change stays in force; see `gslbdns get peers`"
                    raise FaultError(Fault("--wait", problem, remedy))
                time.sleep(POLL_SECONDS)
            ttl = max(ttl, preview.ttl)
        if not for_caches:
            say("They agree.")
            return
        say(f"They agree. Waiting {ttl} s for the TTL.")
        time.sleep(ttl)
        # If the drain has ended during the wait, the site is taking traffic again.
        if drained and any(self.preview(scope, percent=percent).undrained for scope in scopes):
            problem = "the drain has expired or been lifted meanwhile"
            raise FaultError(Fault("--wait", problem, "drain the site again"))
        say("The TTL has passed.")

    def _remove_expired_lifts(self) -> None:
        """The controller deletes expired lifts from the API, but not from a directory."""
        if not self.session.directory:
            return
        for key, spec in self.expired_drains():
            if spec.lift:
                with contextlib.suppress(StoreError):
                    self.store.delete(DRAIN, key)


def poll(read: Callable[[], T | None], condition: Callable[[T], bool], timeout: float) -> T | None:
    """The first value read that meets `condition`, or None after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while (value := read()) is None or not condition(value):
        if time.monotonic() > deadline:
            return None
        time.sleep(POLL_SECONDS)
    return value


def _namespace_for(session: ReplicaSession, hosts: Sequence[str]) -> str:
    """The session's namespace, unless none was given and the hosts are in another."""
    own = session.effective_namespace(writing=True)
    if session.namespace or not own:
        return own
    if all(session.ask(TraceSpec(host=host), Explanation, own).sites for host in hosts):
        return own
    found = (session.ask_anywhere(TraceSpec(host=host), Explanation) for host in hosts)
    namespaces = {each.namespace for each in found if each.sites} - {""}
    if len(namespaces) != 1:
        return ALL_NAMESPACES if namespaces else own
    [namespace] = namespaces
    say(f"Using the namespace {namespace}, which has {', '.join(hosts)}.", err=True)
    return namespace


def _lagging(preview: Preview, drained: int) -> Sequence[str]:
    """The clusters yet to give the new answers: first the one that is asked, then its peers."""
    applied = preview.ready and preview.settled and not (drained and preview.undrained)
    return preview.lagging if applied else [preview.cluster]


def has_ended(ledger: Ledger, ids: Collection[str]) -> bool:
    return {*(d.id for d in ledger.drains), *(h.id for h in ledger.holds)}.isdisjoint(ids)


def print_moves(moves: Sequence[Move], total: int) -> None:
    shown = moves[:MOVES_SHOWN]
    rows = [
        (m.host, _summary(m.before), _summary(m.after) + " (no healthy site)" * m.loses_last_site)
        for m in shown
    ]
    if rows:
        print_table(("HOST", "FROM", "TO"), rows)
    if total > len(shown):
        say(f"and {total - len(shown)} more")


def _summary(answer: ShownAnswer) -> str:
    if answer.rcode != "NOERROR":
        return answer.rcode
    if len(answer.shares) > 1:
        return ", ".join(f"{'+'.join(s.sites)} {s.percent:g}%" for s in answer.shares)
    return ", ".join(answer.sites) or (f"CNAME {answer.cname}" if answer.cname else "no address")
