"""A control plane with gslbdns's CRDs, and replicas that have only the rules in config/rbac."""

import itertools
from contextlib import ExitStack

from tests.lab import objects
from tests.lab.audit import AuditLog
from tests.lab.kubeclient import ApiError, load_manifests, reference
from tests.lab.kubernetes import RBAC, Cluster
from tests.lab.programs import ROOT
from tests.lab.replica import Replica
from tests.lab.waiting import wait_for

HOME = "gslbdns"
ACCOUNT = {"kind": "ServiceAccount", "name": "gslbdns", "namespace": HOME}
INFO = "clusterinformation.gslbdns.io/v1alpha1"
CRDS = ROOT / "config" / "crds"
_USER = f"system:serviceaccount:{HOME}:gslbdns"
_WRITES = ["create", "update", "patch", "delete"]


class Plane(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self._numbers = itertools.count(1)
        self._audit_log = AuditLog(folder, _USER, verbs=_WRITES)
        self.cluster = Cluster(folder, flags=self._audit_log.flags)
        self.client = self.cluster.client

    def start(self, *crds, roles=("reader", "controller")):
        self.enter_context(self.cluster)
        self.client.install_crds(*crds)
        self.client.namespace(HOME)
        self.client.apply(reference("v1", "ServiceAccount", "gslbdns", HOME))
        for name in roles:
            self.grant(name)
        self.kubeconfig = self.cluster.service_account_kubeconfig("gslbdns", HOME)

    def grant(self, name, without=""):
        """Bind config/rbac/NAME.yaml, less the rules on the resource `without`."""
        for role in load_manifests(ROOT / "config" / "rbac" / f"{name}.yaml"):
            rules = [rule for rule in role["rules"] if without not in rule["resources"]]
            self.client.apply(role | {"rules": rules})
            target = {"apiGroup": RBAC, "kind": role["kind"], "name": role["metadata"]["name"]}
            binding = {"kind": f"{role['kind']}Binding", "roleRef": target, "subjects": [ACCOUNT]}
            self.client.apply(
                {field: role[field] for field in ("apiVersion", "metadata")} | binding
            )

    def replica(self, **config):
        name = f"replica-{next(self._numbers)}"
        config["source"] = {"kubernetes": {"kubeconfig": str(self.kubeconfig)}}
        return Replica(self.folder / name, env={"POD_NAME": name}, **config)

    def apply(self, *manifests):
        return [self.client.apply(each) for each in manifests]

    def until(self, obj, holds=bool):
        """The object, once it exists and `holds` is true of it."""
        __tracebackhide__ = True
        seen = [None]

        def check():
            seen[0] = self.client.get(obj)
            return seen[0] and holds(seen[0]) and seen[0]

        try:
            return wait_for(check, obj["kind"], ignore=(LookupError, ApiError, OSError))
        except AssertionError as error:
            (seen[0] or {}).get("metadata", {}).pop("managedFields", None)
            raise AssertionError(f"{error}; it is {seen[0]}") from None

    def until_gone(self, obj):
        wait_for(lambda: self.client.get(obj) is None, f"the {obj['kind']} to go")

    def until_reason(self, obj, reason, name="Ready"):
        """The status, once it is current and the condition has this reason."""
        __tracebackhide__ = True

        def holds(found):
            current = found["status"]["observedGeneration"] == found["metadata"]["generation"]
            return current and conditions(found["status"])[name]["reason"] == reason

        return self.until(obj, holds)["status"]

    def events(self, obj):
        wanted = f"involvedObject.name={obj['metadata']['name']},involvedObject.kind={obj['kind']}"
        namespace = obj["metadata"].get("namespace", "default")
        return self.client.list("v1", "Event", namespace, fieldSelector=wanted)

    def until_event(self, obj, reason):
        found = wait_for(lambda: [e for e in self.events(obj) if e["reason"] == reason], reason)
        return found[0]

    def give_address(self, obj, address):
        self.client.patch_status(self.until(obj), objects.load_balancer([address]))

    def infos(self):
        return self.client.list(INFO, "ResolverInfo", HOME)

    def leader(self):
        lease = reference("coordination.k8s.io/v1", "Lease", "gslbdns-default", HOME)
        return self.until(lease)["spec"].get("holderIdentity", "").partition("_")[0]

    def audit(self, stage="RequestReceived"):
        """The API server's record of every write that the replicas have sent."""
        return self._audit_log.events(stage)

    def writes(self):
        targets = (entry["objectRef"] for entry in self.audit())
        return [(target["resource"], target.get("name")) for target in targets]

    def writes_during_renewals(self, count, since=None):
        """What is written, but for heartbeats, while the Lease is renewed `count` times."""
        start = len(self.writes())
        wait_for(lambda: sum(kind == "leases" for kind, _ in self.writes()[start:]) >= count)
        sent = self.writes()[start if since is None else since :]
        return [each for each in sent if each[0] not in ("leases", "resolverinfos")]


def conditions(status):
    return {condition["type"]: condition for condition in status["conditions"]}


def ingress_of(obj):
    metadata = obj["metadata"]
    return reference("networking.k8s.io/v1", "Ingress", metadata["name"], metadata["namespace"])


def embedding(name, host, namespace, **fields):
    return objects.gslb(name, namespace, ingress={"rules": [objects.rule(host, name)]}, **fields)
