"""A pod's container as a process, with a network and mounts of its own. Needs `private_network`."""

import http.client
import itertools
import shutil
import signal
import threading
from contextlib import contextmanager
from pathlib import Path

from tests.chart.volumes import volume_files
from tests.lab.processes import Process, run
from tests.lab.waiting import wait_for

NODE_ADDRESS = "10.244.0.1"
PRIVATE_FOLDERS = ("/etc", "/var/cache", "/var/run")
_MOUNT = "".join(f'mount -n --bind "$0{path}" {path} && ' for path in PRIVATE_FOLDERS) + 'exec "$@"'
_numbers = itertools.count(2)


class Pod:
    """Restarts its container until it is terminated. Calls `changed` as its readiness does.

    `images` maps an image's tag to the command that stands in for its entry point.
    """

    def __init__(self, obj, cluster, images, changed):
        self.name, self.labels = obj["metadata"]["name"], obj["metadata"]["labels"]
        self.spec = obj["spec"]
        (self.container,) = self.spec["containers"]
        self.ready = self.terminating = False
        self.process = None
        self.root = cluster.directory / self.name
        self._cluster, self._changed = cluster, changed
        self._entry_point = images[self.container["image"].rpartition(":")[2]]
        self._namespace = obj["metadata"]["namespace"]
        self._thread = threading.Thread(target=self._keep_running, daemon=True)
        self._lock = threading.Lock()
        for path in PRIVATE_FOLDERS:
            self.path(path).mkdir(parents=True)
        shutil.copy("/etc/ld.so.cache", self.path("/etc"))
        self._write("/etc/nsswitch.conf", b"hosts: files\n")
        self._write("/etc/host.conf", b"multi on\n")
        self._write("/etc/resolv.conf", b"nameserver 127.0.0.1\n")
        self._connect(next(_numbers))

    def path(self, inside):
        return self.root / inside.lstrip("/")

    def port(self, name):
        return next((p["containerPort"] for p in self.container["ports"] if p["name"] == name), 0)

    def sync(self, read, names):
        """Refresh the volumes from `read(kind, name)`, and the pod's view of `names`."""
        # The API server's certificate is for localhost.
        lines = [f"{NODE_ADDRESS} localhost", *(f"{address} {name}" for name, address in names)]
        self._write("/etc/hosts", "\n".join(lines).encode())
        volumes = {volume["name"]: volume for volume in self.spec["volumes"]}
        for mount in self.container["volumeMounts"]:
            self.path(mount["mountPath"]).mkdir(parents=True, exist_ok=True)
            for name, data in self._files(volumes[mount["name"]], read).items():
                self._write(f"{mount['mountPath']}/{name}", data)
        if self._thread.ident is None:
            self._thread.start()

    def get(self, path):
        connection = http.client.HTTPConnection(self.address, self.port("http"), timeout=60)
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    @contextmanager
    def killed(self):
        """The container starts again at the end, with the pod's volumes as they are."""
        with self._lock:
            self.process.kill()
            self._set_ready(False)
            yield

    def terminate(self):
        with self._lock:
            if not self.terminating and self.process:
                self.process.popen.send_signal(signal.SIGTERM)
            first, self.terminating = not self.terminating, True
        if first:
            self._changed()

    @property
    def ended(self):
        return self.terminating and not self._thread.is_alive()

    def remove(self):
        with self._lock:
            self.terminating = True
        if self.process:
            self.process.kill()
        self._sandbox.kill()

    def _connect(self, number):
        self.address = f"10.244.1.{number}"
        self._sandbox = Process(["unshare", "--net", "sleep", "3600"], self.root / "sandbox.log")
        pid = self._sandbox.pid
        wait_for(lambda: Path(f"/proc/{pid}/comm").read_text() == "sleep\n")
        self._enter = ["nsenter", f"--target={pid}", "--net"]
        outside = f"""link add pod{number} type veth peer name eth0 netns {pid}
            address add {NODE_ADDRESS} peer {self.address} dev pod{number}
            link set pod{number} up\n"""
        inside = f"""link set lo up
            address add {self.address} peer {NODE_ADDRESS} dev eth0
            link set eth0 up
            route add default via {NODE_ADDRESS}\n"""
        run("ip", "-batch", "-", input=outside)
        run(*self._enter, "ip", "-batch", "-", input=inside)

    def _files(self, volume, read):
        if not volume["name"].startswith("kube-api-access-"):
            return volume_files(volume, read)
        if self._thread.ident is None:
            account = self.spec["serviceAccountName"], self._namespace
            return {
                "token": self._cluster.service_account_token(*account).encode(),
                "ca.crt": self._cluster.ca_file.read_bytes(),
                "namespace": self._namespace.encode(),
            }
        return {}

    def _write(self, inside, data):
        path = self.path(inside)
        if not path.exists() or path.read_bytes() != data:
            path.with_name(".new").write_bytes(data)
            path.with_name(".new").replace(path)

    def _start(self):
        fields = {"metadata.name": self.name}
        env = {
            e["name"]: fields[e["valueFrom"]["fieldRef"]["fieldPath"]]
            for e in self.container["env"]
        }
        env |= {
            "KUBECONFIG": "",
            "HOME": "/nonexistent",
            "KUBERNETES_SERVICE_HOST": "localhost",
            "KUBERNETES_SERVICE_PORT": str(self._cluster.port),
        }
        isolate = [*self._enter, "unshare", "--mount", "sh", "-c", _MOUNT, self.root]
        command = [*isolate, *self._entry_point, *self.container["args"]]
        return Process(command, self.root / "gslbdns.log", env=env)

    def _keep_running(self):
        pause = threading.Event()
        while self._running():
            try:
                ready = self.get(self.container["readinessProbe"]["httpGet"]["path"])[0] == 200
            except (OSError, http.client.HTTPException):
                ready = False
            self._set_ready(ready)
            pause.wait(0.2)
        self._set_ready(False)

    def _running(self):
        with self._lock:
            if not self.terminating and not (self.process and self.process.running):
                self.process = self._start()
            return bool(self.process and self.process.running)

    def _set_ready(self, ready):
        if ready != self.ready:
            self.ready = ready
            self._changed()
