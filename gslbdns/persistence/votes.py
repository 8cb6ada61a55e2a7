"""Runs the rounds of this cluster's vote on active sites, whenever the engine asks for one."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus

from gslbdns.aio.backoff import Backoff
from gslbdns.aio.waiting import wait_until_set
from gslbdns.engine.effects import Effects
from gslbdns.feature.interface import Context, Feature
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Key
from gslbdns.persistence.vote_stores import VoteStore


class VoteRounds(Feature):
    def __init__(self, context: Context, store: VoteStore) -> None:
        self._context = context
        self._store = store
        self._due = asyncio.Event()
        self._fault: Fault | None = None
        context.engine.enable_voting()

    def react(self, effects: Effects, gslbs: frozenset[Key]) -> None:
        if effects.vote_is_due:
            self._due.set()

    def faults(self) -> Sequence[Fault]:
        return [self._fault] if self._fault and self._context.engine.view.elections().hosts else []

    async def run(self) -> None:
        await self._find_store()
        while True:
            await self._due.wait()
            self._due.clear()
            try:
                await self._round()
            except StoreError as error:
                if error.status != HTTPStatus.CONFLICT:
                    problem = f"this cluster casts no vote on active sites: {error.fault.problem}"
                    self._fault = Fault(error.fault.place, problem, error.fault.remedy)
            else:
                self._fault = None

    async def _find_store(self) -> None:
        """One that exists is read, since it may hold hosts that no Gslb asks for any more."""
        backoff = Backoff(1.0, 60.0)
        while not self._due.is_set():
            with suppress(StoreError):
                if await self._store.exists():
                    self._due.set()
                return
            await wait_until_set(self._due, backoff.next_delay())

    async def _round(self) -> None:
        engine = self._context.engine
        opened = engine.open_vote()
        stored = await self._store.read()
        if (vote := opened.vote(stored)) != stored:
            stored = await self._store.write(vote)
        engine.cast_vote(opened, stored)
        self._context.wake()
