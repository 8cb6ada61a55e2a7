"""Merges an ingress's bindings into one for each host that a Gslb serves."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from gslbdns.claims.addresses import joined
from gslbdns.claims.gslbs import Exposure
from gslbdns.claims.ingresses.interface import (
    ANY_HOST,
    HostBinding,
    Layout,
    best_liveness_probe,
    distinct,
)
from gslbdns.claims.ingresses.paths import PathRule, best_rule, leads_alike
from gslbdns.model.names import lineage
from gslbdns.model.objects import Key
from gslbdns.model.policy import Check
from gslbdns.model.value import shared


def served_bindings(
    exposure: Exposure, layout: Layout, last_hosts: Sequence[str]
) -> list[HostBinding]:
    ways: dict[str, list[HostBinding]] = defaultdict(list)
    for binding in layout.bindings:
        ways[binding.host].append(binding)
    named = [host for host in ways if host != ANY_HOST]
    # Whatever is missing may be back in a moment, and NXDOMAIN would be cached.
    remembered = () if layout.whole else last_hosts
    bindings = []
    merged: dict[str, HostBinding] = {}
    merger = _Merger(ways.get(ANY_HOST, []))
    for host in sorted(set(exposure.hosts or named or remembered or exposure.annotated_hosts)):
        patterns = [host, *(f"*.{ancestor}" for ancestor in lineage(host)[1:]), ANY_HOST]
        pattern = next((each for each in patterns if each in ways), host)
        if pattern not in merged:
            merged[pattern] = merger.merged(pattern, ways.get(pattern, []))
        way = merged[pattern]
        bindings.append(way if pattern == host else replace(way, host=host))
    return bindings


class _Merger:
    """Many hosts share long lists, so results are kept by the identities of those lists."""

    def __init__(self, any_host: list[HostBinding]) -> None:
        lists = {id(way.paths): way.paths for way in any_host if way.open}
        self._any_host = [rule for each in lists.values() for rule in each]
        self._backends: dict[frozenset[int], tuple[Key, ...]] = {}
        self._requests: dict[tuple[int, ...], tuple[str, bool]] = {}
        self._alike: dict[PathRule, bool] = {}

    def merged(self, host: str, ways: list[HostBinding]) -> HostBinding:
        usable = [way for way in ways if way.open]
        counting = usable or ways
        return HostBinding(
            host,
            self._union(counting),
            joined(way.balancer for way in usable),
            self._liveness_probe(usable),
            open=bool(usable),
            podless=any(way.podless for way in counting),
            unfollowed=any(way.unfollowed for way in counting),
            lacks_backend=any(way.lacks_backend for way in counting),
            ports=tuple(sorted({way.liveness_probe.port for way in usable if way.liveness_probe})),
        )

    def _union(self, ways: list[HostBinding]) -> tuple[Key, ...]:
        if len(ways) == 1:
            return ways[0].backends
        lists = {id(way.backends): way.backends for way in ways}
        if (which := frozenset(lists)) not in self._backends:
            self._backends[which] = distinct(key for each in lists.values() for key in each)
        return self._backends[which]

    def _liveness_probe(self, ways: list[HostBinding]) -> Check | None:
        check = best_liveness_probe(way.liveness_probe for way in ways)
        if check is None:
            return None
        if check.protocol == "TCP":
            return shared(check)
        lists = {id(way.paths): way.paths for way in ways}
        if (which := tuple(lists)) not in self._requests:
            rule = best_rule([rule for each in lists.values() for rule in each])
            self._requests[which] = (rule.path, self._is_for_all(rule)) if rule else ("/", False)
        path, every_name = self._requests[which]
        return shared(replace(check, path=path, routes_every_name=every_name))

    def _is_for_all(self, rule: PathRule) -> bool:
        if rule not in self._alike:
            self._alike[rule] = leads_alike(rule, self._any_host)
        return self._alike[rule]
