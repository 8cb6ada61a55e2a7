"""Stands in for a cluster's scheduler, kubelet, DNS and load balancers."""

import functools
import threading
import time
from contextlib import suppress

from gslbdns import __version__
from gslbdns.model.explanation import timestamp
from tests.chart.balancer import forward
from tests.chart.pod import Pod
from tests.lab.kubeclient import ApiError, Client, reference
from tests.lab.objects import load_balancer
from tests.lab.replica import GSLBDNS

NAMESPACE = "gslbdns"
IMAGES = {__version__: GSLBDNS}


class Node:
    """Runs the pods in NAMESPACE. `addresses` gives each LoadBalancer Service its address."""

    def __init__(self, cluster, addresses, images=IMAGES):
        self.cluster, self.addresses = cluster, addresses
        self.pods = {}
        self._images = images
        self._client = Client(cluster.url, cluster.ca_file, cluster.token)
        self._services = []
        self._routing = threading.Lock()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._client.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "node"}})
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        for pod in self.pods.values():
            pod.remove()

    def serving(self):
        return [pod for pod in list(self.pods.values()) if not pod.terminating]

    def _run(self):
        while not self._stop.wait(0.3):
            # Pods go on running while the API is away.
            with suppress(OSError, ApiError):
                self._sync_services()
                self._sync_pods()

    def _sync_services(self):
        services = self._client.list("v1", "Service", NAMESPACE)
        for service in services:
            if service["spec"]["type"] == "LoadBalancer" and not service["status"]["loadBalancer"]:
                address = self.addresses[service["metadata"]["name"]]
                self._client.patch_status(service, load_balancer([address]))
        if services != self._services:
            self._services = services
            self._route()

    def _sync_pods(self):
        @functools.cache
        def read(kind, name):
            return (self._client.get(reference("v1", kind, name, NAMESPACE)) or {}).get("data", {})

        for obj in self._client.list("v1", "Pod", NAMESPACE):
            name, deleted = obj["metadata"]["name"], "deletionTimestamp" in obj["metadata"]
            if not obj["spec"].get("nodeName"):
                node = self._schedule(obj)
                binding = reference("v1", "Binding", name, NAMESPACE) | {"target": {"name": node}}
                self._client.request("POST", f"/api/v1/namespaces/{NAMESPACE}/bindings", binding)
            if name not in self.pods:
                self.pods[name] = Pod(obj, self.cluster, self._images, self._route)
            pod = self.pods[name]
            if not deleted:
                pod.sync(read, self._headless_names())
                self._report(obj, pod)
                continue
            pod.terminate()
            self._report(obj, pod)  # The kubelet goes on probing a terminating pod.
            if pod.ended:
                self._client.delete(obj)
                self.pods.pop(name).remove()

    def _schedule(self, obj):
        return "node"

    def _report(self, obj, pod):
        now = timestamp(time.time())  # A Deployment counts `minReadySeconds` from it.
        conditions = [{"type": "Ready", "status": str(pod.ready), "lastTransitionTime": now}]
        shown = [c["status"] for c in obj["status"].get("conditions", ()) if c["type"] == "Ready"]
        if shown != [str(pod.ready)]:
            status = {"phase": "Running", "podIP": pod.address, "conditions": conditions}
            self._client.patch_status(obj, status)

    def _endpoints(self, service):
        spec = service["spec"]
        return [
            pod
            for pod in list(self.pods.values())
            if spec["selector"].items() <= pod.labels.items()
            and ((pod.ready and not pod.terminating) or spec.get("publishNotReadyAddresses"))
        ]

    def _headless_names(self):
        return [
            (service["metadata"]["name"], pod.address)
            for service in self._services
            if service["spec"]["clusterIP"] == "None"
            for pod in self._endpoints(service)
        ]

    def _targets(self, service, port):
        """The addresses behind a Service's port, and the number of its target port."""
        pods, target = self._endpoints(service), port["targetPort"]
        if pods and isinstance(target, str):
            target = pods[0].port(target)
        return [pod.address for pod in pods], target

    def _route(self):
        """Send each new flow straight to the next ready pod."""
        with self._routing:
            targets = {
                (self.addresses[service["metadata"]["name"]], port["protocol"], port["port"]): (
                    self._targets(service, port)
                )
                for service in self._services
                if service["spec"]["type"] == "LoadBalancer"
                for port in service["spec"]["ports"]
            }
            forward(f"lb-{self.cluster.name}", targets)
