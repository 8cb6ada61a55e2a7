"""Stands in for a site's ingress, so that the probes have something real to try."""

import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer


class Ingress(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, address: str, port: int, works: Callable[[], bool]) -> None:
        super().__init__((address, port), _Handler)
        self.works = works
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """A probe may hang up once it has seen the status."""


class _Handler(BaseHTTPRequestHandler):
    server: Ingress
    timeout = 5

    def do_GET(self) -> None:
        self.send_response(HTTPStatus.OK if self.server.works() else HTTPStatus.SERVICE_UNAVAILABLE)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """The terminal is the user's."""
