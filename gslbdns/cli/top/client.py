"""Reads one cluster's API, through a context or through a Karmada control plane's proxy."""

import asyncio
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import TYPE_CHECKING

from gslbdns.kube.api.resources import segment
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Object

if TYPE_CHECKING:
    from gslbdns.kube.api.store import KubernetesStore

KARMADA = "cluster.karmada.io"
MEMBERS = f"/apis/{KARMADA}/v1alpha1/clusters"
PAGE_SIZE = 500


@dataclass(frozen=True)
class ClusterClient:
    name: str
    store: "KubernetesStore"
    timeout: float | None
    """Seconds for each request, including any credential plugin that it runs."""
    prefix: str = ""

    @property
    def url(self) -> str:
        return self.store.server + self.prefix

    async def get(self, path: str, **query: str) -> Object:
        try:
            async with asyncio.timeout(self.timeout):
                return await self.store.request(self.prefix + path, query)
        except TimeoutError:
            remedy = "check the cluster and the login, or raise --request-timeout"
            raise FaultError(Fault(self.url, f"no answer in {self.timeout:g} s", remedy)) from None

    async def items(self, path: str, **query: str) -> list[Object]:
        items: list[Object] = []
        while True:
            page = await self.get(path, limit=str(PAGE_SIZE), **query)
            items += page["items"] or ()
            query["continue"] = (page.get("metadata") or {}).get("continue") or ""
            if not query["continue"]:
                return items

    async def list_or_get(self, path: str, name: str | None, **query: str) -> list[Object]:
        if not name:
            return await self.items(path, **query)
        try:
            return [await self.get(f"{path}/{segment(name)}")]
        except StoreError as error:
            if error.status != HTTPStatus.NOT_FOUND or not getattr(error, "details", None):
                raise
            return []

    async def groups(self) -> set[str]:
        return {group["name"] for group in (await self.get("/apis")).get("groups") or ()}

    async def members(self) -> list["ClusterClient"] | None:
        """The member clusters of a Karmada control plane. None for any other cluster."""
        try:
            if KARMADA not in await self.groups():
                return None
        except StoreError as error:
            # A proxy may serve the metrics but not API discovery.
            if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                raise
            return None
        names = sorted(member["metadata"]["name"] for member in await self.items(MEMBERS))
        return [
            replace(self, name=name, prefix=f"{MEMBERS}/{segment(name)}/proxy") for name in names
        ]

    async def uids(self, path: str) -> dict[str, str]:
        """`{path: uid}`, or empty if the API server refuses to show the object."""
        try:
            uid = (await self.get(path))["metadata"].get("uid")
        except StoreError as error:
            if not error.status:
                raise
            return {}
        return {path: uid} if uid else {}


def scoped_path(root: str, namespace: str, plural: str) -> str:
    return f"{root}/namespaces/{segment(namespace)}/{plural}" if namespace else f"{root}/{plural}"
