"""The store over the Kubernetes API."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from http import HTTPStatus
from typing import TypeVar

from gslbdns.config.schema import KubernetesConfig
from gslbdns.kube.api.client import Api, ApiError, ApiRequest
from gslbdns.kube.api.codec import tidy
from gslbdns.kube.api.discovery import Discovery
from gslbdns.kube.api.kind_watcher import POLL_SECONDS
from gslbdns.kube.api.login import find_login
from gslbdns.kube.api.resources import (
    collection_path,
    is_rbac_refusal,
    missing_rule,
    not_installed,
    segment,
)
from gslbdns.kube.api.watch_set import WatchSet
from gslbdns.kube.kinds import api_version, key_for
from gslbdns.kube.store import Observer, StoreError, defaulted_key
from gslbdns.model.fault import Fault
from gslbdns.model.objects import Key, Kind, Object

T = TypeVar("T")

APPLY = "application/apply-patch+yaml; charset=utf-8"
"""The charset stops the `kubernetes` package from re-encoding the body."""
PATCH = "application/json-patch+json"
_RETRY = "read it again, then retry"


class NotInstalledError(StoreError):
    """The kind has no CRD, so it has no objects."""


class KubernetesStore:
    """Raises FaultError if there are no usable credentials. Connects on first use."""

    def __init__(self, config: KubernetesConfig) -> None:
        login = find_login(config)
        self.server = login.server
        self.namespace = login.namespace
        """The namespace of the kubeconfig's context, or of the pod."""
        self._api = Api(login)
        self._discovery = Discovery(self._api)
        self._versions: dict[Kind, str] = {}

    async def watch(self, kinds: Sequence[Kind], observer: Observer) -> None:
        await WatchSet(self._api, self._discovery, kinds, observer).run()

    async def list(self, kind: Kind, namespace: str = "") -> Sequence[Object]:
        """Fails with 404 if the kind's CRD is not installed."""
        namespace = namespace or kind.namespace

        async def read(version: str) -> Sequence[Object]:
            path = collection_path(kind, version, namespace)
            items = await self.items(path, {"labelSelector": kind.label_selector})
            return [tidy(obj, kind, version) for obj in items]

        return await self._call(kind, "list", key_for(kind, namespace, ""), read)

    async def get(self, kind: Kind, key: Key) -> Object | None:
        async def read(version: str) -> Object:
            request = ApiRequest("GET", _path(kind, version, key))
            return tidy(await self._api.request(request), kind, version)

        try:
            return await self._call(kind, "get", key, read)
        except StoreError as error:
            if not _is_gone(error):
                raise
            return None

    async def create(self, kind: Kind, obj: Object) -> Object:
        key = _key_of(kind, obj)

        async def write(version: str) -> Object:
            path, body = collection_path(kind, version, key.namespace), _body(kind, version, obj)
            request = ApiRequest("POST", path, {"fieldManager": "gslbdns"}, body)
            return tidy(await self._api.request(request), kind, version)

        return await self._call(kind, "create", key, write)

    async def apply(
        self, kind: Kind, obj: Object, *, status: bool = False, manager: str = "gslbdns"
    ) -> Object:
        """A missing object is created even with a `resourceVersion`. Only a `uid` prevents that.

        The server ignores the `uid` in a custom resource's status. A write that reaches a recreated
        object of the same name still raises 409 here, so that the caller reconciles it again.
        """
        key, subresource = _key_of(kind, obj), "status" if status else ""
        query = {"fieldManager": manager, "force": "true"}

        async def write(version: str) -> Object:
            path = f"{_path(kind, version, key)}/{subresource}".rstrip("/")
            request = ApiRequest("PATCH", path, query, _body(kind, version, obj), APPLY)
            return tidy(await self._api.request(request), kind, version)

        result = await self._call(kind, "patch", key, write, subresource)
        if obj["metadata"].get("uid") not in (None, "", result["metadata"]["uid"]):
            raise _changed(key)
        return result

    async def overwrite_status(self, kind: Kind, obj: Object) -> Object:
        """Replace each top-level status field that `obj` has. Its `uid` is a precondition.

        Server-side apply can neither empty a map nor remove another field manager's entries.
        """
        key, metadata, status = _key_of(kind, obj), obj["metadata"], obj["status"]
        checks = [
            {"op": "test", "path": f"/metadata/{name}", "value": metadata[name]}
            for name in ("uid", "resourceVersion")
            if metadata.get(name)
        ]

        async def write(operations: Sequence[Object], version: str) -> Object:
            path, query = f"{_path(kind, version, key)}/status", {"fieldManager": "gslbdns"}
            request = ApiRequest("PATCH", path, query, [*checks, *operations], PATCH)
            return tidy(await self._api.request(request), kind, version)

        by_field = [{"op": "add", "path": f"/status/{f}", "value": v} for f, v in status.items()]
        whole_status = [
            {"op": "test", "path": "/status", "value": None},
            {"op": "add", "path": "/status", "value": status},
        ]
        for operations in (by_field, whole_status):
            try:
                return await self._call(kind, "patch", key, partial(write, operations), "status")
            except ApiError as error:
                # A 422 without causes means that the patch did not apply, not a bad result.
                if error.status != HTTPStatus.UNPROCESSABLE_ENTITY or error.details.get("causes"):
                    raise
        raise _changed(key)

    async def patch(self, kind: Kind, key: Key, operations: Sequence[Object]) -> None:
        """Apply a JSON patch. Succeeds if the object is gone."""

        async def write(version: str) -> None:
            path = _path(kind, version, key)
            await self._api.request(ApiRequest("PATCH", path, None, operations, PATCH))

        await self._call_unless_gone(kind, "patch", key, write)

    async def username(self) -> str:
        """The name that the server knows this client by. Empty if it does not say."""
        group = "authentication.k8s.io/v1"
        review = {"apiVersion": group, "kind": "SelfSubjectReview"}
        try:
            path = f"/apis/{group}/selfsubjectreviews"
            reply = await self._api.request(ApiRequest("POST", path, body=review))
        except ApiError:
            return ""
        return str(reply.get("status", {}).get("userInfo", {}).get("username", ""))

    async def delete(self, kind: Kind, key: Key, *, uid: str = "") -> None:
        options = {"propagationPolicy": "Background", "preconditions": {"uid": uid or None}}

        async def write(version: str) -> None:
            await self._api.request(ApiRequest("DELETE", _path(kind, version, key), body=options))

        await self._call_unless_gone(kind, "delete", key, write)

    async def may_serve(self, kind: Kind) -> bool:
        """A cheap check from cached discovery. Only `list` proves that a kind is absent."""
        return await self._discovery.version(kind, POLL_SECONDS) is not None

    async def request(self, path: str, query: Mapping[str, str] | None = None) -> Object:
        """GET any path of the API, such as `/apis/metrics.k8s.io/v1beta1/nodes`."""
        return await self._api.request(ApiRequest("GET", path, query))

    async def items(self, path: str, query: Mapping[str, str] | None = None) -> Sequence[Object]:
        """Every item at `path`. Lists once more if the snapshot expires between pages."""

        async def read() -> Sequence[Object]:
            pages = self._api.pages(path, query or {})
            return [item async for page in pages for item in page["items"]]

        try:
            return await read()
        except ApiError as error:
            if error.status != HTTPStatus.GONE:
                raise
        return await read()

    async def close(self) -> None:
        await self._api.close()

    async def _call(
        self,
        kind: Kind,
        verb: str,
        key: Key,
        action: Callable[[str], Awaitable[T]],
        subresource: str = "",
    ) -> T:
        """Run `action` with the kind's served version, and name the object in any error."""
        place = str(key) if key.name else kind.name
        try:
            if kind in self._versions:
                try:
                    return await action(self._versions[kind])
                except ApiError as error:
                    if error.status != HTTPStatus.NOT_FOUND or error.details.get("name"):
                        raise
            return await action(await self._discover(kind))
        except ApiError as error:
            fault, status = error.fault, error.status
            problem, remedy = f"cannot {verb}: {fault.problem}", fault.remedy
            if is_rbac_refusal(error):
                # The server checks `create` too, where an apply makes a new object.
                verbs = "create, patch" if verb == "patch" and not subresource else verb
                remedy = missing_rule(kind, verbs, key.namespace, subresource)
            elif _is_other_uid(error):
                status, remedy = HTTPStatus.CONFLICT, _RETRY
            elif not status:
                problem = f"cannot {verb}: {fault.place}: {fault.problem}"
            named = Fault(place, problem, remedy, fault.code)
            raise ApiError(named, status, error.details) from error

    async def _call_unless_gone(
        self, kind: Kind, verb: str, key: Key, action: Callable[[str], Awaitable[None]]
    ) -> None:
        try:
            await self._call(kind, verb, key, action)
        except StoreError as error:
            if not _is_gone(error):
                raise

    async def _discover(self, kind: Kind) -> str:
        version = await self._discovery.version(kind)
        if version is None:
            if not await self._discovery.is_ready():
                fault = Fault(self.server, "the API server is not ready", "retry when it is")
                raise ApiError(fault, HTTPStatus.SERVICE_UNAVAILABLE)
            version = await self._discovery.version(kind)
        if version is None:
            self._versions.pop(kind, None)
            raise NotInstalledError(not_installed(kind), HTTPStatus.NOT_FOUND)
        self._versions[kind] = version
        return version


def _key_of(kind: Kind, obj: Object) -> Key:
    metadata = obj.get("metadata", {})
    return defaulted_key(kind, metadata.get("namespace"), metadata.get("name", ""))


def _path(kind: Kind, version: str, key: Key) -> str:
    return f"{collection_path(kind, version, key.namespace or 'default')}/{segment(key.name)}"


def _body(kind: Kind, version: str, obj: Object) -> Object:
    return obj | {"apiVersion": api_version(kind, version), "kind": kind.name}


def _changed(key: Key) -> StoreError:
    return StoreError(Fault(str(key), "it has changed", _RETRY), HTTPStatus.CONFLICT)


def _is_gone(error: StoreError) -> bool:
    """Whether the object is absent. A 404 that does not name it may be about the path."""
    if isinstance(error, ApiError):
        return error.status == HTTPStatus.NOT_FOUND and bool(error.details.get("name"))
    return isinstance(error, NotInstalledError)


def _is_other_uid(error: ApiError) -> bool:
    """Whether a `uid` precondition failed, which server-side apply reports as a 422."""
    return any(cause.get("field") == "metadata.uid" for cause in error.details.get("causes", ()))
