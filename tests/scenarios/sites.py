"""A cluster that serves real requests: an API server, Traefik, and a pod behind a Service."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import TCPServer, ThreadingMixIn
from typing import NamedTuple

from tests.controller.plane import CRDS, Plane
from tests.lab.objects import backend, endpoint_slice, gslb, load_balancer, resource, service
from tests.lab.replica import ZONE
from tests.lab.traefik import NO_ROUTE, Traefik, get

SERVICE = "web"


class App(NamedTuple):
    name: str
    prefix: str
    """The one path of its Ingress."""
    page: str
    """The one path that the application has. It gives a 404 of its own for any other."""
    spec: dict
    """Of its Gslb."""

    @property
    def host(self):
        return f"{self.name}.{ZONE}"

    def objects(self):
        paths = [{"path": self.prefix, "pathType": "Prefix", "backend": backend(SERVICE)}]
        rules = [{"host": self.host, "http": {"paths": paths}}]
        ingress = resource("networking.k8s.io/v1", "Ingress", self.name, spec={"rules": rules})
        return ingress, gslb(self.name, **self.spec)


class Pod(ThreadingMixIn, HTTPServer):
    """Every application's backend. Each page is the tag of the cluster that served it."""

    request_queue_size = 128
    server_bind = TCPServer.server_bind  # HTTPServer's would look the address up in the DNS.

    def __init__(self, address, tag, apps):
        super().__init__((address, 8080), _Pages)
        self.tag, self.pages = tag, {(app.host, app.page) for app in apps}
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class _Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        found = (self.headers["Host"], self.path) in self.server.pages
        body = self.server.tag if found else "no such page"
        self.send_response_only(200 if found else 404)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body.encode())


class Site(Plane):
    def __init__(self, folder, tag, address, pod_address, apps):
        super().__init__(folder)
        self.tag, self.address = tag, address
        self._pod_address, self._apps = pod_address, apps
        self.pod = self.traefik = None
        self.callback(self.stop_pod)
        self.callback(lambda: self.traefik and self.traefik.kill())

    def deploy(self):
        self.start(CRDS)
        self.apply(service(SERVICE), *(obj for app in self._apps for obj in app.objects()))
        self.repair()
        for app in self._apps:
            ingress, _ = app.objects()
            self.until(ingress, lambda found: found["status"] == load_balancer([self.address]))

    def repair(self):
        """Start whatever is not running, and wait until every application is served."""
        self.cluster.start()
        self.pod = self.pod or Pod(self._pod_address, self.tag, self._apps)
        self.set_ready(True)
        if not (self.traefik and self.traefik.running):
            self.traefik = Traefik(self.cluster, self.address)
        self._expect((200, self.tag))

    def stop_pod(self):
        if self.pod:
            self.pod.stop()
        self.pod = None

    def set_ready(self, ready):
        conditions = {"ready": ready, "serving": ready, "terminating": False}
        endpoints = [{"addresses": [self._pod_address], "conditions": conditions}]
        self.apply(endpoint_slice(SERVICE) | {"endpoints": endpoints})

    def expect_no_routes(self):
        self._expect(NO_ROUTE)

    def _expect(self, reply):
        self.traefik.wait_until(
            lambda: all(get(self.address, app.host, app.page) == reply for app in self._apps),
            f"Traefik in {self.tag} to give {reply}",
            ignore=OSError,
        )
