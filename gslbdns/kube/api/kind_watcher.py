"""Keeps one kind followed through every failure, and knows how far to trust it."""

import asyncio
import logging
import time
from collections.abc import Callable
from enum import Enum, auto
from http import HTTPStatus

from gslbdns.aio.backoff import Backoff
from gslbdns.aio.waiting import next_tick
from gslbdns.kube.api.client import Api, ApiError, silence
from gslbdns.kube.api.discovery import Discovery, UnknownVersionError
from gslbdns.kube.api.reflector import SILENCE_SECONDS, Reflector
from gslbdns.kube.api.resources import missing_rule, not_installed, resource_name
from gslbdns.kube.api.staleness import StalenessCheck
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Kind, SourceState

log = logging.getLogger(__name__)

FIRST_DELAY, MAX_DELAY = 0.1, 3.0
GRACE_SECONDS = 2.0
"""A failure that a retry mends this soon is not reported."""
POLL_SECONDS = 2.0
"""How often to look for an absent CRD."""
VANISH_SECONDS = 5.0
"""How long a ready server must deny a kind before its objects count as deleted."""
GIVE_UP_SECONDS = 30.0
"""How long a server that keeps failing on an optional kind may hold up the first sync."""


class Phase(Enum):
    UNKNOWN = auto()
    ABSENT = auto()
    """A ready server has no such kind."""
    CLOSED = auto()
    """The kind is optional and has not been read: it is forbidden, or in an unknown version."""
    LISTED = auto()


class KindWatcher:
    def __init__(
        self,
        api: Api,
        discovery: Discovery,
        kind: Kind,
        reflector: Reflector,
        notify: Callable[[], None],
    ) -> None:
        self._api = api
        self._discovery = discovery
        self._kind = kind
        self._reflector = reflector
        self._witness = StalenessCheck(api, reflector)
        self._notify = notify
        self._phase = Phase.UNKNOWN
        self._awaited = True
        """Whether the first sync still waits for this kind."""
        self._known = False
        """Whether its objects, or that it has none, have ever been known."""
        self._server_ready = False
        self._fault: Fault | None = None
        self._sound = False
        """Whether the last attempt succeeded. One more success is then no news."""
        self._failing_since = 0.0
        self._outcome: tuple[object, float] = (None, 0.0)

    def state(self) -> SourceState:
        now, closed, fault = time.monotonic(), self._phase is Phase.CLOSED, self._fault
        if not closed and now - self._failing_since < GRACE_SECONDS:
            fault = None
        if not fault and now - self._reflector.heard > SILENCE_SECONDS:
            fault = silence(self._api.server)
        fault = fault or self._witness.doubt()
        return SourceState(
            synced=not self._awaited,
            stale=bool(fault) and not closed,
            partial=not self._awaited and not self._known,
            unreadable=frozenset([self._kind] if fault else []),
            faults=(fault,) if fault else (),
        )

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._witness.run())
            await self._keep_following()

    async def _keep_following(self) -> None:
        backoff = Backoff(FIRST_DELAY, MAX_DELAY, jitter=0.5)
        while True:
            began = time.monotonic()
            try:
                await self._follow()
            except ApiError as error:
                self._take_error(error)
            except Exception as error:
                log.exception("cannot follow %s", resource_name(self._kind))
                self._reflector.position = ""
                self._fail(Fault(resource_name(self._kind), repr(error), "report this as a bug"))
            # A watch that ends at once is paced like a failure.
            if not self._fault and time.monotonic() - began >= POLL_SECONDS / 2:
                backoff.reset()
            else:
                await asyncio.sleep(backoff.next_delay())

    async def _follow(self) -> None:
        """One watch, after a list if need be; or one look for an absent kind."""
        if self._witness.rewound:
            self._reflector.position = ""
        if not self._reflector.position:
            settled = self._phase in (Phase.ABSENT, Phase.CLOSED)
            if not settled:
                # Asked first, so that it vouches for the answers that follow.
                self._server_ready = await self._discovery.is_ready()
            version = await self._discovery.version(self._kind, POLL_SECONDS / 2 if settled else 0)
            if version is None:
                await self._take_absence()
                return
            await self._reflector.relist(version)
            if self._phase is not Phase.LISTED:
                self._fault = None
            self._know(Phase.LISTED)
        await self._reflector.watch(opened=self._succeed)

    async def _take_absence(self) -> None:
        """Deleting a CRD deletes its objects first, so it is suspect for them to vanish with it."""
        self._reflector.heard = time.monotonic()
        lasted = self._lasted("absent")
        if self._phase is Phase.CLOSED:
            self._phase = Phase.UNKNOWN  # The server's readiness is old news: ask again.
        elif not self._server_ready:
            self._give_up_if(lasted >= GIVE_UP_SECONDS)
            self._fail(Fault(self._api.server, "is not ready", "see what its /readyz reports"))
        elif self._kind.required or (self._reflector.held and lasted < VANISH_SECONDS):
            self._fail(not_installed(self._kind))
        else:
            await self._reflector.clear()
            self._know(Phase.ABSENT)
            self._succeed()
            await next_tick(POLL_SECONDS)

    def _take_error(self, error: ApiError) -> None:
        fault, status = self._explain(error), error.status
        # After any other failure the server may have been restored from a backup, and a watch
        # from a position that it has yet to reach would pass over events without a word.
        if status not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
            self._reflector.position = ""
        barred = status == HTTPStatus.FORBIDDEN or isinstance(error, UnknownVersionError)
        unread = self._phase is not Phase.LISTED and not self._reflector.held
        if barred and unread and self._server_ready and not self._kind.required:
            self._phase, self._awaited = Phase.CLOSED, False
        self._give_up_if(self._lasted(status) >= GIVE_UP_SECONDS and status != 0)
        self._fail(fault)

    def _explain(self, error: ApiError) -> Fault:
        """Name the kind, unless the trouble is the same for every kind."""
        kind, fault = self._kind, error.fault
        verb = "watch" if self._reflector.position else "list"
        if error.status == HTTPStatus.FORBIDDEN:
            remedy = missing_rule(kind, "list, watch", kind.namespace)
            return Fault(resource_name(kind), f"this account may not {verb} them", remedy)
        if error.status in (0, HTTPStatus.UNAUTHORIZED) or isinstance(error, UnknownVersionError):
            return fault
        return Fault(resource_name(kind), f"cannot {verb} them: {fault.problem}", fault.remedy)

    def _lasted(self, outcome: object) -> float:
        """For how many seconds every attempt has ended this way, with the server as ready."""
        now, outcome = time.monotonic(), (outcome, self._server_ready)
        if outcome != self._outcome[0]:
            self._outcome = outcome, now
        return now - self._outcome[1]

    def _give_up_if(self, hopeless: bool) -> None:
        """Another project's broken conversion webhook must not keep a nameserver from starting."""
        if hopeless and not self._kind.required:
            self._awaited = False

    def _know(self, phase: Phase) -> None:
        self._phase, self._awaited, self._known = phase, False, True
        self._witness.reset()

    def _fail(self, fault: Fault) -> None:
        if not self._fault:
            self._failing_since = time.monotonic()
        self._fault, self._sound = fault, False
        self._notify()

    def _succeed(self) -> None:
        self._fault, self._outcome = None, (None, 0.0)
        if not self._sound:
            self._sound = True
            self._notify()
