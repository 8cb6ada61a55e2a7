"""Asks a cluster's replicas through the Kubernetes API, by a Trace for each question."""

import contextlib
import time
from collections.abc import Sequence
from http import HTTPStatus
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from gslbdns.cli.blocking_store import BlockingStore
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Key, Object
from gslbdns.model.trace import TRACE, Reply, TraceSpec

T = TypeVar("T")

USUAL_NAMESPACE = "gslbdns"
LINGER_SECONDS = 0.7
"""Nothing says how many replicas there are, so this is how long the others get after the first."""

_DIRECTLY = "ask a replica itself: `kubectl port-forward POD 8080`, and --server 127.0.0.1:8080"


class Tracer:
    def __init__(self, store: BlockingStore, home: str, timeout: float) -> None:
        self.replies: Sequence[Reply] = ()
        """To the last question, the best first."""
        self._store = store
        self._home = home
        self._timeout = timeout
        self._operator_namespace = ""

    def ask(self, spec: TraceSpec, shape: type[T], namespace: str) -> tuple[T, bool]:
        """The answer, and whether its replica is ready. No `namespace` means the operator's."""
        namespace = namespace or self.operator_namespace()
        first = reply = self._best(spec, namespace)
        while reply.next:
            reply = self._best(replace(spec, after=reply.next, boot=first.boot), namespace)
            first.result["items"] += reply.result["items"]
        return self.read(first.result, shape), first.ready

    def operator_namespace(self) -> str:
        """Every reply names it, also one that refuses."""
        if not self._operator_namespace:
            try:
                self._trace(TraceSpec("Peers"), self._home)
            except StoreError as error:
                if error.status not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
                    raise
        return self._operator_namespace or USUAL_NAMESPACE

    def read(self, document: object, shape: type[T]) -> T:
        try:
            return msgspec.convert(document, shape)
        except msgspec.ValidationError as error:
            problem = f"a reply is not one of this version of gslbdns ({error})"
            remedy = "use the version that the replicas run"
            raise FaultError(Fault(self._store.place, problem, remedy)) from None

    def _best(self, spec: TraceSpec, namespace: str) -> Reply:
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
            fault = replace(error.fault, remedy=f"{error.fault.remedy}, or {_DIRECTLY}")
            raise StoreError(fault, error.status) from None
        try:
            self.replies = sorted(self._collect(key, spec), key=_rank)
        finally:
            with contextlib.suppress(StoreError):  # It expires anyway.
                self._store.delete(TRACE, key)
        self._operator_namespace = self.replies[0].operator_namespace
        return self.replies

    def _collect(self, key: Key, spec: TraceSpec) -> list[Reply]:
        deadline, pause = time.monotonic() + self._timeout, 0.02
        wants_all = spec.ask in ("Explain", "Info")
        while True:
            time.sleep(pause)
            trace: Object = self._store.get(TRACE, key) or {}
            replies = self.read(trace.get("status", {}).get("replies", []), list[Reply])
            good = spec.boot or any(reply.ready and not reply.declared for reply in replies)
            if replies and ((good and not wants_all) or time.monotonic() > deadline):
                return replies
            if time.monotonic() > deadline:
                problem = f"no replica has replied to a Trace in {self._timeout:g} s"
                remedy = (
                    "see that one runs, with the controller on, not in shadow mode, and with the "
                    f"rules of config/rbac/traces.yaml; or {_DIRECTLY}"
                )
                raise FaultError(Fault(self._store.place, problem, remedy))
            if replies:
                deadline = min(deadline, time.monotonic() + LINGER_SECONDS)
            pause = min(pause * 1.5, 0.2)


def _rank(reply: Reply) -> tuple[object, ...]:
    """A declared resolver has only some of the hosts, so it speaks only of one that it has."""
    unmatched = not reply.result.get("matched")
    return bool(reply.error), not reply.ready, unmatched, reply.declared, reply.replica
