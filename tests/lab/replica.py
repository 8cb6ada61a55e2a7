"""Real `gslbdns serve` processes, alone or as a fleet."""

import json
import signal
import sys
import urllib.error
import urllib.request
from contextlib import ExitStack, contextmanager

import dns.exception
import dns.message
import dns.query
import psutil
import yaml
from prometheus_client.parser import text_string_to_metric_families

from gslbdns.fleet.transport.authority import init_fleet
from tests.lab.answers import answer_in, wait_for_answer
from tests.lab.ports import free_port
from tests.lab.processes import Process, StartsOnEntry, run
from tests.lab.proxy import Proxy

ZONE = "cloud.example.com"
SYSTEM = "/apis/system.gslbdns.io/v1alpha1"
GSLBDNS = (sys.executable, "-m", "gslbdns")
LOOPBACK = ["127.0.0.0/8", "::1/128"]

direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
"""Opens URLs with no proxy."""


def gslbdns(*arguments, **options):
    """Run a command to its end."""
    return run(*GSLBDNS, *arguments, **options)


class Replica(StartsOnEntry):
    """`config` holds top-level keys of the config file; `listen` and `probes` are merged.

    The source is the folder `manifests`, unless `source` is given. Probes stay on loopback, and
    are refused there too unless `probes={"allow": LOOPBACK}`.
    """

    def __init__(self, folder, cluster="eu", *, env=None, **config):
        self.folder = folder
        self.cluster = cluster
        self.manifests = folder / "manifests"
        self.manifests.mkdir(parents=True, exist_ok=True)
        self.config_file = folder / "gslbdns.yaml"
        self.env = env
        self.program = GSLBDNS
        self.process = None
        listen = {"dns": f"127.0.0.1:{free_port()}", "http": f"127.0.0.1:{free_port()}"}
        if "multicluster" in config:
            listen["clusterDns"] = f"127.0.0.1:{free_port()}"
        self.config = {
            "cluster": cluster,
            "zones": [{"name": ZONE}],
            "source": {"directory": "manifests"},
            "listen": listen,
            "probes": {"networks": LOOPBACK},
            "resolvers": [f"127.0.0.1:{free_port()}"],
            "shutdownSeconds": 0,
        }
        self.configure(**config)

    def configure(self, **config):
        for key, value in config.items():
            merged = key in ("listen", "probes")
            self.config[key] = {**self.config[key], **value} if merged else value
        _replace(self.config_file, yaml.safe_dump(self.config))

    def write(self, name, *objects):
        """Replace the manifest file `name`."""
        listed = {"apiVersion": "v1", "kind": "List", "items": objects}
        _replace(self.manifests / f"{name}.json", json.dumps(listed))

    def remove(self, name):
        (self.manifests / f"{name}.json").unlink()

    def start(self, *, ready=True):
        command = [*self.program, "serve", "--config", self.config_file]
        self.process = Process(command, self.folder / "gslbdns.log", env=self.env)
        return self.wait_ready() if ready else self

    def wait_ready(self):
        self.wait_until(lambda: self.http("/readyz")[0] == 200, "readiness")
        return self

    def wait_until(self, condition, what="", timeout=60):
        errors = (OSError, dns.exception.Timeout)
        return self.process.wait_until(
            condition, f"{what or 'a condition'} at {self.cluster}", timeout=timeout, ignore=errors
        )

    def stop(self):
        return self.process and self.process.stop()

    def kill(self):
        self.process.kill()

    def processes(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    @contextmanager
    def frozen(self):
        processes = self.processes()
        for process in processes:
            process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            for process in processes:
                process.send_signal(signal.SIGCONT)

    def log(self):
        return self.process.output()

    def endpoint(self, listener="dns"):
        host, _, port = self.config["listen"][listener].rpartition(":")
        return host.strip("[]"), int(port)

    @property
    def url(self):
        return f"http://{self.config['listen']['http']}"

    def ask(self, name, kind="A", *, listener="dns", tcp=False, timeout=5, **options):
        host, port = self.endpoint(listener)
        query = dns.message.make_query(name, kind, **options)
        return (dns.query.tcp if tcp else dns.query.udp)(query, host, timeout, port)

    def answer(self, name, kind="A", **options):
        """The set of records as text, or the name of the response code if it is an error."""
        return answer_in(self.ask(name, kind, **options))

    def expect(self, name, answer, kind="A", **options):
        """Wait until `self.answer` is this."""
        wait_for_answer(self.wait_until, lambda: self.answer(name, kind, **options), name, answer)

    def http(self, path):
        try:
            with direct.open(self.url + path, timeout=30) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode()

    def system(self, path):
        status, body = self.http(f"{SYSTEM}/{path}")
        assert status == 200, body
        return json.loads(body)

    def faults(self):
        return self.system("info")["faults"]

    def peers(self):
        return {peer["cluster"]: peer for peer in self.system("info")["peers"]}

    def metric(self, name, **labels):
        """The sum of the samples that have these labels, or None with none."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.http("/metrics")[1])
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None


class Fleet:
    """One replica in each cluster, by tag. Write their manifests, then enter to start them.

    `each` maps a tag to config of its own. With `proxied`, `cut` and `mend` work on links.
    """

    def __init__(self, folder, tags=("eu", "us", "ap"), *, each=None, proxied=False, **config):
        self.credentials = folder / "fleet"
        init_fleet(self.credentials, list(tags))
        self.ports = {tag: free_port() for tag in tags}
        self.proxies = {}
        self.replicas = {}
        self._stack = ExitStack()
        for tag in tags:
            peers = {}
            for peer in (peer for peer in tags if peer != tag):
                peers[peer] = f"127.0.0.1:{self.ports[peer]}"
                if proxied:
                    proxy = self._stack.enter_context(Proxy(self.ports[peer]))
                    self.proxies[tag, peer], peers[peer] = proxy, proxy.address
            replica = Replica(folder / tag, tag, **{**config, **(each or {}).get(tag, {})})
            replica.configure(
                listen={"fleet": f"127.0.0.1:{self.ports[tag]}"},
                fleet={"credentials": str(self.credentials / tag), "peers": peers},
            )
            self.replicas[tag] = replica
            self._stack.callback(replica.stop)

    def __getitem__(self, tag):
        return self.replicas[tag]

    def __iter__(self):
        return iter(self.replicas.values())

    def __enter__(self):
        try:
            for replica in self:
                replica.start(ready=False)
            for replica in self:
                replica.wait_ready()
                replica.wait_until(lambda r=replica: r.metric("gslbdns_complete"), "every peer")
        except BaseException:
            self._stack.close()
            raise
        return self

    def __exit__(self, *_):
        self._stack.close()

    def expect(self, name, answer, kind="A", **options):
        """Wait for every replica that is running."""
        for replica in self:
            if replica.process.running:
                replica.expect(name, answer, kind, **options)

    def cut(self, one, other):
        self.proxies[one, other].cut()
        self.proxies[other, one].cut()

    def mend(self, one, other):
        self.proxies[one, other].mend()
        self.proxies[other, one].mend()


def _replace(path, text):
    temporary = path.with_name(f".{path.name}.new")
    temporary.write_text(text)
    temporary.replace(path)
