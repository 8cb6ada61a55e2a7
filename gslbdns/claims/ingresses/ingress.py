"""An Ingress, and the one that a Gslb embeds."""

from collections import defaultdict
from typing import Self

from msgspec.structs import replace

from gslbdns.claims.addresses import Balancer, balancer_of, read_exposed
from gslbdns.claims.default_probe import read_opt_out
from gslbdns.claims.ingresses.interface import (
    ANY_HOST,
    HTTP,
    HTTPS,
    HostBinding,
    IngressKind,
    Layout,
    distinct,
    host_pattern,
)
from gslbdns.claims.ingresses.paths import PathRule, path_rules
from gslbdns.claims.inventory import TrackingReader
from gslbdns.claims.opt_in import OptIn, read_opt_in
from gslbdns.claims.reading import interned
from gslbdns.claims.spec import IngressBackend, IngressRules, Path
from gslbdns.kube.kinds import SERVICE, key_for
from gslbdns.kube.objects.raw import RawObject
from gslbdns.kube.objects.service import parse_load_balancer
from gslbdns.model.objects import Key

_PATTERN_MARKS = frozenset("*?([{|^$\\")
_KINDS_WITH_PODS = ("Service", "Pool", "Route", "Upstream")


class _Spec(IngressRules, frozen=True):
    default_backend: IngressBackend | None = None


class Ingress(IngressKind, frozen=True):
    bindings: tuple[HostBinding, ...]
    balancer: Balancer
    opt_in: OptIn | None
    exposed: Balancer | None
    """For a Gslb that it owns, which may outlive the mark by a moment."""
    declines_probe: bool
    """Its annotation opts out of the default probe, also for a Gslb that it owns."""

    def layout(self, key: Key, reader: TrackingReader) -> Layout:
        return Layout(tuple(replace(each, balancer=self.balancer) for each in self.bindings))

    def replacing(self, last: Self | None) -> Self:
        """Wrong annotations leave the rest current: the address may move meanwhile."""
        if self.opt_in and not self.opt_in.valid and last and last.opt_in and last.opt_in.valid:
            return replace(self, opt_in=last.opt_in, exposed=last.exposed)
        return self


def parse_ingress(raw: RawObject) -> Ingress:
    metadata, spec = raw.metadata, raw.foreign("spec", _Spec)
    exposed, exposed_faults = read_exposed(raw)
    opt_in, faults = read_opt_in(raw, exposed_faults)
    declines_probe, mistakes = read_opt_out(raw)
    return Ingress(
        bindings_of(spec, spec.default_backend, raw.key.namespace),
        balancer_of(parse_load_balancer(raw), raw.place),
        opt_in,
        exposed,
        declines_probe,
        labels=interned(metadata.labels),
        created=metadata.created,
        faults=(*faults, *mistakes) if opt_in else (),
    )


def bindings_of(
    spec: IngressRules, default: IngressBackend | None, namespace: str
) -> tuple[HostBinding, ...]:
    """One for each host, with no address yet."""
    paths: dict[str, list[Path]] = defaultdict(list)
    for rule in spec.rules:
        paths[host_pattern(rule.host) or ANY_HOST].extend(rule.http.paths if rule.http else ())
    hostless = paths.get(ANY_HOST, [])
    if default:
        paths[ANY_HOST] = hostless
    # A TLS entry that lists no hosts is for all of them.
    secured = {host_pattern(host) for tls in spec.tls for host in tls.hosts or (ANY_HOST,)}
    catch_all = _routing(hostless, default, namespace)
    return tuple(
        replace(
            _routing(own, default, namespace) if own and host != ANY_HOST else catch_all,
            host=host,
            liveness_probe=HTTPS
            if secured & {ANY_HOST, host, "*." + host.partition(".")[2]}
            else HTTP,
        )
        for host, own in paths.items()
    )


def _routing(paths: list[Path], default: IngressBackend | None, namespace: str) -> HostBinding:
    """Where one host's requests go."""
    backends = [path.backend for path in paths]
    rules = [rule for path in paths for rule in _path_rules(path, namespace)]
    # A default backend that no request reaches, such as an error page, says nothing of health.
    if default and not any(path.path in ("", "/") and path.path_type != "Exact" for path in paths):
        is_extra = bool(backends) and default not in backends
        rules += _path_rules(Path(default), namespace, last_choice=is_extra)
        backends.append(default)
    return HostBinding(
        ANY_HOST,
        distinct(key for each in backends for key in _service(each, namespace)),
        paths=tuple(rules),
        podless=any(map(_is_podless, backends)),
        unfollowed=any(not (each.service or _is_podless(each)) for each in backends),
    )


def _path_rules(path: Path, namespace: str, *, last_choice: bool = False) -> list[PathRule]:
    exact = path.path_type == "Exact"
    return path_rules(
        path.path,
        _service(path.backend, namespace),
        exact=exact,
        # Controllers take regular expressions and globs, some even with the type Prefix.
        regex=not (exact or _PATTERN_MARKS.isdisjoint(path.path)),
        last_choice=last_choice,
        podless=_is_podless(path.backend),
    )


def _service(backend: IngressBackend, namespace: str) -> tuple[Key, ...]:
    return (key_for(SERVICE, namespace, backend.service.name),) if backend.service else ()


def _is_podless(backend: IngressBackend) -> bool:
    """A resource such as a storage bucket, and not one such as a TraefikService."""
    resource = None if backend.service else backend.resource
    return resource is not None and not any(word in resource.kind for word in _KINDS_WITH_PODS)
