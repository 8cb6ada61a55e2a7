"""Queries a cluster's replicas through the Kubernetes API, with one Trace for each request."""

import contextlib
import time
from collections.abc import Sequence
from http import HTTPStatus
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from gslbdns.cli.replicas.blocking_store import BlockingStore
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Key, Object
from gslbdns.model.trace import TRACE, Reply, TraceSpec

T = TypeVar("T")

DEFAULT_OPERATOR_NAMESPACE = "gslbdns"
LINGER_SECONDS = 0.7
"""How long to wait for more replies after the first, since the number of replicas is unknown."""

_USE_HTTP = "ask a replica itself: `kubectl port-forward POD 8080`, and --server 127.0.0.1:8080"


class TraceClient:
    def __init__(self, store: BlockingStore, user_namespace: str, timeout: float) -> None:
        self.replies: Sequence[Reply] = ()
        """The replies to the latest Trace, the most useful first."""
        self._store = store
        self._user_namespace = user_namespace
        self._timeout = timeout
        self._operator_namespace = ""

    def ask(self, spec: TraceSpec, model: type[T], namespace: str) -> tuple[T, bool]:
        """The result, and whether its replica is ready. `namespace` defaults to the operator's."""
        namespace = namespace or self._find_operator_namespace()
        first = reply = self._best_reply(spec, namespace)
        while reply.next:
            reply = self._best_reply(replace(spec, after=reply.next, boot=first.boot), namespace)
            first.result["items"] += reply.result["items"]
        return self.decode(first.result, model), first.ready

    def _find_operator_namespace(self) -> str:
        """Every reply names the operator's namespace, even an error, so any Trace finds it."""
        if not self._operator_namespace:
            try:
                self._trace(TraceSpec("Peers"), self._user_namespace)
            except StoreError as error:
                if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                    raise
        return self._operator_namespace or DEFAULT_OPERATOR_NAMESPACE

    def decode(self, document: object, model: type[T]) -> T:
        try:
            return msgspec.convert(document, model)
        except msgspec.ValidationError as error:
            problem = f"a reply is not one of this version of gslbdns ({error})"
            remedy = "use the version that the replicas run"
            raise FaultError(Fault(self._store.place, problem, remedy)) from None

    def _best_reply(self, spec: TraceSpec, namespace: str) -> Reply:
        reply = self._trace(spec, namespace)[0]
        if reply.error:
            raise FaultError(Fault(reply.replica, reply.error, ""))
        return reply

    def _trace(self, spec: TraceSpec, namespace: str) -> Sequence[Reply]:
        try:
            key = self._store.create(TRACE, namespace, "cli-", msgspec.to_builtins(spec))
        except StoreError as error:
            if error.status and error.status < HTTPStatus.INTERNAL_SERVER_ERROR:
                raise
            fault = replace(error.fault, remedy=f"{error.fault.remedy}, or {_USE_HTTP}")
            raise StoreError(fault, error.status) from None
        try:
            self.replies = sorted(self._poll_replies(key, spec), key=_preference)
        finally:
            with contextlib.suppress(StoreError):  # A leftover Trace expires.
                self._store.delete(TRACE, key)
        self._operator_namespace = self.replies[0].operator_namespace
        return self.replies

    def _poll_replies(self, key: Key, spec: TraceSpec) -> list[Reply]:
        deadline, pause = time.monotonic() + self._timeout, 0.02
        wants_all = spec.ask in ("Explain", "Info")
        while True:
            time.sleep(pause)
            trace: Object = self._store.get(TRACE, key) or {}
            replies = self.decode(trace.get("status", {}).get("replies", []), list[Reply])
            conclusive = spec.boot or any(reply.ready and not reply.declared for reply in replies)
            if replies and ((conclusive and not wants_all) or time.monotonic() > deadline):
                return replies
            if time.monotonic() > deadline:
                problem = f"no replica has replied to a Trace in {self._timeout:g} s"
                remedy = (
                    "see that one runs, with the controller on, not in shadow mode, and with the "
                    f"rules of config/rbac/traces.yaml; or {_USE_HTTP}"
                )
                raise FaultError(Fault(self._store.place, problem, remedy))
            if replies:
                deadline = min(deadline, time.monotonic() + LINGER_SECONDS)
            pause = min(pause * 1.5, 0.2)


def _preference(reply: Reply) -> tuple[object, ...]:
    """A declared resolver serves only some hosts, so prefer its reply only if it has the host."""
    unmatched = not reply.result.get("matched")
    return bool(reply.error), not reply.ready, unmatched, reply.declared, reply.replica
