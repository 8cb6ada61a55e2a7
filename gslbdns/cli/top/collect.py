"""Queries every cluster concurrently, and merges their rows without duplicates."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import chain

from gslbdns.cli.kube import open_store
from gslbdns.cli.top.client import ClusterClient, scoped_path
from gslbdns.cli.top.contexts import context_names
from gslbdns.cli.top.metrics import ClusterMetrics
from gslbdns.cli.top.options import TopOptions
from gslbdns.cli.top.usage import PodUsage, Row
from gslbdns.documents.fields import quote
from gslbdns.kube.api.resources import segment
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.value import Value
from gslbdns.web.names import nearest

IN_POD = "in-cluster"
_KUBE_SYSTEM = "/api/v1/namespaces/kube-system"


Reader = Callable[[ClusterClient, TopOptions], Awaitable[ClusterMetrics[Row]]]


class Failure(Value, frozen=True, order=True):
    cluster: str
    error: str


async def collect(
    options: TopOptions, read: Reader[Row]
) -> tuple[list[ClusterMetrics[Row]], list[Failure]]:
    """Raises FaultError for a mistake in `options`. A cluster's errors are returned instead."""
    seen: set[str] = set()
    failures: list[Failure] = []
    # Errors of contexts outside --clusters, reported only if they may hide a Karmada member.
    unselected: list[Failure] = []

    async def read_cluster(cluster: ClusterClient) -> list[ClusterMetrics[Row]]:
        with _recording_errors(cluster.name, failures):
            result = await read(cluster, options)
            result.uids = await _identify(cluster, result.rows)
            failures.extend(Failure(cluster.name, str(fault)) for fault in result.faults)
            return [result]
        return []

    async def read_context(name: str | None) -> list[ClusterMetrics[Row]]:
        label = name or IN_POD
        seen.add(label)
        selected = not options.clusters or label in options.clusters
        with _recording_errors(label, failures if selected else unselected):
            async with open_store(options.kubeconfig, name) as store:
                # Opening a store blocks, so let every context open before any timeout starts.
                await asyncio.sleep(0)
                context = ClusterClient(label, store, options.request_timeout or None)
                members = await context.members()
                clusters = [context] if members is None else members
                seen.update(each.name for each in clusters)
                wanted = (each for each in clusters if selected or each.name in options.clusters)
                return list(chain(*await asyncio.gather(*map(read_cluster, wanted))))
        return []

    results = list(chain(*await asyncio.gather(*map(read_context, _contexts_to_read(options)))))
    for name in set(options.clusters) - seen:
        problem = f"it is no context or Karmada member; choose from {', '.join(sorted(seen))}"
        failures += Failure(name, problem), *unselected
    if not failures:
        _require_found(options, results)
    return results, sorted(set(failures))


def unique_rows(results: list[ClusterMetrics[Row]]) -> Iterator[Row]:
    """If several contexts reach one cluster, each row is listed under the first that has it."""
    for index, each in enumerate(results):
        same = [earlier for earlier in results[:index] if _is_same_cluster(each, earlier)]
        shown = {(row.namespace, row.name) for earlier in same for row in earlier.rows}
        yield from (row for row in each.rows if (row.namespace, row.name) not in shown)


def _contexts_to_read(options: TopOptions) -> Sequence[str | None]:
    names = context_names(options.kubeconfig)
    for name in options.contexts:
        if name not in names:
            remedy = f"choose from {', '.join(sorted(names))}" if names else "name a kubeconfig"
            raise FaultError(Fault("--context", f"there is no context {quote(name)}", remedy))
    names = list(dict.fromkeys(options.contexts)) or names
    if options.clusters and set(options.clusters) <= set(names):
        return [name for name in names if name in options.clusters]
    return [*names] or [None]


async def _identify(cluster: ClusterClient, rows: Sequence[Row]) -> dict[str, str]:
    """Read the UID of kube-system, and of the first row's object in case RBAC hides that."""
    if not rows:
        return {}
    first = min(rows, key=lambda row: (row.namespace, row.name))
    plural = "pods" if isinstance(first, PodUsage) else "nodes"
    path = f"{scoped_path('/api/v1', first.namespace, plural)}/{segment(first.name)}"
    return await cluster.uids(_KUBE_SYSTEM) | await cluster.uids(path)


def _is_same_cluster(one: ClusterMetrics[Row], other: ClusterMetrics[Row]) -> bool:
    """One cluster may have many URLs, and one URL many clusters, so UIDs take precedence."""
    if shared := one.uids.keys() & other.uids.keys():
        return all(one.uids[path] == other.uids[path] for path in shared)
    return one.cluster.url == other.cluster.url


def _require_found(options: TopOptions, results: list[ClusterMetrics[Row]]) -> None:
    searched = [each.backends for each in results if each.backends]
    if options.host and not any(each.found for each in searched):
        near = nearest(options.host, "", {host for each in searched for host in each.hosts})
        remedy = f"the nearest are {', '.join(near)}" if near else "check the namespace"
        raise FaultError(Fault(options.host, "no cluster has a Gslb for this host", remedy))
    if options.name and not any(each.rows for each in results):
        problem = "no cluster has metrics under this name"
        raise FaultError(Fault(options.name, problem, "check the name and the namespace"))


@contextlib.contextmanager
def _recording_errors(cluster: str, failures: list[Failure]) -> Iterator[None]:
    """Record a cluster's error instead of raising it, so that the other clusters still print."""
    try:
        yield
    except (FaultError, StoreError) as error:
        failures.append(Failure(cluster, str(error)))
    except (KeyError, TypeError, AttributeError, ValueError):
        problem = "the reply is not a Kubernetes API's; check the server's address, and any proxy"
        failures.append(Failure(cluster, problem))
