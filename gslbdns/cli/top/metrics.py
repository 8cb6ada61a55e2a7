"""Reads one cluster's `metrics.k8s.io`."""

from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Generic

import msgspec

from gslbdns.cli.top.backends import HostBackends, find_backends
from gslbdns.cli.top.client import ClusterClient, scoped_path
from gslbdns.cli.top.options import TopOptions
from gslbdns.cli.top.usage import NodeUsage, PodUsage, Row, Usage
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.objects import Object
from gslbdns.model.value import Value

METRICS = "/apis/metrics.k8s.io/v1beta1"


@dataclass
class ClusterMetrics(Generic[Row]):
    cluster: ClusterClient
    namespace: str = ""
    rows: list[Row] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    backends: HostBackends | None = None
    uids: dict[str, str] = field(default_factory=dict)
    """The UIDs that identify the cluster, by each object's API path."""


class _UsageField(Value, frozen=True):
    name: str = ""
    usage: dict[str, str | float] = msgspec.field(default_factory=dict)


class _PodMetrics(Value, frozen=True):
    containers: tuple[_UsageField, ...] | None = None


async def read_pods(cluster: ClusterClient, options: TopOptions) -> ClusterMetrics[PodUsage]:
    namespace = cluster.store.namespace if options.namespace is None else options.namespace
    result = ClusterMetrics[PodUsage](cluster, namespace)
    if options.host:
        result.backends = await find_backends(cluster, options.host, namespace)
        namespaces = {each for each, _ in result.backends.pods}
        if not namespaces:
            return result
        namespace = namespaces.pop() if len(namespaces) == 1 else namespace
    selectors = {"labelSelector": options.selector, "fieldSelector": options.field_selector}
    measured = await _list_metrics(
        cluster, scoped_path(METRICS, namespace, "pods"), options.name, selectors
    )
    nodes = {}
    # With no metrics, list the pods: if any is running, the metrics are broken, not just empty.
    if options.wide or not measured:
        pods = await cluster.list_or_get(
            scoped_path("/api/v1", namespace, "pods"), options.name, **selectors
        )
        nodes = {_key(pod): pod["spec"].get("nodeName", "") for pod in pods}
        running = [pod for pod in pods if pod.get("status", {}).get("phase") == "Running"]
        if running and not measured:
            problem = f"no metrics for its running pods, such as {'/'.join(_key(running[0]))}"
            remedy = "wait a minute if they are new, else check metrics-server"
            raise FaultError(Fault(cluster.url, problem, remedy))
    for obj in measured:
        key = _key(obj)
        if result.backends and key not in result.backends.pods:
            continue
        try:
            containers = msgspec.convert(obj, _PodMetrics).containers or ()
            parts = tuple((each.name, Usage.read(each.usage)) for each in containers)
        except ValueError as error:
            result.faults.append(_unreadable(f"pod {'/'.join(key)}", error))
        else:
            total = Usage.total(usage for _, usage in parts)
            result.rows.append(PodUsage(cluster.name, *key, parts, total, nodes.get(key, "")))
    return result


async def read_nodes(cluster: ClusterClient, options: TopOptions) -> ClusterMetrics[NodeUsage]:
    result = ClusterMetrics[NodeUsage](cluster)
    if options.host:
        result.backends = await find_backends(cluster, options.host, options.namespace or "")
    selectors = {"labelSelector": options.selector}
    listed = await _list_metrics(cluster, f"{METRICS}/nodes", options.name, selectors)
    measured = {_key(obj)[1]: obj for obj in listed}
    listed = await cluster.list_or_get("/api/v1/nodes", options.name, **selectors)
    statuses = {_key(obj)[1]: obj.get("status", {}) for obj in listed}
    for name in measured.keys() | statuses.keys():
        if result.backends and name not in result.backends.nodes:
            continue
        try:
            metrics = msgspec.convert(measured.get(name), _UsageField | None)
            usage = Usage.read(metrics.usage) if metrics else None
        except ValueError as error:
            result.faults.append(_unreadable(f"node {name}", error))
            usage = None
        status = statuses.get(name, {})
        swap = status.get("nodeInfo", {}).get("swap", {}).get("capacity")
        resources = status.get("capacity" if options.show_capacity else "allocatable")
        available = Usage.read(resources | {"swap": swap or 0}) if resources else None
        result.rows.append(NodeUsage(cluster.name, name, usage, available, swap is not None))
    if result.rows and not measured:
        result.faults.append(Fault(cluster.url, "no node has metrics", "check metrics-server"))
    return result


async def _list_metrics(
    cluster: ClusterClient, path: str, name: str | None, selectors: dict[str, str]
) -> list[Object]:
    try:
        return await cluster.list_or_get(path, name, **selectors)
    except StoreError as error:
        if error.status != HTTPStatus.NOT_FOUND:
            raise
        fault = Fault(cluster.url, "the Metrics API is not available", "install metrics-server")
        raise FaultError(fault) from None


def _key(obj: Object) -> tuple[str, str]:
    return obj["metadata"].get("namespace", ""), obj["metadata"]["name"]


def _unreadable(what: str, error: ValueError) -> Fault:
    return Fault(what, f"its metrics cannot be read: {error}", "check what serves metrics.k8s.io")
