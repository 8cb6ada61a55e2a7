"""Writes to the measured cluster's API server in bulk, at little cost to this process."""

import json
import ssl
import threading
import time
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPSConnection

from benchmarks.large.layout import ENDPOINTS, MEASURED, application
from tests.lab.kubernetes import Cluster
from tests.lab.objects import OURS, endpoint_slice

THREADS = 8
_PATHS = {
    "Gslb": f"/apis/{OURS}/namespaces/default/gslbs",
    "Ingress": "/apis/networking.k8s.io/v1/namespaces/default/ingresses",
    "Service": "/api/v1/namespaces/default/services",
    "EndpointSlice": "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices",
}


class Api:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._tls = ssl.create_default_context(cafile=cluster.ca_file)
        self._local = threading.local()
        self._changes: Counter[str] = Counter()

    def create(self, names: Iterable[str]) -> None:
        def one(name: str) -> None:
            for obj in application(name, MEASURED):
                created = self._send("POST", _PATHS[obj["kind"]], obj)
                if "status" in obj:
                    changed = json.loads(created) | {"status": obj["status"]}
                    self._send("PUT", f"{_PATHS[obj['kind']]}/{name}/status", changed)

        with ThreadPoolExecutor(THREADS) as pool:
            list(pool.map(one, names))

    def set_ready(self, name: str, ready: int) -> None:
        obj = endpoint_slice(name, ready, ENDPOINTS - ready)
        self._send("PUT", f"{_PATHS['EndpointSlice']}/{obj['metadata']['name']}", obj)

    def churn(self, names: list[str], rate: int, seconds: int) -> int:
        """Change how many endpoints are ready, on a schedule. Returns how many changes fitted."""
        began = time.monotonic()

        def one(turn: int) -> bool:
            time.sleep(max(began + turn / rate - time.monotonic(), 0))
            if time.monotonic() > began + seconds:
                return False
            name = names[turn % len(names)]
            # Never the count that it has, which the server would not pass on as a change.
            self._changes[name] += 1
            self.set_ready(name, ENDPOINTS - self._changes[name] % 2)
            return True

        def share(first: int) -> int:
            return sum(map(one, range(first, rate * seconds, THREADS)))

        with ThreadPoolExecutor(THREADS) as pool:
            return sum(pool.map(share, range(THREADS)))

    def _send(self, method: str, path: str, body: object) -> bytes:
        if not hasattr(self._local, "connection"):
            port = self._cluster.port
            self._local.connection = HTTPSConnection("127.0.0.1", port, context=self._tls)
        headers = {"Authorization": f"Bearer {self._cluster.token}"}
        headers["Content-Type"] = "application/json"
        self._local.connection.request(method, path, json.dumps(body), headers)
        reply = self._local.connection.getresponse()
        data = reply.read()
        if reply.status >= 300:
            raise RuntimeError(data.decode())
        return data
