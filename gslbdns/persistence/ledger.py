"""Keeps drains, holds and incumbents in a ConfigMap of their own, which is written at once."""

import asyncio

from gslbdns.persistence.configmap import Keeper
from gslbdns.persistence.format.ledger import LedgerHeader, pack_ledger, unpack_ledger

MIN_PAUSE, MAX_PAUSE = 0.2, 0.5


class LedgerKeeper(Keeper):
    async def _recall(self, data: bytes | None) -> int:
        engine, cluster = self._context.engine, self._context.config.cluster
        if data is None:
            return (await self._compute(pack_ledger(LedgerHeader(cluster), ()))).digest
        header, batches, digest = await self._compute(unpack_ledger(data, cluster))
        for batch in batches:
            engine.recall_ledger(batch)
            await asyncio.sleep(0)
        # A later read may name an object that the watch has yet to deliver, and end its drain.
        engine.recall_ledger((), () if self._version else header.drain_objects, header.incumbents)
        return digest

    async def _save(self) -> None:
        now = self._context.engine.view.ledger_snapshot()
        header = LedgerHeader(now.cluster, now.drain_objects, now.incumbents)
        document = await self._compute(pack_ledger(header, now.ledger))
        left_out = f"{document.omitted} drains and holds, the ended ones first"
        self._note_size(left_out if document.omitted else "", "split the hosts among resolvers")
        if document.digest != self._digest:
            await self._write(document.data, document.digest)

    def _pause(self, cpu_seconds: float) -> float:
        return min(max(MIN_PAUSE, 5 * cpu_seconds), MAX_PAUSE)
