"""What the three commands share: a namespace, the fleet's ledger, and ways to wait."""

import contextlib
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from gslbdns.claims.drains import DrainObject, DrainSpec, parse_drain
from gslbdns.cli.narration import in_brief
from gslbdns.cli.output import print_table, say
from gslbdns.cli.session import Session
from gslbdns.kube.kinds import DRAIN, key_for
from gslbdns.kube.objects.parsing import parse_change
from gslbdns.kube.store import StoreError
from gslbdns.model.explanation import timestamp
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.listing import Ledger, Move, Preview
from gslbdns.model.objects import Change, Key
from gslbdns.model.trace import TraceSpec

POLL_SECONDS = 0.25
LIFT_SECONDS = 3600
"""A lift acts at once. It lasts this long for the sake of a replica that is restarting."""
IDS_PER_LIFT = 500
MOVES_SHOWN = 20


class Scope(NamedTuple):
    site: str
    host: str = ""


class DrainContext:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.store = session.store
        self.namespace = session.namespace(writing=True)
        self.ledger = self.read_ledger()
        """As it was when the command began."""
        self.namespace = self.namespace or self.ledger.operator_namespace
        self.operator = self.namespace == self.ledger.operator_namespace
        self.whose = "" if self.operator else f" of the namespace {self.namespace}"
        """Follows `host` in a message."""
        self.elsewhere = [] if self.operator else ["name the namespace with -n, or use -A"]
        """The remedy for what may be in another namespace."""

    def read_ledger(self) -> Ledger:
        return self.session.ask(TraceSpec("Drains"), Ledger, self.namespace)

    def preview(self, scope: Scope, *, last_resort: bool = False) -> Preview:
        spec = TraceSpec("DrainPreview", site=scope.site, host=scope.host, last_resort=last_resort)
        return self.session.ask(spec, Preview, self.namespace)

    def expired_drains(self) -> Iterator[tuple[Key, DrainSpec]]:
        """The namespace's Drain objects, lifts included, whose time is up."""
        for obj in self.store.list(DRAIN, self.namespace):
            key = key_for(DRAIN, self.namespace, obj["metadata"]["name"])
            drain = parse_change(Change(key, obj), parse_drain).value
            if isinstance(drain, DrainObject) and drain.has_expired(time.time()):
                yield key, drain.spec

    def ledger_shows(self, holds: Callable[[Ledger], bool], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while not holds(self.read_ledger()):
            if time.monotonic() > deadline:
                return False
            time.sleep(POLL_SECONDS)
        return True

    def confirm(self, holds: Callable[[Ledger], bool], written: str) -> None:
        """So that the next command sees this one's effect, and a wrong place does not pass."""
        timeout = self.session.where.request_timeout
        if not self.ledger_shows(holds, timeout):
            problem = f"{written} is written there, but has not taken effect in {timeout:g} s"
            remedy = "see that the replica reads this source, and `gslbdns get info` for its faults"
            raise FaultError(Fault(self.store.place, problem, remedy))

    def lift(self, ids: Sequence[str], reason: str) -> None:
        self._remove_old_lifts()
        expires = timestamp(time.time() + LIFT_SECONDS)
        for start in range(0, len(ids), IDS_PER_LIFT):
            spec = {"lift": ids[start : start + IDS_PER_LIFT], "reason": reason, "expires": expires}
            key = self.store.create(DRAIN, self.namespace, "lift-", spec)
        self.confirm(lambda ledger: has_ended(ledger, ids), str(key))

    def wait(self, scopes: Collection[Scope], timeout: float, *, drained: bool = False) -> None:
        """Until every nameserver gives the new answers, and the old ones have left the caches."""
        say("Waiting for every nameserver to agree.")
        deadline = time.monotonic() + timeout
        ttl = max(self._agreed(scope, deadline, timeout, drained).ttl for scope in scopes)
        say(f"They agree. Waiting {ttl} s for the TTL.")
        time.sleep(ttl)
        # A drain may have been lifted meanwhile, and then its site is not free of traffic.
        if drained and any(self.preview(scope).undrained for scope in scopes):
            problem = "the drain has expired or been lifted meanwhile"
            raise FaultError(Fault("--wait", problem, "drain the site again"))
        say("The TTL has passed.")

    def _agreed(self, scope: Scope, deadline: float, timeout: float, drained: bool) -> Preview:
        while True:
            now = self.preview(scope)
            applied = now.ready and now.settled and not (drained and now.undrained)
            if applied and not now.lagging:
                return now
            if time.monotonic() > deadline:
                behind = ", ".join(now.lagging if applied else [now.cluster])
                problem = f"after {timeout:g} s, {behind} is not known to give the new answers"
                remedy = "the change stays in force; see `gslbdns get peers`"
                raise FaultError(Fault("--wait", problem, remedy))
            time.sleep(POLL_SECONDS)

    def _remove_old_lifts(self) -> None:
        """The controller does this in a cluster. In a directory, nothing else would."""
        if not self.session.where.directory:
            return
        for key, spec in self.expired_drains():
            if spec.lift:
                with contextlib.suppress(StoreError):
                    self.store.delete(DRAIN, key)


def has_ended(ledger: Ledger, ids: Collection[str]) -> bool:
    return {*(d.id for d in ledger.drains), *(h.id for h in ledger.holds)}.isdisjoint(ids)


def print_moves(moves: Sequence[Move], total: int) -> None:
    shown = moves[:MOVES_SHOWN]
    rows = [
        (m.host, in_brief(m.before), in_brief(m.after) + " (no healthy site)" * m.last)
        for m in shown
    ]
    if rows:
        print_table(("HOST", "FROM", "TO"), rows)
    if total > len(shown):
        say(f"and {total - len(shown)} more")
