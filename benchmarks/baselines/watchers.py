"""CoreDNS following a Kubernetes API, and gdnsd probing addresses."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.baselines.servers import Server, await_answer, coredns_version
from tests.lab.kubernetes import Cluster
from tests.lab.ports import free_port
from tests.lab.processes import Process


@contextmanager
def coredns_watching(folder: Path, cluster: Cluster) -> Iterator[Server]:
    """Serves cluster.local, with no cache."""
    port = free_port()
    folder.mkdir()
    (folder / "Corefile").write_text(f"""cluster.local:{port} {{
        bind 127.0.0.1
        kubernetes {{
            kubeconfig {cluster.kubeconfig} {cluster.name}
        }}
    }}""")
    with Process(["coredns", "-conf", folder / "Corefile"], folder / "log") as process:
        await_answer(process, port, "kubernetes.default.svc.cluster.local", "A")
        yield Server(coredns_version(), process.pid, port)


@contextmanager
def gdnsd_monitoring(
    folder: Path, hosts: Mapping[str, Sequence[str]], interval: int
) -> Iterator[Server]:
    """Answers each host, all of one zone, with the first of its two addresses that passes."""
    port, first = free_port(), next(iter(hosts))
    zone = first.partition(".")[2]
    resources = "\n".join(
        f"{host} => {{ service_types => web, primary => {one}, secondary => {other} }}"
        for host, (one, other) in hosts.items()
    )
    (folder / "zones").mkdir(parents=True)
    (folder / "config").write_text(f"""
        options => {{
            listen => 127.0.0.1:{port}, udp_threads => 1, tcp_threads => 1,
            run_dir => "{folder}/run", state_dir => "{folder}/state"
        }}
        service_types => {{ web => {{
            plugin => http_status, vhost => {first}, interval => {interval},
            timeout => {max(interval // 5, 1)}, up_thresh => 2, ok_thresh => 2, down_thresh => 2
        }} }}
        plugins => {{ simplefo => {{ {resources} }} }}
    """)
    lines = [
        "@ 3600 SOA ns hostmaster 1 7200 1800 1209600 30",
        "@ 3600 NS ns",
        "ns 3600 A 127.0.0.1",
        *(f"{host}. 30 DYNA simplefo!{host}" for host in hosts),
    ]
    (folder / "zones" / zone).write_text("\n".join(lines) + "\n")
    with Process(["gdnsd", "-c", folder, "start"], folder / "log") as process:
        await_answer(process, port, first, "A")
        yield Server("gdnsd", process.pid, port)
