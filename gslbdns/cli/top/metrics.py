"""Reads one cluster's `metrics.k8s.io`."""

from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Generic, NamedTuple, TypeVar

import msgspec

from gslbdns.cli.top.behind import Behind, behind
from gslbdns.cli.top.cluster import Cluster, scoped
from gslbdns.cli.top.usage import Node, Pod, Usage
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Object
from gslbdns.model.value import Value

METRICS = "/apis/metrics.k8s.io/v1beta1"

Row = TypeVar("Row", Pod, Node)
_Quantities = dict[str, str | float]


class Question(NamedTuple):
    name: str | None = None
    namespace: str | None = None
    """None is each context's own, and empty is all of them."""
    selector: str = ""
    field_selector: str = ""
    host: str | None = None
    with_nodes: bool = False
    capacity: bool = False


@dataclass
class Reading(Generic[Row]):
    rows: list[Row] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    namespace: str = ""
    behind: Behind | None = None


class _Measured(Value, frozen=True):
    name: str = ""
    usage: _Quantities = msgspec.field(default_factory=dict)


class _PodMetrics(Value, frozen=True):
    containers: tuple[_Measured, ...] | None = None


async def read_pods(cluster: Cluster, question: Question) -> Reading[Pod]:
    namespace = cluster.store.namespace if question.namespace is None else question.namespace
    reading = Reading[Pod](namespace=namespace)
    if question.host:
        reading.behind = await behind(cluster, question.host, namespace)
        namespaces = {each for each, _ in reading.behind.pods}
        if not namespaces:
            return reading
        namespace = namespaces.pop() if len(namespaces) == 1 else namespace
    query = {"labelSelector": question.selector, "fieldSelector": question.field_selector}
    measured = await _measured(cluster, scoped(METRICS, namespace, "pods"), question.name, query)
    nodes = {}
    # Pods without metrics tell a cluster that is idle from one whose metrics are broken.
    if question.with_nodes or not measured:
        pods = await cluster.named(scoped("/api/v1", namespace, "pods"), question.name, **query)
        nodes = {_key(pod): pod["spec"].get("nodeName", "") for pod in pods}
        running = [pod for pod in pods if pod.get("status", {}).get("phase") == "Running"]
        if running and not measured:
            problem = f"no metrics for its running pods, such as {'/'.join(_key(running[0]))}"
            remedy = "wait a minute if they are new, else check metrics-server"
            raise FaultError(Fault(cluster.url, problem, remedy))
    for obj in measured:
        key = _key(obj)
        if reading.behind and key not in reading.behind.pods:
            continue
        try:
            containers = msgspec.convert(obj, _PodMetrics).containers or ()
            parts = tuple((each.name, Usage.read(each.usage)) for each in containers)
        except ValueError as error:
            reading.faults.append(_unreadable(f"pod {'/'.join(key)}", error))
        else:
            total = Usage.total(usage for _, usage in parts)
            reading.rows.append(Pod(cluster.name, *key, parts, total, nodes.get(key, "")))
    return reading


async def read_nodes(cluster: Cluster, question: Question) -> Reading[Node]:
    reading = Reading[Node]()
    if question.host:
        reading.behind = await behind(cluster, question.host, question.namespace or "")
    query = {"labelSelector": question.selector}
    listed = await _measured(cluster, f"{METRICS}/nodes", question.name, query)
    measured = {_key(obj)[1]: obj for obj in listed}
    listed = await cluster.named("/api/v1/nodes", question.name, **query)
    statuses = {_key(obj)[1]: obj.get("status", {}) for obj in listed}
    for name in measured.keys() | statuses.keys():
        if reading.behind and name not in reading.behind.nodes:
            continue
        try:
            metrics = msgspec.convert(measured.get(name), _Measured | None)
            usage = Usage.read(metrics.usage) if metrics else None
        except ValueError as error:
            reading.faults.append(_unreadable(f"node {name}", error))
            usage = None
        status = statuses.get(name, {})
        swap = status.get("nodeInfo", {}).get("swap", {}).get("capacity")
        room = status.get("capacity" if question.capacity else "allocatable")
        available = Usage.read(room | {"swap": swap or 0}) if room else None
        reading.rows.append(Node(cluster.name, name, usage, available, swap is not None))
    if reading.rows and not measured:
        reading.faults.append(Fault(cluster.url, "no node has metrics", "check metrics-server"))
    return reading


async def _measured(
    cluster: Cluster, path: str, name: str | None, query: dict[str, str]
) -> list[Object]:
    try:
        return await cluster.named(path, name, **query)
    except StoreError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        fault = Fault(cluster.url, "the Metrics API is not available", "install metrics-server")
        raise FaultError(fault) from None


def _key(obj: Object) -> tuple[str, str]:
    return obj["metadata"].get("namespace", ""), obj["metadata"]["name"]


def _unreadable(what: str, error: ValueError) -> Fault:
    return Fault(what, f"its metrics cannot be read: {error}", "check what serves metrics.k8s.io")
