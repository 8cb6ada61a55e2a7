"""CoreDNS, gdnsd and Knot, each serving one zone of A records on loopback."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import dns.exception
import dns.message
import dns.query

from tests.lab.ports import free_port
from tests.lab.processes import Process, run

Hosts = Mapping[str, Sequence[str]]
"""Each name's IPv4 addresses."""


@dataclass(frozen=True)
class Server:
    name: str
    pid: int
    port: int
    metrics_port: int | None = None


@contextmanager
def coredns(folder: Path, zone: str, hosts: Hosts, *more_plugins: str) -> Iterator[Server]:
    """With rotation and metrics, as gslbdns has, and on one thread."""
    port, metrics_port = free_port(), free_port()
    zone_file = _write_zone(folder, zone, hosts)
    plugins = ["bind 127.0.0.1", f"file {zone_file}", "loadbalance", *more_plugins]
    plugins.append(f"prometheus 127.0.0.1:{metrics_port}")
    (folder / "Corefile").write_text("\n".join([f"{zone}:{port} {{", *plugins, "}\n"]))
    command = ["coredns", "-conf", folder / "Corefile"]
    with Process(command, folder / "log", env={"GOMAXPROCS": "1"}) as process:
        await_answer(process, port, zone, "SOA")
        yield Server(coredns_version(), process.pid, port, metrics_port)


@contextmanager
def signing_coredns(folder: Path, zone: str, hosts: Hosts) -> Iterator[Server]:
    """With the `dnssec` plugin, one ECDSA P-256 key, and room to cache every host's signatures.

    `minimal` spares it the NS records and their signature, which the others do not send.
    """
    folder.mkdir(parents=True)
    key = run("dnssec-keygen", "-a13", "-fKSK", zone, cwd=folder).stdout.strip()
    plugin = ["dnssec {", f"key file {folder / key}", f"cache_capacity {100 * len(hosts)}", "}"]
    with coredns(folder, zone, hosts, "minimal", *plugin) as server:
        yield server


@contextmanager
def signing_knot(folder: Path, zone: str, hosts: Hosts) -> Iterator[Server]:
    """With mod-onlinesign, whose default is one ECDSA P-256 key, and on one thread."""
    port = free_port()
    zone_file = _write_zone(folder, zone, hosts)
    config = f"""
        server:
            rundir: {folder}
            listen: 127.0.0.1@{port}
            udp-workers: 1
            tcp-workers: 1
            background-workers: 1
            answer-rotation: on
        database:
            storage: {folder}
        zone:
          - domain: {zone}
            file: {zone_file}
            module: mod-onlinesign
    """
    (folder / "knot.conf").write_text(textwrap.dedent(config))
    with Process(["knotd", "-c", folder / "knot.conf"], folder / "log") as process:
        await_answer(process, port, zone, "SOA")
        yield Server(f"Knot {run('knotd', '-V').stdout.split()[-1]}", process.pid, port)


@contextmanager
def gdnsd(folder: Path, zone: str, hosts: Hosts) -> Iterator[Server]:
    port = free_port()
    _write_zone(folder, zone, hosts)
    options = f"listen => 127.0.0.1:{port}, udp_threads => 1, tcp_threads => 1"
    folders = f'run_dir => "{folder}/run", state_dir => "{folder}/state"'
    (folder / "config").write_text(f"options => {{ {options}, {folders} }}\n")
    with Process(["gdnsd", "-c", folder, "start"], folder / "log") as process:
        await_answer(process, port, zone, "SOA")
        yield Server("gdnsd", process.pid, port)


def _write_zone(folder: Path, zone: str, hosts: Hosts) -> Path:
    lines = [
        f"$ORIGIN {zone}.",
        "@ 3600 IN SOA ns hostmaster 1 7200 1800 1209600 30",
        "@ 3600 IN NS ns",
        "ns 3600 IN A 127.0.0.1",
        *(f"{name}. 30 IN A {address}" for name in hosts for address in hosts[name]),
    ]
    path = folder / "zones" / zone
    path.parent.mkdir(parents=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def coredns_version() -> str:
    return run("coredns", "-version").stdout.split()[0].replace("-", " ")


def await_answer(process: Process, port: int, name: str, kind: str) -> None:
    query = dns.message.make_query(name, kind)
    process.wait_until(
        lambda: dns.query.udp(query, "127.0.0.1", 0.5, port).answer,
        ignore=(OSError, dns.exception.Timeout),
    )
