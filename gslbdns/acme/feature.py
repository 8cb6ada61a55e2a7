"""Takes updates from the workers, shares their tokens, and confirms each once it is held twice."""

import asyncio
import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import aclosing, suppress
from http import HTTPStatus
from ipaddress import ip_address

from dns.rcode import Rcode
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from gslbdns.acme.keyring import TsigKeyring
from gslbdns.acme.stores import TokenStore
from gslbdns.acme.tokens import Tokens, TooManyTokensError
from gslbdns.acme.updates import RefusedUpdateError, Update
from gslbdns.aio.file_watcher import watch_files
from gslbdns.aio.waiting import wait_until_set
from gslbdns.dns.node_lookup import NodeLookup
from gslbdns.dns.reply import header_only
from gslbdns.engine.effects import Effects
from gslbdns.feature.interface import Context, Feature
from gslbdns.feature.metrics import gauge, labelled
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault
from gslbdns.model.keys import TokenKey
from gslbdns.model.objects import Key
from gslbdns.model.token import Token
from gslbdns.nameserver.channel import AcmeSettings
from gslbdns.nameserver.process import ForwardedUpdate

log = logging.getLogger(__name__)

CONFIRM_SECONDS = 4.0
SYNC_SECONDS = 1.0
"""How often the store is read, since siblings with no link share tokens only through it."""
UPDATES_PER_SECOND = 100
SHARE_OF_TIME = 0.05
"""These bound what updates can cost the main process, however many workers it has."""
MAX_WAITING = 128


class Acme(Feature, Collector):
    """A replica with no keys takes no update, but still answers with the fleet's tokens."""

    def __init__(self, context: Context, store: TokenStore | None, *, is_api: bool) -> None:
        """`is_api`: the store outlives this replica's machine."""
        self._context = context
        self._store, self._is_api = store, is_api
        self._tokens = Tokens()
        self._stored: dict[TokenKey, Token] = {}
        self._store_fault: Fault | None = None
        self._keyring = TsigKeyring()
        self._takes_updates = False
        self._updates: asyncio.Queue[ForwardedUpdate] = asyncio.Queue(MAX_WAITING)
        self._changed, self._progress = asyncio.Event(), asyncio.Event()
        self._has_keys = asyncio.Event()
        self._outcomes = dict.fromkeys(("accepted", "refused", "failed"), 0)
        context.registry.register(self)
        context.nameserver.on_update = self._enqueue

    def react(self, effects: Effects, gslbs: frozenset[Key]) -> None:
        if effects.tokens:
            self._merge(effects.tokens)
            self._progress.set()
        if self._takes_updates != bool(self._context.config.acme.keys):
            self._serve()

    def faults(self) -> Sequence[Fault]:
        faults = [*self._keyring.faults, *filter(None, [self._store_fault])]
        return faults if self._takes_updates else ()

    def collect(self) -> Iterator[Metric]:
        yield labelled("acme_updates_total", "Signed updates.", self._outcomes, "outcome")
        served = sum(not token.removed for token in self._tokens.by_key.values())
        yield gauge("acme_tokens", "ACME tokens that are served.", served)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._watch_keys())
            tasks.create_task(self._keep_store())
            while True:
                forwarded = await self._updates.get()
                began = time.monotonic()
                if taken := self._take(forwarded):
                    tasks.create_task(self._acknowledge(forwarded, *taken))
                spent = time.monotonic() - began
                await asyncio.sleep(max(1 / UPDATES_PER_SECOND, spent / SHARE_OF_TIME))

    def _enqueue(self, forwarded: ForwardedUpdate) -> bool:
        if has_room := not self._updates.full():
            self._updates.put_nowait(forwarded)
        return has_room

    def _take(self, forwarded: ForwardedUpdate) -> tuple[Update, list[Token]] | None:
        """Applies the update, or else responds and returns None."""
        config, view = self._context.config, self._context.engine.view
        sender = ip_address(forwarded.sender)
        try:
            update = Update(forwarded.packet, self._keyring.keys(config.acme.keys), config)
            if not update.is_query:
                return update, self._apply(update)
            forwarded.respond(update.soa_response(NodeLookup(view.nodes, view.state)))
        except RefusedUpdateError as error:
            log.warning("refused an update from %s: %s", sender, error)
            self._finish(forwarded, "refused", error.response)
        except Exception as error:  # A bug that one packet triggers must lose only that packet.
            log.error("an update from %s failed with %s", sender, type(error).__name__)
            self._finish(forwarded, "failed", header_only(forwarded.packet, Rcode.SERVFAIL))
        return None

    async def _acknowledge(
        self, forwarded: ForwardedUpdate, update: Update, tokens: Sequence[Token]
    ) -> None:
        sender = ip_address(forwarded.sender)
        if not await self._confirm(tokens):
            log.error("an update from %s is held by no store and no other replica", sender)
            self._finish(forwarded, "failed", update.response(Rcode.SERVFAIL))
            return
        self._finish(forwarded, "accepted", update.response())
        for token in tokens:
            verb = "removed" if token.removed else "added"
            log.info("%s %s a token of %s (key %s)", sender, verb, token.name, token.signer)

    def _finish(self, forwarded: ForwardedUpdate, outcome: str, response: bytes) -> None:
        self._outcomes[outcome] += 1
        forwarded.respond(response)

    def _apply(self, update: Update) -> list[Token]:
        nodes, seconds = self._context.engine.view.nodes, self._context.config.acme.token_seconds
        for name, _, removes in update.changes:
            if (
                not removes
                and name in nodes
                and any(r.type == "CNAME" for r in nodes[name].records)
            ):
                raise update.refusal(f"{name} has a CNAME")
            if cut := self._context.engine.view.state.cut_above(name):
                raise update.refusal(f"{cut.name} is delegated to other nameservers")
        try:
            tokens = self._tokens.versions_for(
                update.changes, update.signer, update.signature, self._now(), seconds
            )
        except TooManyTokensError as error:
            raise update.refusal(str(error)) from None
        self._merge(tokens)
        return tokens

    async def _confirm(self, tokens: Sequence[Token]) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(CONFIRM_SECONDS):
                while not all(map(self._is_held, tokens)):
                    self._progress.clear()
                    await wait_until_set(self._progress, SYNC_SECONDS / 4)
                return True
        return False

    def _is_held(self, token: Token) -> bool:
        """A file is not enough in a fleet: with no other copy, no other nameserver answers it."""
        store_counts = self._is_api or not self._context.config.peers
        if store_counts and not token.supersedes(self._stored.get(token.key)):
            return True
        copies = self._context.engine.view.copies(token.key)
        return any(isinstance(copy, Token) and not token.supersedes(copy) for copy in copies)

    def _now(self) -> float:
        return self._context.engine.view.unix_time

    def _merge(self, tokens: Iterable[Token]) -> None:
        if merged := self._tokens.merge(tokens, self._now()):
            self._context.engine.publish({token.key: token for token in merged})
            self._serve()

    def _serve(self) -> None:
        self._takes_updates = bool(self._context.config.acme.keys)
        if self._takes_updates:
            self._has_keys.set()
        settings = AcmeSettings(self._takes_updates, self._tokens.texts_by_name())
        self._context.nameserver.set_acme(settings)
        self._changed.set()
        self._context.wake()

    async def _watch_keys(self) -> None:
        await self._has_keys.wait()
        checks = watch_files(lambda: [each.file for each in self._context.config.acme.keys])
        await asyncio.to_thread(self._keyring.read, self._context.config.acme.keys)
        async with aclosing(checks):
            async for changed in checks:
                if changed:
                    await asyncio.to_thread(self._keyring.read, self._context.config.acme.keys)

    async def _keep_store(self) -> None:
        while True:
            self._changed.clear()
            if expired := self._tokens.expire(self._now()):
                self._context.engine.publish(dict.fromkeys(expired))
                self._serve()
            if self._store and self._takes_updates:
                await self._synchronise(self._store)
            if self._takes_updates or self._tokens.by_key:
                await wait_until_set(self._changed, SYNC_SECONDS)
            else:
                await self._changed.wait()

    async def _synchronise(self, store: TokenStore) -> None:
        """Expired tokens alone cause no write, or replicas whose clocks differ would take turns."""
        try:
            stored = {token.key: token for token in await store.read()}
            self._merge(stored.values())
            known = dict(self._tokens.by_key)
            if any(token.supersedes(stored.get(key)) for key, token in known.items()):
                await store.write(list(known.values()))
                stored = known
        except StoreError as error:
            if error.status == HTTPStatus.CONFLICT:
                self._changed.set()
            else:
                problem = f"ACME tokens are not stored: {error.fault.problem}"
                self._store_fault = Fault(error.fault.place, problem, error.fault.remedy)
        else:
            self._stored, self._store_fault = stored, None
            self._progress.set()
