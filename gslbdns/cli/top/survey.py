"""Asks every cluster at once, and keeps each row once."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

from gslbdns.cli.top.cluster import Cluster, scoped
from gslbdns.cli.top.contexts import context_names
from gslbdns.cli.top.metrics import Question, Reading, Row
from gslbdns.cli.top.usage import Pod
from gslbdns.config.schema import KubernetesConfig
from gslbdns.documents.fields import quote
from gslbdns.kube.api.resources import segment
from gslbdns.kube.api.store import KubernetesStore
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import Fault, FaultError
from gslbdns.web.names import nearest

IN_POD = "in-cluster"
_KUBE_SYSTEM = "/api/v1/namespaces/kube-system"


class Failure(NamedTuple):
    cluster: str
    error: str


class Scope(NamedTuple):
    kubeconfig: str | None = None
    contexts: Sequence[str] = ()
    clusters: Sequence[str] = ()
    """Contexts or Karmada members, as the CLUSTER column has them."""
    timeout: float | None = None


@dataclass
class Survey(Generic[Row]):
    rows: list[Row] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    namespaces: set[str] = field(default_factory=set)
    """Those that were asked about. An empty one is all of them."""


@dataclass
class _Visit(Generic[Row]):
    cluster: Cluster
    reading: Reading[Row]
    uids: dict[str, str]

    def reaches_same(self, other: "_Visit[Row]") -> bool:
        """One cluster may have many URLs, and one URL many clusters, so UIDs come first."""
        if shared := self.uids.keys() & other.uids.keys():
            return all(self.uids[path] == other.uids[path] for path in shared)
        return self.cluster.url == other.cluster.url


async def survey(
    scope: Scope, question: Question, read: Callable[[Cluster, Question], Awaitable[Reading[Row]]]
) -> Survey[Row]:
    """Raises FaultError for what is wrong with the question, not with a cluster."""
    result = Survey[Row]()
    seen: set[str] = set()
    unreached: list[Failure] = []

    async def visit(cluster: Cluster) -> list[_Visit[Row]]:
        with _noting(cluster.name, result.failures):
            reading = await read(cluster, question)
            return [_Visit(cluster, reading, await _identify(cluster, reading.rows))]
        return []

    async def explore(context: Cluster) -> list[_Visit[Row]]:
        whole = not scope.clusters or context.name in scope.clusters
        with _noting(context.name, result.failures if whole else unreached):
            members = await context.members()
            clusters = [context] if members is None else members
            seen.update(each.name for each in clusters)
            visits = (visit(each) for each in clusters if whole or each.name in scope.clusters)
            return [each for found in await asyncio.gather(*visits) for each in found]
        return []

    async with contextlib.AsyncExitStack() as stack:
        contexts = []
        for name in _chosen(scope):
            label = name or IN_POD
            seen.add(label)
            whole = not scope.clusters or label in scope.clusters
            with _noting(label, result.failures if whole else unreached):
                store = KubernetesStore(KubernetesConfig(scope.kubeconfig, name))
                stack.push_async_callback(store.close)
                contexts.append(Cluster(label, store, scope.timeout))
        visits = [each for found in await asyncio.gather(*map(explore, contexts)) for each in found]

    for name in sorted(set(scope.clusters) - seen):
        problem = f"it is no context or Karmada member; choose from {', '.join(sorted(seen))}"
        result.failures += Failure(name, problem), *unreached
    _merge(visits, result)
    if not result.failures:
        _require_found(question, visits)
    result.failures = sorted(set(result.failures))
    return result


def _chosen(scope: Scope) -> Sequence[str | None]:
    names = context_names(scope.kubeconfig)
    for name in scope.contexts:
        if name not in names:
            remedy = f"choose from {', '.join(sorted(names))}" if names else "name a kubeconfig"
            raise FaultError(Fault("--context", f"there is no context {quote(name)}", remedy))
    names = list(dict.fromkeys(scope.contexts)) or names
    if scope.clusters and set(scope.clusters) <= set(names):
        return [name for name in names if name in scope.clusters]
    return [*names] or [None]


async def _identify(cluster: Cluster, rows: Sequence[Row]) -> dict[str, str]:
    """Not every account may see kube-system, so the first row's object is a second witness."""
    if not rows:
        return {}
    first = min(rows, key=lambda row: (row.namespace, row.name))
    collection = scoped("/api/v1", first.namespace, "pods" if isinstance(first, Pod) else "nodes")
    return await cluster.uids(_KUBE_SYSTEM) | await cluster.uids(
        f"{collection}/{segment(first.name)}"
    )


def _merge(visits: list[_Visit[Row]], result: Survey[Row]) -> None:
    """A row goes under the first name by which it was reached."""
    for index, visit in enumerate(visits):
        twins = filter(visit.reaches_same, visits[:index])
        shown = {(row.namespace, row.name) for twin in twins for row in twin.reading.rows}
        result.rows += (r for r in visit.reading.rows if (r.namespace, r.name) not in shown)
        result.failures += (Failure(visit.cluster.name, str(f)) for f in visit.reading.faults)
        result.namespaces.add(visit.reading.namespace)


def _require_found(question: Question, visits: list[_Visit[Row]]) -> None:
    searched = [visit.reading.behind for visit in visits if visit.reading.behind]
    if question.host and not any(each.found for each in searched):
        near = nearest(question.host, "", {host for each in searched for host in each.hosts})
        remedy = f"the nearest are {', '.join(near)}" if near else "check the namespace"
        raise FaultError(Fault(question.host, "no cluster has a Gslb for this host", remedy))
    if question.name and not any(visit.reading.rows for visit in visits):
        problem = "no cluster has metrics under this name"
        raise FaultError(Fault(question.name, problem, "check the name and the namespace"))


@contextlib.contextmanager
def _noting(cluster: str, failures: list[Failure]) -> Iterator[None]:
    """Whatever one cluster does, the others still print."""
    try:
        yield
    except (FaultError, StoreError) as error:
        failures.append(Failure(cluster, str(error)))
    except (KeyError, TypeError, AttributeError, ValueError):
        problem = "the reply is not a Kubernetes API's; check the server's address, and any proxy"
        failures.append(Failure(cluster, problem))
