"""Formats usage as `kubectl top` does, after a CLUSTER column, or as items for `-o json`."""

from collections.abc import Iterable, Sequence

from gslbdns.cli.top.options import TopOptions
from gslbdns.cli.top.usage import NodeUsage, PodUsage, Row, Usage

UNKNOWN = "<unknown>"
_HEADERS = {"cpu": "CPU(cores)", "memory": "MEMORY(bytes)", "swap": "SWAP(bytes)"}
_FIELDS = {"cpu": "cpuMillicores", "memory": "memoryBytes", "swap": "swapBytes"}

Table = list[list[str]]
"""The first row is the header."""


def ordered(rows: Iterable[Row], sort_by: str | None) -> list[Row]:
    """Nodes without metrics come last: overall with `sort_by`, or else within their cluster."""

    def rank(row: Row) -> tuple[object, ...]:
        unknown = row.usage is None
        place = row.cluster, unknown, row.namespace, row.name
        return (unknown, -(row.usage or Usage()).rounded(sort_by), place) if sort_by else place

    return sorted(rows, key=rank)


def pod_table(pods: Sequence[PodUsage], options: TopOptions) -> Table:
    with_namespace = options.namespace == "" or len({pod.namespace for pod in pods}) > 1

    def line(pod: Sequence[str], container: str, figures: Iterable[str]) -> list[str]:
        cluster, namespace, name, node = pod
        cells = [cluster, namespace, name] if with_namespace else [cluster, name]
        return cells + [container] * options.containers + [*figures] + [node] * options.wide

    heads = "CLUSTER", "NAMESPACE", "POD" if options.containers else "NAME", "NODE"
    table = [line(heads, "NAME", map(_HEADERS.__getitem__, options.resources))]
    for pod in pods:
        place = pod.cluster, pod.namespace, pod.name, pod.node or "<none>"
        for name, usage in _containers(pod, options) if options.containers else [("", pod.usage)]:
            table.append(line(place, name, map(usage.text, options.resources)))
    if options.total:
        total = Usage.total(pod.usage for pod in pods)
        table.append(line([""] * 4, "", ["________"] * len(options.resources)))
        table.append(line([""] * 4, "", map(total.text, options.resources)))
    return table


def node_table(nodes: Sequence[NodeUsage], options: TopOptions) -> Table:
    table = [["CLUSTER", "NAME"]]
    for resource in options.resources:
        table[0] += _HEADERS[resource], f"{resource.upper()}(%)"
    table[0] += ["CPU(total)", "MEMORY(total)"] * options.wide
    for node in nodes:
        cells, available = [node.cluster, node.name], node.available
        for resource in options.resources:
            if node.usage is None or (resource == "swap" and not node.reports_swap):
                cells += UNKNOWN, UNKNOWN
            else:
                share = f"{node.usage.percent(resource, available)}%" if available else UNKNOWN
                cells += node.usage.text(resource), share
        if options.wide:
            cells += (
                available.text(resource) if available else UNKNOWN for resource in ("cpu", "memory")
            )
        table.append(cells)
    return table


def pod_item(pod: PodUsage, options: TopOptions) -> dict[str, object]:
    return {
        "cluster": pod.cluster,
        "namespace": pod.namespace,
        "name": pod.name,
        "usage": _usage_item(pod.usage, options),
        "containers": [
            {"name": name, "usage": _usage_item(usage, options)}
            for name, usage in _containers(pod, options)
        ],
    }


def node_item(node: NodeUsage, options: TopOptions) -> dict[str, object]:
    return {
        "cluster": node.cluster,
        "name": node.name,
        "usage": node.usage and _usage_item(node.usage, options),
        "total": node.available and _usage_item(node.available, options),
    }


def _containers(pod: PodUsage, options: TopOptions) -> list[tuple[str, Usage]]:
    by = options.sort_by
    return sorted(pod.containers, key=lambda pair: (-pair[1].rounded(by) if by else 0, pair[0]))


def _usage_item(usage: Usage, options: TopOptions) -> dict[str, int]:
    return {_FIELDS[resource]: usage.rounded(resource) for resource in options.resources}
