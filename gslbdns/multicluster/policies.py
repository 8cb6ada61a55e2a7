"""Which ImportPolicy governs each name, and the policies' statuses."""

from collections.abc import Mapping

from gslbdns.controller.plan import Status, condition
from gslbdns.kube.kinds import key_for
from gslbdns.model.fault import Notice
from gslbdns.model.imports import ImportView
from gslbdns.model.objects import Object
from gslbdns.multicluster.inventory import Inventory
from gslbdns.multicluster.kinds import IMPORT_POLICY
from gslbdns.multicluster.objects import ImportPolicy, Name, age_order

DEFAULT = ImportPolicy()


class ImportPolicies:
    """The narrowest policy wins, and among equals the oldest."""

    def __init__(self, policies: Mapping[Name, ImportPolicy], operator_namespace: str) -> None:
        self._policies = dict(policies)
        self._by_scope: dict[tuple[str, ...], Name] = {}
        self._misplaced: set[Name] = set()
        """The policies that set `allNamespaces` outside the operator's namespace."""
        for name in sorted(policies, key=lambda name: (age_order(policies[name].created), name)):
            policy = policies[name]
            if policy.all_namespaces and name.namespace != operator_namespace:
                self._misplaced.add(name)
                continue
            scopes: list[tuple[str, ...]] = [name.with_name(each) for each in policy.services]
            for scope in scopes or [() if policy.all_namespaces else (name.namespace,)]:
                self._by_scope.setdefault(scope, name)
        self._effective = set(self._by_scope.values())

    def governing(self, service: Name) -> tuple[Name | None, ImportPolicy]:
        for scope in (service, (service.namespace,), ()):
            if name := self._by_scope.get(scope):
                return name, self._policies[name]
        return None, DEFAULT

    def status(self, name: Name, governed: list[ImportView], inventory: Inventory) -> Status:
        policy = self._policies[name]
        noticed = sorted((v.namespace, v.name, v.notices) for v in governed if v.notices)
        # Shadowing is no problem: it is what a LocalOnly policy asks for.
        problems = [n for _, _, notices in noticed for n in notices if n.reason != "Shadowed"]
        if name in self._misplaced:
            message = "allNamespaces counts only in the operator's namespace; move the policy there"
            problems = [Notice("WrongNamespace", message)]
        elif name not in self._effective:
            problems = [Notice("Superseded", "an older ImportPolicy covers the same; delete one")]
        reason = problems[0].reason if problems else "InEffect"
        message = ". ".join(each.message for each in problems[:10]) or f"the mode is {policy.mode}"
        status: Object = {
            "observedGeneration": policy.generation,
            "imports": len(governed),
            "conditions": [condition("Ready", not problems, reason, message, policy.generation)],
        }
        if policy.refuse_shadowed_imports and name not in self._misplaced:
            local = filter(inventory.local_service, sorted(inventory.services.objects))
            shadowing = (each for each in local if self.governing(each)[1].mode == "LocalOnly")
            status["localOnlyServices"] = list(map(str, shadowing))
        return Status(IMPORT_POLICY, key_for(IMPORT_POLICY, *name), status)
