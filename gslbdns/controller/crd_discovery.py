"""Finds out which CRDs are installed."""

from collections.abc import Sequence

from msgspec.structs import replace

from gslbdns.aio.waiting import next_tick
from gslbdns.controller.writing.write_errors import WriteErrors
from gslbdns.kube.api.store import KubernetesStore
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Kind

RECHECK_SECONDS = 3.0


class CrdDiscovery:
    def __init__(
        self,
        store: KubernetesStore,
        namespace: str,
        write_errors: WriteErrors,
        kinds: Sequence[Kind],
    ) -> None:
        self.found: set[Kind] = set()
        self._absent: set[Kind] = set()
        self._store = store
        self._namespace = namespace
        self._complaints = write_errors
        self._kinds = kinds

    async def run(self) -> None:
        """Ends once all are found. A CRD that goes later shows in the writes that fail."""
        while missing := [kind for kind in self._kinds if kind not in self.found]:
            for kind in missing:
                await self._look_for(kind)
            await next_tick(RECHECK_SECONDS)

    async def _look_for(self, kind: Kind) -> None:
        none_of_them = replace(kind, required=True, label_selector="gslbdns.io/no-such-label")
        try:
            # Listing an absent kind takes several requests and a TLS handshake.
            if kind in self._absent and not await self._store.may_serve(kind):
                return
            await self._store.list(none_of_them, self._namespace)
        except StoreError as error:
            if error.status == 404:
                self._absent.add(kind)
            # The watch reports every other failure.
            if error.status == 404 and kind.group.endswith(".gslbdns.io"):
                remedy = (
                    "install it with the chart, or `kubectl apply --server-side -f config/crds`"
                )
                name = f"{kind.plural}.{kind.group}"
                self._complaints.add(kind, Fault(name, "its CRD is not installed", remedy))
        else:
            self.found.add(kind)
            self._complaints.clear(kind)
