"""The conditions of ServiceExports and ImportPolicies."""

from collections.abc import Mapping

from gslbdns.controller.plan import Status, condition
from gslbdns.kube.kinds import key_for
from gslbdns.model.fault import Notice
from gslbdns.model.objects import Object
from gslbdns.multicluster import kinds
from gslbdns.multicluster.inventory import Inventory
from gslbdns.multicluster.objects import Name, ServiceExport
from gslbdns.multicluster.parsing import SIGNATURE
from gslbdns.multicluster.policies import Policies


def export_status(
    name: Name, wish: ServiceExport, valid: bool, problem: Notice | None, conflict: Notice | None
) -> Status:
    def state(kind: str, holds: bool, notice: Notice) -> Object:
        return condition(kind, holds, notice.reason, SIGNATURE + notice.message, wish.generation)

    validity = Notice("Valid", "the Service can be exported")
    if problem and not valid:
        validity, problem = problem, Notice("Failed", problem.message)
    conditions = [
        state("Valid", valid, validity),
        state("Ready", not problem, problem or Notice("Exported", "it is offered to the fleet")),
        state("Conflict", bool(conflict), conflict or Notice("NoConflicts", "the exports agree")),
    ]
    key = key_for(kinds.SERVICE_EXPORT, *name)
    return Status(kinds.SERVICE_EXPORT, key, {"conditions": conditions})


def cleared_export_status(name: Name) -> Status:
    return Status(kinds.SERVICE_EXPORT, key_for(kinds.SERVICE_EXPORT, *name), {"conditions": []})


def policy_status(
    name: Name,
    inventory: Inventory,
    policies: Policies,
    governed: Mapping[Name, tuple[Notice, ...]],
) -> Status:
    """`governed` has the notices of each import that follows the policy."""
    policy = inventory.policies.values[name]
    # Shadowing is what a LocalOnly policy asks for.
    problems = [n for each in sorted(governed) for n in governed[each] if n.reason != "Shadowed"]
    if name in policies.misplaced:
        message = "allNamespaces counts only in the operator's namespace; move the policy there"
        problems = [Notice("WrongNamespace", message)]
    elif name not in policies.effective:
        problems = [Notice("Superseded", "an older ImportPolicy covers the same; delete one")]
    reason = problems[0].reason if problems else "InEffect"
    message = ". ".join(each.message for each in problems[:10]) or f"the mode is {policy.mode}"
    status: Object = {
        "observedGeneration": policy.generation,
        "imports": len(governed),
        "conditions": [condition("Ready", not problems, reason, message, policy.generation)],
    }
    if policy.refuse_shadowed_imports and name not in policies.misplaced:
        status["localOnlyServices"] = [
            str(service)
            for service in sorted(inventory.services.values)
            if inventory.local_service(service)
            and policies.governing(service)[1].mode == "LocalOnly"
        ]
    return Status(kinds.IMPORT_POLICY, key_for(kinds.IMPORT_POLICY, *name), status)
