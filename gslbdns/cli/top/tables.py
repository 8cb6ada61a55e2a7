"""Rows laid out as `kubectl top` lays them out, after a CLUSTER column."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from gslbdns.cli.top.metrics import Row
from gslbdns.cli.top.usage import Node, Pod, Usage

UNKNOWN = "<unknown>"
_HEADERS = {"cpu": "CPU(cores)", "memory": "MEMORY(bytes)", "swap": "SWAP(bytes)"}
_FIELDS = {"cpu": "cpuMillicores", "memory": "memoryBytes", "swap": "swapBytes"}

Table = list[list[str]]
"""The first row is the header."""


class Layout(NamedTuple):
    sort_by: str | None = None
    swap: bool = False
    wide: bool = False
    namespaces: bool = False
    containers: bool = False
    total: bool = False

    @property
    def resources(self) -> Sequence[str]:
        return ("cpu", "memory", "swap") if self.swap else ("cpu", "memory")


def ordered(rows: Iterable[Row], sort_by: str | None) -> list[Row]:
    """Nodes without metrics come last: of all, or else of their cluster."""

    def rank(row: Row) -> tuple[object, ...]:
        unknown = row.usage is None
        place = row.cluster, unknown, row.namespace, row.name
        return (unknown, -(row.usage or Usage()).whole(sort_by), place) if sort_by else place

    return sorted(rows, key=rank)


def pod_table(pods: Sequence[Pod], layout: Layout) -> Table:
    def line(pod: Sequence[str], container: str, figures: Iterable[str]) -> list[str]:
        cluster, namespace, name, node = pod
        cells = [cluster, namespace, name] if layout.namespaces else [cluster, name]
        return cells + [container] * layout.containers + [*figures] + [node] * layout.wide

    heads = "CLUSTER", "NAMESPACE", "POD" if layout.containers else "NAME", "NODE"
    table = [line(heads, "NAME", map(_HEADERS.__getitem__, layout.resources))]
    for pod in pods:
        place = pod.cluster, pod.namespace, pod.name, pod.node or "<none>"
        for name, usage in _containers(pod, layout) if layout.containers else [("", pod.usage)]:
            table.append(line(place, name, map(usage.text, layout.resources)))
    if layout.total:
        total = Usage.total(pod.usage for pod in pods)
        table.append(line([""] * 4, "", ["________"] * len(layout.resources)))
        table.append(line([""] * 4, "", map(total.text, layout.resources)))
    return table


def node_table(nodes: Sequence[Node], layout: Layout) -> Table:
    table = [["CLUSTER", "NAME"]]
    for resource in layout.resources:
        table[0] += _HEADERS[resource], f"{resource.upper()}(%)"
    table[0] += ["CPU(total)", "MEMORY(total)"] * layout.wide
    for node in nodes:
        cells, room = [node.cluster, node.name], node.available
        for resource in layout.resources:
            if node.usage is None or (resource == "swap" and not node.reports_swap):
                cells += UNKNOWN, UNKNOWN
            else:
                share = f"{node.usage.percent(resource, room)}%" if room else UNKNOWN
                cells += node.usage.text(resource), share
        if layout.wide:
            cells += (room.text(resource) if room else UNKNOWN for resource in ("cpu", "memory"))
        table.append(cells)
    return table


def pod_item(pod: Pod, layout: Layout) -> dict[str, object]:
    return {
        "cluster": pod.cluster,
        "namespace": pod.namespace,
        "name": pod.name,
        "usage": _figures(pod.usage, layout),
        "containers": [
            {"name": name, "usage": _figures(usage, layout)}
            for name, usage in _containers(pod, layout)
        ],
    }


def node_item(node: Node, layout: Layout) -> dict[str, object]:
    return {
        "cluster": node.cluster,
        "name": node.name,
        "usage": node.usage and _figures(node.usage, layout),
        "total": node.available and _figures(node.available, layout),
    }


def _containers(pod: Pod, layout: Layout) -> list[tuple[str, Usage]]:
    by = layout.sort_by
    return sorted(pod.containers, key=lambda pair: (-pair[1].whole(by) if by else 0, pair[0]))


def _figures(usage: Usage, layout: Layout) -> dict[str, int]:
    return {_FIELDS[resource]: usage.whole(resource) for resource in layout.resources}
