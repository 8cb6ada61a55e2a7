"""The Lease and the applier, shared by every feature that writes to the cluster."""

import asyncio
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gslbdns.controller.plan import Event
from gslbdns.controller.writing.applier import Applier
from gslbdns.controller.writing.backlog import Backlog, Plans
from gslbdns.controller.writing.lease import Lease
from gslbdns.controller.writing.write_errors import WriteErrors
from gslbdns.engine.effects import Effects
from gslbdns.feature.interface import Context, Feature
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Change, Key, Kind

if TYPE_CHECKING:
    from gslbdns.kube.api.store import KubernetesStore


class Writer(Feature):
    """Every replica keeps its plans current, so a new leader only has the difference to write."""

    def __init__(self, context: Context, store: "KubernetesStore") -> None:
        self.write_errors = WriteErrors()
        self._context = context
        self._backlog = Backlog()
        self._lease = Lease(context, self.write_errors, lambda: self.can_write)
        self._applier = Applier(context, store, self._backlog, self.write_errors, self._term_left)

    def planner(self, name: str, owns: Sequence[Kind] = (), statuses: Sequence[Kind] = ()) -> Plans:
        """Register the kinds that a planner creates, and those whose status it writes.

        Call it before the watch starts. The planner's own feature must watch those kinds.
        """
        return self._backlog.planner(name, owns, statuses)

    def emit(self, event: Event) -> None:
        if self.leading:
            self._applier.emit(event)

    @property
    def can_write(self) -> bool:
        source, view = self._context.source, self._context.engine.view
        return source.synced and not source.stale and view.source.synced and view.state.ready

    @property
    def leading(self) -> bool:
        return self._term_left() > 0

    def observe(self, changes: Sequence[Change]) -> None:
        self._backlog.observe(changes, time.monotonic())

    def react(self, effects: Effects, gslbs: frozenset[Key]) -> None:
        self._applier.wake()

    def faults(self) -> Sequence[Fault]:
        return self.write_errors.faults()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._lease.run())
                tasks.create_task(self._applier.run())
        finally:
            await self._lease.release()

    def _term_left(self) -> float:
        return self._lease.remaining() if self.can_write else 0.0
