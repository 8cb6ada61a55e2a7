"""Runs the ledger and hosts ConfigMaps, and tells each when its content may have changed."""

import asyncio
from collections.abc import Sequence

from gslbdns.controller.writing.write_errors import WriteErrors
from gslbdns.controller.writing.writer import Writer
from gslbdns.engine.effects import Effects
from gslbdns.feature.interface import Context, Feature
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Key
from gslbdns.persistence.hosts import HostsConfigMap
from gslbdns.persistence.ledger import LedgerConfigMap


class ConfigMapPersistence(Feature):
    """Writes bypass the writer's backlog, so that a drain never waits behind status updates."""

    def __init__(self, context: Context, writer: Writer) -> None:
        self.loading = True
        self._context = context
        self._writer = writer
        self._errors = WriteErrors()
        self._ledger = LedgerConfigMap(context, writer, self._errors, "ledger")
        self._hosts = HostsConfigMap(context, writer, self._errors, "hosts")
        self._leading = False
        self._config = context.config

    def prepare(self) -> None:
        self.loading = self._ledger.loading or self._hosts.loading

    def react(self, effects: Effects, gslbs: frozenset[Key]) -> None:
        was_leading, self._leading = self._leading, self._writer.leading
        if self._leading and not was_leading:
            self._ledger.note_leading()
            self._hosts.note_leading()
        if effects.ledger_changed:
            self._ledger.note_change()
        if effects.should_persist or self._context.config is not self._config:
            self._config = self._context.config
            self._hosts.note_change()
        self._hosts.tick()

    def faults(self) -> Sequence[Fault]:
        return self._errors.faults()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._ledger.run())
            tasks.create_task(self._hosts.run())
