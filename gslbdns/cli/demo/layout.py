"""The demo's names, addresses and ports."""

import socket
from dataclasses import dataclass

from gslbdns.model.fault import Fault, FaultError

LOCAL = "127.0.0.1"
ZONE = "cloud.example.com"
SITES = {"eu": "127.0.0.11", "us": "127.0.0.12", "ap": "127.0.0.13"}
"""Each cluster's ingress address, in order of failover."""
SHOP, WWW, API = (f"{name}.{ZONE}" for name in ("shop", "www", "api"))
WEIGHTS = {"eu": 60, "us": 30, "ap": 10}
EXPORTER, EXPORTED = "us", "payments"
IMPORT = f"{EXPORTED}.default.svc.cluster.local"

_SHIFTS = range(0, 5000, 100)


@dataclass(frozen=True)
class Ports:
    dns: int
    cluster_dns: int
    http: int
    fleet: int
    ingress: int
    """The same at every site, because a host has one probe port for all its sites."""


def choose_ports() -> dict[str, Ports]:
    for shift in _SHIFTS:
        chosen = {
            tag: Ports(5301 + n, 5311 + n, 8081 + n, 8441 + n, 8090 + shift)
            for n, tag in enumerate(SITES, start=shift)
        }
        if all(_is_free(port) for ports in chosen.values() for port in vars(ports).values()):
            return chosen
    raise FaultError(Fault("demo", f"found no free ports on {LOCAL}", "stop other demos"))


def has_site_addresses() -> bool:
    """Linux has all of 127.0.0.0/8, but macOS has 127.0.0.1 alone."""
    return all(_can_bind(address, 0, socket.SOCK_STREAM) for address in SITES.values())


def _is_free(port: int) -> bool:
    addresses = [LOCAL, *SITES.values()] if has_site_addresses() else [LOCAL]
    kinds = (socket.SOCK_STREAM, socket.SOCK_DGRAM)
    return all(_can_bind(address, port, kind) for address in addresses for kind in kinds)


def _can_bind(address: str, port: int, kind: socket.SocketKind) -> bool:
    with socket.socket(type=kind) as trial:
        # Set SO_REUSEADDR as the servers do, so that a port in TIME_WAIT counts as free.
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, kind == socket.SOCK_STREAM)
        try:
            trial.bind((address, port))
        except OSError:
            return False
    return True
