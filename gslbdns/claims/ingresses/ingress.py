"""Parses an Ingress, and the Ingress spec that a Gslb embeds."""

from collections import defaultdict
from typing import Self

from msgspec.structs import replace

from gslbdns.claims.addresses import Balancer, balancer_of
from gslbdns.claims.annotations import read_exposed, read_opt_in, read_probe_opt_out
from gslbdns.claims.ingresses.interface import (
    ANY_HOST,
    HTTP,
    HTTPS,
    HostBinding,
    IngressKind,
    ResolvedIngress,
    distinct,
    host_pattern,
)
from gslbdns.claims.ingresses.paths import PathRule, path_rules
from gslbdns.claims.resources import TrackingReader
from gslbdns.claims.selectors import interned
from gslbdns.claims.spec import IngressBackend, IngressRules, Path, Strategy
from gslbdns.kube.kinds import SERVICE, key_for
from gslbdns.kube.objects.raw import RawObject
from gslbdns.kube.objects.service import parse_load_balancer
from gslbdns.model.objects import Key

_REGEX_CHARACTERS = frozenset("*?([{|^$\\")
_KINDS_WITH_PODS = ("Service", "Pool", "Route", "Upstream")


class _IngressSpec(IngressRules, frozen=True):
    default_backend: IngressBackend | None = None


class IngressSummary(IngressKind, frozen=True):
    bindings: tuple[HostBinding, ...]
    balancer: Balancer
    exposed: Balancer | None
    """From the annotations, for the Gslb that the Ingress owns, which may outlive the opt-in."""
    declines_probe: bool
    """An annotation opts out of the default probe, also for the Gslb that the Ingress owns."""
    opt_in: Strategy | None
    """The strategy of the Gslb that the Ingress asks for, if it asks for one."""
    opt_in_salvaged: bool
    uid: str
    """Kept only if the Ingress opted in, for the owner reference of its Gslb."""

    @property
    def hosts(self) -> list[str]:
        return [binding.host for binding in self.bindings if "." in binding.host]

    def resolve(self, key: Key, reader: TrackingReader) -> ResolvedIngress:
        return ResolvedIngress.at(self.balancer, self.bindings)

    def replacing(self, last: Self | None) -> Self:
        """Invalid annotations keep their last valid values. The rules and address still update."""
        if self.opt_in_salvaged and last and last.opt_in and not last.opt_in_salvaged:
            return replace(self, opt_in=last.opt_in, opt_in_salvaged=False, exposed=last.exposed)
        return self


def parse_ingress(raw: RawObject) -> IngressSummary:
    metadata, spec = raw.metadata, raw.foreign("spec", _IngressSpec)
    exposed, exposed_faults = read_exposed(raw)
    opt_in, opt_in_faults = read_opt_in(raw)
    declines_probe, probe_faults = read_probe_opt_out(raw)
    return IngressSummary(
        bindings_of(spec, spec.default_backend, raw.key.namespace),
        balancer_of(parse_load_balancer(raw), raw.place),
        exposed,
        declines_probe,
        opt_in,
        opt_in_salvaged=bool(opt_in and (exposed_faults or opt_in_faults)),
        uid=metadata.uid if opt_in else "",
        labels=interned(metadata.labels),
        created=metadata.created,
        faults=(*exposed_faults, *opt_in_faults, *probe_faults) if opt_in else (),
    )


def bindings_of(
    spec: IngressRules, default: IngressBackend | None, namespace: str
) -> tuple[HostBinding, ...]:
    """One binding for each host, without a load balancer."""
    paths: dict[str, list[Path]] = defaultdict(list)
    for rule in spec.rules:
        paths[host_pattern(rule.host) or ANY_HOST].extend(rule.http.paths if rule.http else ())
    hostless = paths.get(ANY_HOST, [])
    if default:
        paths[ANY_HOST] = hostless
    # A TLS entry that lists no hosts applies to all of them.
    secured = {host_pattern(host) for tls in spec.tls for host in tls.hosts or (ANY_HOST,)}
    catch_all = _routing(hostless, default, namespace)
    bindings = []
    for host, own in paths.items():
        routing = _routing(own, default, namespace) if own and host != ANY_HOST else catch_all
        has_tls = secured & {ANY_HOST, host, "*." + host.partition(".")[2]}
        bindings.append(replace(routing, host=host, liveness_probe=HTTPS if has_tls else HTTP))
    return tuple(bindings)


def _routing(paths: list[Path], default: IngressBackend | None, namespace: str) -> HostBinding:
    backends = [path.backend for path in paths]
    rules = [rule for path in paths for rule in _path_rules(path, namespace)]
    # A default backend that no request can reach does not count towards readiness.
    if default and not any(path.path in ("", "/") and path.path_type != "Exact" for path in paths):
        is_extra = bool(backends) and default not in backends
        rules += _path_rules(Path(default), namespace, last_choice=is_extra)
        backends.append(default)
    return HostBinding(
        ANY_HOST,
        distinct(key for each in backends for key in _service(each, namespace)),
        paths=tuple(rules),
        podless=any(map(_is_podless, backends)),
        unknown_backend=any(not (each.service or _is_podless(each)) for each in backends),
    )


def _path_rules(path: Path, namespace: str, *, last_choice: bool = False) -> list[PathRule]:
    exact = path.path_type == "Exact"
    return path_rules(
        path.path,
        _service(path.backend, namespace),
        exact=exact,
        # Ingress controllers accept regular expressions and globs, some even with the type Prefix.
        regex=not (exact or _REGEX_CHARACTERS.isdisjoint(path.path)),
        last_choice=last_choice,
        podless=_is_podless(path.backend),
    )


def _service(backend: IngressBackend, namespace: str) -> tuple[Key, ...]:
    return (key_for(SERVICE, namespace, backend.service.name),) if backend.service else ()


def _is_podless(backend: IngressBackend) -> bool:
    """True for a resource such as a storage bucket, but not for one such as a TraefikService."""
    resource = None if backend.service else backend.resource
    return resource is not None and not any(word in resource.kind for word in _KINDS_WITH_PODS)
