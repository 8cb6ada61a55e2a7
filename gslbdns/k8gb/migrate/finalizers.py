"""Removes k8gb's finalizers, which make deletions hang once its operator is gone."""

from contextlib import suppress
from typing import NamedTuple

from gslbdns.controller.kinds import DEPLOYMENT
from gslbdns.k8gb.zone_delegations import ZONE_DELEGATION
from gslbdns.kube.api.codec import key_of
from gslbdns.kube.api.store import KubernetesStore, NotInstalledError
from gslbdns.kube.kinds import K8GB_GSLB, K8GB_OLD_GSLB
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Key, Kind, Object

FINALIZERS = ("k8gb.io/finalizer", "k8gb.absa.oss/finalizer", "k8gb.io/legacy-migration-protection")


class ListedObject(NamedTuple):
    kind: Kind
    key: Key
    metadata: Object

    def __str__(self) -> str:
        deleted = ", which completes its deletion" * ("deletionTimestamp" in self.metadata)
        return f"{self.key} of {self.kind.group}{deleted}"


async def find_objects(store: KubernetesStore) -> list[ListedObject]:
    """The objects that have one of k8gb's finalizers. Raises FaultError while k8gb runs."""
    for deployment in filter(_is_running_operator, await store.list(DEPLOYMENT)):
        place = str(key_of(deployment, DEPLOYMENT))
        raise FaultError(Fault(place, "k8gb still runs, and needs its finalizers", "uninstall it"))
    found: list[ListedObject] = []
    for kind in (K8GB_GSLB, K8GB_OLD_GSLB, ZONE_DELEGATION):
        with suppress(NotInstalledError):
            found += (
                ListedObject(kind, key_of(o, kind), o["metadata"]) for o in await store.list(kind)
            )
    return [each for each in found if set(FINALIZERS) & set(each.metadata.get("finalizers", ()))]


async def remove(store: KubernetesStore, found: ListedObject) -> None:
    """Remove only k8gb's finalizers. The patch fails if the list has changed meanwhile."""
    listed, path = found.metadata["finalizers"], "/metadata/finalizers"
    operations = [
        {"op": "test", "path": path, "value": listed},
        {"op": "replace", "path": path, "value": [f for f in listed if f not in FINALIZERS]},
    ]
    await store.patch(found.kind, found.key, operations)


def _is_running_operator(deployment: Object) -> bool:
    containers = deployment["spec"]["template"]["spec"]["containers"]
    has_pods = deployment["spec"].get("replicas") or deployment.get("status", {}).get("replicas")
    return bool(has_pods) and any(each["name"] == "k8gb" for each in containers)
