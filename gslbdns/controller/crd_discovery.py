"""Finds out which of the CRDs that the controller uses are installed."""

from msgspec.structs import replace

from gslbdns.aio.waiting import next_tick
from gslbdns.controller.kinds import RESOLVER, RESOLVER_INFO
from gslbdns.controller.writing.write_errors import WriteErrors
from gslbdns.kube.api.store import KubernetesStore
from gslbdns.kube.kinds import DNS_ENDPOINT, DRAIN, GSLB, HOST_POLICY
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Kind

RECHECK_SECONDS = 3.0
_CRDS = (RESOLVER_INFO, RESOLVER, GSLB, DRAIN, HOST_POLICY, DNS_ENDPOINT)
_REMEDY = "install it with the chart, or `kubectl apply --server-side -f config/crds`"


async def discover_crds(
    store: KubernetesStore, namespace: str, write_errors: WriteErrors, installed: set[Kind]
) -> None:
    """Add to `installed` until all are found. A CRD deleted later shows up as failed writes."""
    absent: set[Kind] = set()
    while missing := [kind for kind in _CRDS if kind not in installed]:
        for kind in missing:
            no_objects = replace(kind, required=True, label_selector="gslbdns.io/no-such-label")
            try:
                # Listing an absent kind takes several requests and a TLS handshake.
                if kind not in absent or await store.may_serve(kind):
                    await store.list(no_objects, namespace)
                    installed.add(kind)
                    write_errors.clear(kind)
            except StoreError as error:
                if error.status == 404:  # The watch reports every other failure.
                    absent.add(kind)
                    if kind.group.endswith(".gslbdns.io"):
                        name = f"{kind.plural}.{kind.group}"
                        write_errors.add(kind, Fault(name, "its CRD is not installed", _REMEDY))
        await next_tick(RECHECK_SECONDS)
