"""One of the demo's clusters: a folder of manifests, a replica that serves it, and an ingress."""

import json
import subprocess
from collections.abc import Mapping
from typing import Literal

import dns.exception
import dns.message
import dns.query

from gslbdns.cli.demo import files
from gslbdns.cli.demo.ingress import StubIngress
from gslbdns.cli.demo.layout import LOCAL, SITES, Ports
from gslbdns.cli.demo.sandbox import Sandbox
from gslbdns.model.fault import Fault, FaultError

Part = Literal["pods", "ingress", "cluster"]


class DemoCluster:
    """Without `probed` no stub ingress runs, so breaking the ingress deletes the Ingresses."""

    def __init__(
        self, tag: str, ports: Mapping[str, Ports], sandbox: Sandbox, *, probed: bool
    ) -> None:
        self.tag = tag
        self.ports = ports[tag]
        self.url = f"http://{LOCAL}:{self.ports.http}"
        self.broken: frozenset[Part] = frozenset()
        self._sandbox = sandbox
        self._folder = sandbox.folder / tag
        self._replica: subprocess.Popen[bytes] | None = None
        address = SITES[tag], self.ports.ingress
        self._ingress = StubIngress(address, lambda: self.broken <= {"pods"}) if probed else None
        (self._folder / "manifests").mkdir(parents=True)
        self._write("gslbdns.json", files.config(tag, ports, probed=probed))

    @property
    def running(self) -> bool:
        return "cluster" not in self.broken

    @property
    def has_ingresses(self) -> bool:
        return self._ingress is not None or "ingress" not in self.broken

    def set_broken(self, broken: frozenset[Part]) -> None:
        """Break these parts, and restore all others."""
        self.broken = broken
        probe_port = self.ports.ingress if self._ingress else None
        ready = "pods" not in broken
        objects = files.manifests(self.tag, probe_port, ready=ready, exposed=self.has_ingresses)
        self._write("manifests/all.json", {"apiVersion": "v1", "kind": "List", "items": objects})
        if self.running and self._replica is None:
            config, log = self._folder / "gslbdns.json", self._folder / "log"
            self._replica = self._sandbox.gslbdns("serve", "--config", config, log=log)
        elif not self.running and self._replica is not None:
            self._replica.kill()
            self._replica.wait()
            self._replica = None

    def check_running(self) -> None:
        if self._replica is not None and self._replica.poll() is not None:
            last_line = (
                (self._folder / "log").read_text(errors="replace").strip().rpartition("\n")[2]
            )
            problem = f"its replica has stopped, and last said {last_line!r}"
            raise FaultError(Fault(f"cluster {self.tag}", problem, "run the demo again"))

    def query(self, name: str, *, internal: bool = False) -> frozenset[str] | None:
        """The addresses in the nameserver's answer, or None if it does not reply."""
        port = self.ports.cluster_dns if internal else self.ports.dns
        try:
            response = dns.query.udp(dns.message.make_query(name, "A"), LOCAL, 0.5, port)
        except (OSError, dns.exception.DNSException):
            return None
        return frozenset(record.to_text() for records in response.answer for record in records)

    def resolve(self, name: str, *, internal: bool = False) -> frozenset[str]:
        """`query` with retries, since a busy machine may reply late."""
        replies = (self.query(name, internal=internal) for _ in range(10))
        return next((reply for reply in replies if reply is not None), frozenset())

    def close(self) -> None:
        if self._ingress is not None:
            self._ingress.close()

    def _write(self, name: str, document: object) -> None:
        draft = self._folder / "draft"
        draft.write_text(json.dumps(document))
        draft.replace(self._folder / name)
