"""A cluster with a stand-in for k8gb's chart, in a private network.

As in k8gb's, the CRDs are templates with no resource policy. No operator runs, so this module
makes the objects that it would.
"""

import shutil
from contextlib import contextmanager

import yaml

from tests.lab.audit import AuditLog
from tests.lab.corpus import corpus
from tests.lab.kubeclient import reference
from tests.lab.kubernetes import Cluster
from tests.lab.netns import private_network
from tests.lab.objects import K8GB, K8GB_OLD, endpoint_slice, gslb, ingress, resource, rule, service
from tests.lab.processes import run
from tests.lab.programs import ROOT
from tests.lab.replica import GSLBDNS, ZONE
from tests.lab.waiting import wait_for

SITE, EDGE = "203.0.113.1", "192.0.2.10"
DELEGATION = "k8gb-ns-extdns-cloud-example-com"
VALUES = {
    "k8gb": {
        "deployCrds": True,
        "clusterGeoTag": "eu",
        "extGslbClustersGeoTags": "eu,us",
        "dnsZones": [{"loadBalancedZone": ZONE, "parentZone": "example.com", "dnsZoneNegTTL": 30}],
        "edgeDNSServers": [EDGE],
    },
    "coredns": {"serviceType": "LoadBalancer"},
    "extdns": {"enabled": True},
}
_TEMPLATE = """
{{- if .Values.k8gb.deployCrds }}
{{- range $path, $_ := .Files.Glob "crd/*" }}
---
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: k8gb}
spec:
  selector: {matchLabels: {name: k8gb}}
  template:
    metadata: {labels: {name: k8gb}}
    spec: {containers: [{name: k8gb, image: none}]}
"""


class Installation:
    def __init__(self, folder, network, cluster, audit_log):
        self.folder, self.network, self.cluster = folder, network, cluster
        self.client, self._audit_log = cluster.client, audit_log
        chart = folder / "k8gb/k8gb"
        shutil.copytree(corpus("k8gb", "crds"), chart / "crd")
        (chart / "templates").mkdir()
        (chart / "templates/all.yaml").write_text(_TEMPLATE)
        (chart / "Chart.yaml").write_text("{apiVersion: v2, name: k8gb, version: 0.0.1}")
        (chart / "values.yaml").write_text(yaml.safe_dump(VALUES))
        (folder / "charts").symlink_to(ROOT / "charts")
        self.watched = cluster.limited_user(
            "watched", [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]
        )
        """The kubeconfig of an account that may do anything, and whose requests are recorded."""

    def shell(self, script, *, check=True, **env):
        script = f'set -eo pipefail\ngslbdns() {{ {" ".join(GSLBDNS)} "$@"; }}\n{script}'
        env = {"KUBECONFIG": str(self.cluster.kubeconfig), "HOME": str(self.folder), **env}
        return run("bash", "-c", script, cwd=self.folder, env=env, check=check)

    def install(self, **env):
        self.shell("helm upgrade --install k8gb k8gb/k8gb -n k8gb --create-namespace", **env)
        for group in K8GB, K8GB_OLD:
            wait_for(lambda g=group: self.client.list(g, "Gslb") is not None, ignore=Exception)
        self.cluster.start_controller_manager()

    def add_host(self, name, group=K8GB):
        """A Gslb that embeds an Ingress. Returns the two."""
        host = f"{name}.{ZONE}"
        embedding = gslb(name, api_version=group, ingress={"rules": [rule(host, name)]})
        status = {"hosts": host, "geoTag": "eu", "serviceHealth": {}, "healthyRecords": {}}
        made = self.client.apply(embedding | {"status": status})
        owner = {"apiVersion": group, "kind": "Gslb", "name": name, "uid": made["metadata"]["uid"]}
        metadata = {"ownerReferences": [owner | {"controller": True}]}
        self.client.apply(service(name) | {"status": None})
        self.client.apply(endpoint_slice(name))
        return made, self.client.apply(ingress(name, host, [SITE], metadata=metadata))

    def delegate(self):
        self.client.apply(
            resource("externaldns.k8s.io/v1alpha1", "DNSEndpoint", DELEGATION, "k8gb", spec={})
        )

    def crd(self, name="gslbs.k8gb.io"):
        return self.client.get(
            reference("apiextensions.k8s.io/v1", "CustomResourceDefinition", name)
        )

    def verbs(self):
        """Of each request that the `watched` account has sent, whatever became of it."""
        return [event["verb"] for event in self._audit_log.events()]


@contextmanager
def installation(folder):
    user = "system:serviceaccount:default:watched"
    audit_log = AuditLog(folder, user)
    with private_network() as network, Cluster(folder, flags=audit_log.flags) as cluster:
        yield Installation(folder, network, cluster, audit_log)
