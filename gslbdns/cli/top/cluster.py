"""One way to one cluster: a context, or a Karmada control plane's proxy to a member."""

import asyncio
from dataclasses import dataclass, replace
from http import HTTPStatus

from gslbdns.kube.api.resources import segment
from gslbdns.kube.api.store import KubernetesStore
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Object

KARMADA = "cluster.karmada.io"
MEMBERS = f"/apis/{KARMADA}/v1alpha1/clusters"
PAGE_SIZE = 500


@dataclass(frozen=True)
class Cluster:
    name: str
    store: KubernetesStore
    timeout: float | None
    """For each request, the login included."""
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

    async def named(self, path: str, name: str | None, **query: str) -> list[Object]:
        """The list at `path`, or the one object in it that has this name, if there is one."""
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

    async def members(self) -> list["Cluster"] | None:
        """None unless this is a Karmada control plane."""
        try:
            if KARMADA not in await self.groups():
                return None
        except StoreError as error:
            # A proxy may offer the metrics and keep discovery to itself.
            if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                raise
            return None
        names = sorted(member["metadata"]["name"] for member in await self.items(MEMBERS))
        return [
            replace(self, name=name, prefix=f"{MEMBERS}/{segment(name)}/proxy") for name in names
        ]

    async def uids(self, path: str) -> dict[str, str]:
        """`{path: uid}`, or nothing where this account may not see the object."""
        try:
            uid = (await self.get(path))["metadata"].get("uid")
        except StoreError as error:
            if not error.status:
                raise
            return {}
        return {path: uid} if uid else {}


def scoped(root: str, namespace: str, plural: str) -> str:
    return f"{root}/namespaces/{segment(namespace)}/{plural}" if namespace else f"{root}/{plural}"
