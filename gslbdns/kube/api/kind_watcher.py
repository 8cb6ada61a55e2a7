"""Lists and watches one kind, retries every failure, and tracks how current its objects are."""

import asyncio
import logging
import time
from collections.abc import Callable
from enum import Enum, auto
from http import HTTPStatus

from gslbdns.aio.backoff import Backoff
from gslbdns.aio.waiting import next_tick
from gslbdns.kube.api.client import ApiError, no_response
from gslbdns.kube.api.discovery import Discovery, UnknownVersionError
from gslbdns.kube.api.reflector import SILENCE_SECONDS, Reflector
from gslbdns.kube.api.resources import missing_rule, not_installed, resource_name
from gslbdns.kube.api.staleness import StalenessCheck
from gslbdns.model.fault import Fault
from gslbdns.model.objects import SourceState

log = logging.getLogger(__name__)

FIRST_DELAY, MAX_DELAY = 0.1, 3.0
GRACE_SECONDS = 2.0
"""A failure is reported only once it has lasted this long."""
POLL_SECONDS = 2.0
"""How often to poll for an absent CRD."""
VANISH_SECONDS = 5.0
"""How long a ready server must report a kind as absent before its objects count as deleted."""
GIVE_UP_SECONDS = 30.0
"""How long failures on an optional kind may delay the first sync."""
_SERVER_WIDE = (0, HTTPStatus.UNAUTHORIZED)
"""The statuses of failures that affect every kind. 0 means that there was no response."""


class KindPhase(Enum):
    UNKNOWN = auto()
    ABSENT = auto()
    """A ready server does not serve the kind."""
    UNREADABLE = auto()
    """An optional kind that was never read, because it is forbidden or in an unknown version."""
    LISTED = auto()


class KindWatcher:
    def __init__(
        self, discovery: Discovery, reflector: Reflector, notify: Callable[[], None]
    ) -> None:
        self._discovery = discovery
        self._reflector = reflector
        self._kind, self._server = reflector.kind, reflector.api.server
        self._staleness = StalenessCheck(reflector)
        self._notify = notify
        self._phase = KindPhase.UNKNOWN
        self._blocks_sync = True
        self._known = False
        """Whether the kind has ever been listed, or found to be absent."""
        self._server_ready = False
        self._fault: Fault | None = None
        self._is_about_kind = False
        """Whether the fault is this kind's alone, unlike a server that cannot be reached."""
        self._healthy = False
        """Whether the last attempt succeeded, in which case another success needs no `notify`."""
        self._failing_since = 0.0
        self._outcome: tuple[object, float] = (None, 0.0)

    def state(self) -> SourceState:
        now, unreadable, fault = time.monotonic(), self._phase is KindPhase.UNREADABLE, self._fault
        if not unreadable and now - self._failing_since < GRACE_SECONDS:
            fault = None
        failing = [self._kind] if fault and self._is_about_kind else []
        if not fault and now - self._reflector.last_response > SILENCE_SECONDS:
            fault = no_response(self._server)
        fault = fault or self._staleness.fault()
        may_lack = unreadable and self._kind.dispensable
        return SourceState(
            synced=not self._blocks_sync,
            stale=bool(fault) and not unreadable,
            partial=not (self._blocks_sync or self._known or may_lack),
            unreadable=frozenset(failing),
            faults=(fault,) if fault else (),
        )

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._staleness.run())
            await self._retry_forever()

    async def _retry_forever(self) -> None:
        backoff = Backoff(FIRST_DELAY, MAX_DELAY, jitter=0.5)
        while True:
            began = time.monotonic()
            try:
                await self._list_and_watch()
            except ApiError as error:
                self._on_error(error)
            except Exception as error:
                log.exception("cannot follow %s", resource_name(self._kind))
                self._reflector.resource_version = ""
                self._fail(Fault(resource_name(self._kind), repr(error), "report this as a bug"))
            # A watch that ends at once backs off like a failure.
            if not self._fault and time.monotonic() - began >= POLL_SECONDS / 2:
                backoff.reset()
            else:
                await asyncio.sleep(backoff.next_delay())

    async def _list_and_watch(self) -> None:
        """Run one watch, after a list if one is needed, or poll once for an absent kind."""
        if self._staleness.rewound:
            self._reflector.resource_version = ""
        if not self._reflector.resource_version:
            settled = self._phase in (KindPhase.ABSENT, KindPhase.UNREADABLE)
            if not settled:
                # Checked first, so that the readiness covers the responses that follow.
                self._server_ready = await self._discovery.is_ready()
            version = await self._discovery.version(self._kind, POLL_SECONDS / 2 if settled else 0)
            if version is None:
                await self._on_absence()
                return
            await self._reflector.relist(version)
            if self._phase is not KindPhase.LISTED:
                self._fault = None
            self._mark_known(KindPhase.LISTED)
        await self._reflector.watch(opened=self._succeed)

    async def _on_absence(self) -> None:
        """Deleting a CRD deletes its objects first, so losing both at once is not trusted yet."""
        self._reflector.last_response = time.monotonic()
        lasted = self._lasted("absent")
        if self._phase is KindPhase.UNREADABLE:
            self._phase = KindPhase.UNKNOWN  # Makes the next attempt check /readyz again.
        elif not self._server_ready:
            self._give_up_if(lasted >= GIVE_UP_SECONDS)
            fault = Fault(self._server, "is not ready", "see what its /readyz reports")
            self._fail(fault, about_kind=False)
        elif self._kind.required or (self._reflector.versions and lasted < VANISH_SECONDS):
            self._fail(not_installed(self._kind))
        else:
            await self._reflector.clear()
            self._mark_known(KindPhase.ABSENT)
            self._succeed()
            await next_tick(POLL_SECONDS)

    def _on_error(self, error: ApiError) -> None:
        fault, status = self._explain(error), error.status
        # After any other failure, list again: etcd may have been restored from a backup, and a
        # watch from a resourceVersion in its future would silently skip events.
        if status not in (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS):
            self._reflector.resource_version = ""
        denied = status == HTTPStatus.FORBIDDEN or isinstance(error, UnknownVersionError)
        unread = self._phase is not KindPhase.LISTED and not self._reflector.versions
        if denied and unread and self._server_ready and not self._kind.required:
            self._phase, self._blocks_sync = KindPhase.UNREADABLE, False
        self._give_up_if(self._lasted(status) >= GIVE_UP_SECONDS and status != 0)
        self._fail(fault, about_kind=status not in _SERVER_WIDE)

    def _explain(self, error: ApiError) -> Fault:
        """The fault for `error`. It names the kind, unless the error affects every kind."""
        kind, fault = self._kind, error.fault
        verb = "watch" if self._reflector.resource_version else "list"
        if error.status == HTTPStatus.FORBIDDEN:
            remedy = missing_rule(kind, "list, watch", kind.namespace)
            return Fault(resource_name(kind), f"this account may not {verb} them", remedy)
        if error.status in _SERVER_WIDE or isinstance(error, UnknownVersionError):
            return fault
        return Fault(resource_name(kind), f"cannot {verb} them: {fault.problem}", fault.remedy)

    def _lasted(self, outcome: object) -> float:
        """The seconds for which every attempt has had this outcome and the same readiness."""
        now, outcome = time.monotonic(), (outcome, self._server_ready)
        if outcome != self._outcome[0]:
            self._outcome = outcome, now
        return now - self._outcome[1]

    def _give_up_if(self, timed_out: bool) -> None:
        """Sync without an optional kind, so that its broken webhook cannot block the start."""
        if timed_out and not self._kind.required:
            self._blocks_sync = False

    def _mark_known(self, phase: KindPhase) -> None:
        self._phase, self._blocks_sync, self._known = phase, False, True
        self._staleness.reset()

    def _fail(self, fault: Fault, *, about_kind: bool = True) -> None:
        if not self._fault:
            self._failing_since = time.monotonic()
        self._fault, self._healthy, self._is_about_kind = fault, False, about_kind
        self._notify()

    def _succeed(self) -> None:
        self._fault, self._outcome = None, (None, 0.0)
        if not self._healthy:
            self._healthy = True
            self._notify()
