"""HostPolicies: which namespaces may use which names, and probe which networks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Annotated

from msgspec import Meta

from gslbdns.claims.resources import Resource
from gslbdns.claims.salvage import salvage
from gslbdns.claims.spec import Host
from gslbdns.config.probe import SecretName
from gslbdns.kube.objects.raw import RawObject
from gslbdns.model.fault import FaultError
from gslbdns.model.names import name_and_ancestors
from gslbdns.model.value import Value
from gslbdns.policy.fields import Network

_EVERY_NAMESPACE = "*"
NamespaceName = Annotated[str, Meta(max_length=63, pattern=r"^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$")]


class HostPolicySpec(Value, frozen=True):
    hosts: Annotated[tuple[Host, ...], Meta(min_length=1, max_length=1024)]
    namespaces: Annotated[tuple[NamespaceName, ...], Meta(max_length=1024)]
    probe_networks: Annotated[tuple[Network, ...], Meta(max_length=1024)] | None = None
    probe_secrets: Annotated[tuple[SecretName, ...], Meta(max_length=256)] = ()


class HostPolicy(Resource, frozen=True):
    name: str
    spec: HostPolicySpec

    def admits(self, namespace: str) -> bool:
        return namespace in self.spec.namespaces or _EVERY_NAMESPACE in self.spec.namespaces


def parse_host_policy(raw: RawObject) -> HostPolicy:
    try:
        return HostPolicy(raw.key.name, raw.own_spec(HostPolicySpec))
    except FaultError as error:
        # An invalid field of a HostPolicy grants nothing.
        nothing = {"hosts": (), "namespaces": (), "probe_networks": ()}
        spec = HostPolicySpec(**nothing | salvage(raw.object.get("spec"), HostPolicySpec))
        return HostPolicy(raw.key.name, spec, faults=error.faults)


class HostPolicies:
    def __init__(self, policies: Iterable[HostPolicy] = ()) -> None:
        self._by_pattern: dict[str, list[HostPolicy]] = defaultdict(list)
        self._by_namespace: dict[str, list[HostPolicy]] = defaultdict(list)
        for policy in sorted(policies, key=lambda policy: policy.name):
            for pattern in set(policy.spec.hosts):
                self._by_pattern[pattern].append(policy)
            for namespace in policy.spec.namespaces:
                self._by_namespace[namespace].append(policy)

    def governing(self, name: str) -> list[HostPolicy]:
        """The policies with the narrowest pattern that covers `name`. Empty if the name is open."""
        if not self._by_pattern:
            return []
        for ancestor in name_and_ancestors(name):
            if ancestor in self._by_pattern:
                return self._by_pattern[ancestor]
            # `_acme-challenge.x` proves control of `x`, so the policies of `x` govern it.
            if not ancestor.startswith("_"):
                break
        patterns = (f"*.{ancestor}" for ancestor in name_and_ancestors(name)[1:])
        return next((self._by_pattern[each] for each in patterns if each in self._by_pattern), [])

    def below(self, name: str) -> Iterator[list[HostPolicy]]:
        """For each part of the tree below `name` that is governed, its policies."""
        for pattern, policies in self._by_pattern.items():
            if pattern.endswith(f".{name}"):
                yield policies
        if policies := self.governing(f"*.{name}"):
            yield policies

    def probe_secrets(self, name: str, namespace: str) -> tuple[str, ...]:
        """The mounted files that the namespace may use for `name`. Each needs a policy's grant."""
        admitting = (each for each in self.governing(name) if each.admits(namespace))
        return tuple(sorted({s for each in admitting for s in each.spec.probe_secrets}))

    def probe_networks(self, name: str, namespace: str) -> tuple[str, ...] | None:
        """The networks that the namespace may probe for `name`, or None for all of them.

        An ungoverned name is no loophole: there, every policy that confines the namespace applies.
        """
        if governing := self.governing(name):
            limits = [each.spec.probe_networks for each in governing if each.admits(namespace)]
            if None in limits:
                return None
        else:
            named = (self._by_namespace.get(each, ()) for each in (namespace, _EVERY_NAMESPACE))
            limits = [policy.spec.probe_networks for policies in named for policy in policies]
            if all(limit is None for limit in limits):
                return None
        return tuple(sorted({network for limit in limits for network in limit or ()}))
