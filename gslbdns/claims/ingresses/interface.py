"""The one interface of every kind of ingress, and what their modules share."""

from collections.abc import Iterable

from gslbdns.claims.addresses import Balancer
from gslbdns.claims.ingresses.paths import PathRule
from gslbdns.claims.inventory import TrackingReader
from gslbdns.claims.selectors import Labelled
from gslbdns.kube.kinds import SERVICE, key_for
from gslbdns.model.fault import Notice
from gslbdns.model.names import canonical_name
from gslbdns.model.objects import Key
from gslbdns.model.policy import Check
from gslbdns.model.value import Value

ANY_HOST = ""
HTTP = Check("HTTP", 80)
HTTPS = Check("HTTPS", 443)


class HostBinding(Value, frozen=True):
    """One way in for one host."""

    host: str
    """A name, a wildcard, or ANY_HOST."""
    backends: tuple[Key, ...] = ()
    balancer: Balancer = Balancer()
    liveness_probe: Check | None = None
    open: bool = True
    """False where the object names the host, but nothing listens for it."""
    paths: tuple[PathRule, ...] = ()
    podless: bool = False
    """Some requests get a redirect or a fixed response, or go to a backend that has no pods."""
    unfollowed: bool = False
    """Some requests go to a backend that is not among `backends`, and may have pods."""
    lacks_backend: bool = False
    """An object that would add to `backends` is absent: a delegate, or a ReferenceGrant."""
    ports: tuple[int, ...] = ()
    """Once a host's ways in are merged, the TCP ports of them all."""


class Present(Value, frozen=True):
    """A mapping of which it only matters whether it is there."""


class Layout(Value, frozen=True):
    bindings: tuple[HostBinding, ...] = ()
    notices: tuple[Notice, ...] = ()
    whole: bool = True
    """False where an object that it needs is missing, and with it perhaps some hosts."""


class IngressKind(Labelled, frozen=True):
    def layout(self, key: Key, reader: TrackingReader) -> Layout:
        """Every way in. Other objects are read through `reader`, so that their changes are seen."""
        raise NotImplementedError


def covers(pattern: str, host: str) -> bool:
    """A wildcard stands for one label or more."""
    return pattern in (ANY_HOST, host) or (pattern.startswith("*.") and host.endswith(pattern[1:]))


def intersection(first: str, second: str) -> str | None:
    """The narrower of two host patterns, where one holds the other."""
    return second if covers(first, second) else first if covers(second, first) else None


def host_pattern(text: str) -> str | None:
    """None for what an ingress allows and DNS cannot serve, such as `*-shop.example.com`."""
    try:
        return ANY_HOST if text in ("", "*") else canonical_name(text, wildcard=True)
    except ValueError:
        return None


def service_at(name: str, namespace: str) -> Key | None:
    """The Service that `web`, `web.shop` or `web.shop.svc.cluster.local` means."""
    match name.lower().removesuffix(".").split("."):
        case [service]:
            return key_for(SERVICE, namespace, service)
        case [_, _, "svc", "clusterset", "local"]:
            return None
        case [service, namespace] | [service, namespace, "svc", *_]:
            return key_for(SERVICE, namespace, service)
    return None


def is_cluster_name(name: str) -> bool:
    """Whether the cluster's own DNS serves it, under any cluster domain."""
    labels = name.lower().removesuffix(".").split(".")
    return "svc" in labels[2:] or labels[-2:] in (["cluster", "local"], ["clusterset", "local"])


def distinct(backends: Iterable[Key | None]) -> tuple[Key, ...]:
    return tuple(sorted({key for key in backends if key}))


def best_liveness_probe(checks: Iterable[Check | None]) -> Check | None:
    """The one that says most about the site: a balancer may accept TCP with nothing behind it."""
    order = ("HTTPS", "HTTP", "TCP")
    known = filter(None, checks)
    return min(known, key=lambda check: (order.index(check.protocol), check.port), default=None)
