"""Stands in for a Karmada control plane: it lists members, and proxies to real API servers."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.lab.kubeclient import ApiError

MEMBERS = "/apis/cluster.karmada.io/v1alpha1/clusters"


@contextlib.contextmanager
def serving(reply):
    """The URL of a server that answers a path with `reply(path)`: a status and a document."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, document = reply(self.path)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(document).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def control_plane(**members):
    """A member that is None cannot be reached."""

    def reply(path):
        if path == "/apis":
            return 200, {"groups": [{"name": "cluster.karmada.io"}, {"name": "metrics.k8s.io"}]}
        if path.partition("?")[0] == MEMBERS:
            return 200, {"items": [{"metadata": {"name": name}} for name in members]}
        name, _, inner = path.removeprefix(f"{MEMBERS}/").partition("/proxy")
        if members[name] is None:
            return 503, {"message": "error trying to reach service"}
        try:
            return 200, members[name].client.request("GET", inner)
        except ApiError as error:
            return error.status, {"message": str(error)}

    return serving(reply)
