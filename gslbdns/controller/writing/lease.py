"""Leader election on a coordination.k8s.io Lease.

The timestamps in the Lease are only informative. A follower measures on its own clock how long the
Lease has been unchanged, and the leader counts from before it sent its last renewal. So the
leader's term ends first, whatever the clock skew.
"""

import asyncio
import contextlib
import time
from collections.abc import Callable
from datetime import UTC, datetime

from gslbdns.controller.kinds import LEASE
from gslbdns.controller.writing.comparison import section
from gslbdns.controller.writing.write_errors import WriteErrors, log, status_of
from gslbdns.feature.interface import Context
from gslbdns.kube.kinds import key_for
from gslbdns.kube.store import StoreError
from gslbdns.model.objects import Key, Object

TERM_FRACTION = 0.7
"""The fraction of the Lease's duration in which the leader writes. The rest lets writes finish."""
RENEWAL_FRACTION = 0.2
POLL_FRACTION = 0.1
RELEASE_SECONDS = 2.0


class Lease:
    def __init__(self, context: Context, errors: WriteErrors, can_lead: Callable[[], bool]) -> None:
        self._context = context
        self._errors = errors
        self._can_lead = can_lead
        self._identity = ""
        self._term_ends = 0.0
        self._may_hold = False
        """The Lease may name this replica as holder, even if the reply to that write was lost."""
        self._observed: Object = {}
        self._observed_at = 0.0

    def remaining(self) -> float:
        """The seconds for which no other replica can become leader."""
        return max(0.0, self._term_ends - time.monotonic())

    async def run(self) -> None:
        info = self._context.info()
        self._identity = f"{info.replica}_{info.boot}"
        while True:
            began, duration = time.monotonic(), self._context.config.controller.lease_seconds
            if not self._can_lead():
                await self.release()
                await asyncio.sleep(0.1)
                continue
            try:
                async with asyncio.timeout(duration * TERM_FRACTION / 2):
                    await self._acquire_or_renew(duration)
                self._errors.clear(self)
            except (StoreError, TimeoutError) as error:
                if status_of(error) != 409:
                    self._errors.add_failure(self, self._key, error)
            pause = duration * (RENEWAL_FRACTION if self.remaining() else POLL_FRACTION)
            await asyncio.sleep(began + pause - time.monotonic())

    async def release(self) -> None:
        """Let another replica lead at once. If the write fails, the Lease expires by itself."""
        self._term_ends = 0.0
        if not self._may_hold:
            return
        self._may_hold = False
        log.info("no longer leading")
        with contextlib.suppress(StoreError, TimeoutError):
            async with asyncio.timeout(RELEASE_SECONDS):
                lease = await self._context.store.get(LEASE, self._key)
                if lease and section(lease, "spec").get("holderIdentity") == self._identity:
                    await self._write(lease, {**lease["spec"], "holderIdentity": ""})

    @property
    def _key(self) -> Key:
        config = self._context.config
        return key_for(LEASE, config.namespace, f"gslbdns-{config.controller.resolver}")

    async def _acquire_or_renew(self, duration: int) -> None:
        lease = await self._context.store.get(LEASE, self._key)
        spec = section(lease or {}, "spec")
        if self._is_held_by_other(spec):
            self._term_ends, self._may_hold = 0.0, False
            return
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        if spec.get("holderIdentity") != self._identity:
            transitions = spec.get("leaseTransitions", -1) + 1
            spec = {"holderIdentity": self._identity, "leaseTransitions": transitions}
            spec["acquireTime"] = now
        sent, self._may_hold = time.monotonic(), True
        await self._write(lease, {**spec, "renewTime": now, "leaseDurationSeconds": duration})
        if not self.remaining():
            log.info("leading, by %s", self._key)
        self._term_ends, self._observed = sent + duration * TERM_FRACTION, {}

    def _is_held_by_other(self, spec: Object) -> bool:
        # Deleting the Lease does not end its holder's term, so an absent one counts as unchanged.
        if spec and spec != self._observed:
            self._observed, self._observed_at = spec, time.monotonic()
        if self._observed.get("holderIdentity") in (None, "", self._identity):
            return False
        duration: int = self._observed.get("leaseDurationSeconds") or 0
        return time.monotonic() - self._observed_at < duration

    async def _write(self, lease: Object | None, spec: Object) -> None:
        metadata = {"name": self._key.name, "namespace": self._key.namespace}
        if lease is None:
            await self._context.store.create(LEASE, {"metadata": metadata, "spec": spec})
            return
        metadata |= {name: lease["metadata"][name] for name in ("uid", "resourceVersion")}
        await self._context.store.apply(LEASE, {"metadata": metadata, "spec": spec})
