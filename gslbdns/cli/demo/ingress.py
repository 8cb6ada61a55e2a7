"""An HTTP server that stands in for a site's ingress, so that probes have a real target."""

import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer


class StubIngress(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, address: tuple[str, int], is_up: Callable[[], bool]) -> None:
        super().__init__(address, _ProbeHandler)
        self.is_up = is_up
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """Print nothing: a probe may disconnect as soon as it has the status."""


class _ProbeHandler(BaseHTTPRequestHandler):
    server: StubIngress
    timeout = 5

    def do_GET(self) -> None:
        self.send_response(HTTPStatus.OK if self.server.is_up() else HTTPStatus.SERVICE_UNAVAILABLE)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """Print nothing: an access log would clutter the demo's terminal."""
