"""Persists drains, holds and incumbents in a small ConfigMap, which is written at once."""

import asyncio

from gslbdns.persistence.configmap import PersistedConfigMap
from gslbdns.persistence.format.ledger import LedgerHeader, pack_ledger, unpack_ledger


class LedgerConfigMap(PersistedConfigMap):
    pause_range, cpu_share = (0.2, 0.5), 0.2
    is_urgent = True

    async def _restore(self, data: bytes | None) -> int:
        engine, cluster = self._context.engine, self._context.config.cluster
        if data is None:
            return (await self._compute(pack_ledger(LedgerHeader(cluster), ()))).digest
        header, batches, digest = await self._compute(unpack_ledger(data, cluster))
        for batch in batches:
            engine.restore_ledger(batch)
            await asyncio.sleep(0)
        # Only the first read restores the Drain objects' keys. A later one may list an object that
        # the watch has not yet delivered, which would look deleted and end its drain.
        engine.restore_ledger((), () if self._version else header.drain_objects, header.incumbents)
        return digest

    async def _save(self) -> None:
        state = self._context.engine.view.ledger_snapshot()
        header = LedgerHeader(state.cluster, state.drain_objects, state.incumbents)
        document = await self._compute(pack_ledger(header, state.ledger))
        left_out = f"{document.omitted} drains and holds, the ended ones first"
        self._note_size(left_out if document.omitted else "", "split the hosts among resolvers")
        if document.digest != self._digest:
            await self._write(document.data, document.digest)
