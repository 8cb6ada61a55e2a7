"""Turns the rules of an Ingress, or of the one that a Gslb embeds, into host bindings."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from gslbdns.claims.ingresses import alb
from gslbdns.claims.ingresses.interface import (
    ANY_HOST,
    HTTP,
    HTTPS,
    HostBinding,
    distinct,
    host_pattern,
)
from gslbdns.claims.ingresses.paths import PathRule, is_acme_challenge, path_rules
from gslbdns.claims.spec import IngressBackend, IngressRules, Path
from gslbdns.kube.kinds import SERVICE, TRAEFIK_SERVICE, key_for
from gslbdns.model.objects import Key

_REGEX_CHARACTERS = frozenset("*?([{|^$\\")
_OTHER_CONTROLLERS = frozenset(
    ("alb", "apisix", "cilium", "contour", "gce", "haproxy", "istio", "kong", "traefik")
)
"""Words in the names of classes whose controllers ignore ingress-nginx's annotations."""
_NGINX_REDIRECTS = (
    "nginx.ingress.kubernetes.io/permanent-redirect",
    "nginx.ingress.kubernetes.io/temporal-redirect",
)


class _Destination(NamedTuple):
    """Where one backend's requests go."""

    backends: tuple[Key, ...] = ()
    podless: bool = False
    last_choice: bool = False
    missing: str = ""


class _Backends:
    def __init__(self, namespace: str, annotations: Mapping[str, str], ingress_class: str) -> None:
        self._namespace, self._annotations = namespace, annotations
        ingress_class = ingress_class or annotations.get("kubernetes.io/ingress.class", "")
        may_be_nginx = _OTHER_CONTROLLERS.isdisjoint(re.split(r"\W", ingress_class))
        self._redirects = may_be_nginx and any(map(annotations.get, _NGINX_REDIRECTS))
        self._actions: dict[str, _Destination] = {}

    def destination(self, backend: IngressBackend) -> _Destination:
        service, resource = backend.service, backend.resource
        if self._redirects:
            return _Destination(podless=True)
        if service is None:
            if resource and resource.kind == TRAEFIK_SERVICE.name:
                return _Destination(missing="a Service: Traefik serves no `resource` backend")
            return _Destination(podless=resource is not None)
        if service.port and service.port.name == alb.ACTION_PORT:
            if service.name not in self._actions:
                self._actions[service.name] = self._action(service.name)
            return self._actions[service.name]
        conditional = alb.has_conditions(self._annotations, service.name)
        return _Destination((key_for(SERVICE, self._namespace, service.name),), False, conditional)

    def _action(self, name: str) -> _Destination:
        action = alb.read_action(self._annotations, name)
        if action is None or not (action.services or action.is_podless):
            return _Destination(missing=f"a usable annotation {alb.PREFIX}actions.{name}")
        return _Destination(
            distinct(key_for(SERVICE, self._namespace, each) for each in action.services),
            podless=action.is_podless,
            last_choice=action.only_upgrades_to_https
            or alb.has_conditions(self._annotations, name),
        )


def routes_by_annotation(annotations: Mapping[str, str]) -> bool:
    return any(name.startswith((alb.PREFIX, *_NGINX_REDIRECTS)) for name in annotations)


def bindings_of(
    spec: IngressRules,
    default: IngressBackend | None,
    namespace: str,
    annotations: Mapping[str, str],
) -> tuple[HostBinding, ...]:
    """One binding for each host, without a load balancer."""
    paths: dict[str, list[Path]] = defaultdict(list)
    for rule in spec.rules:
        listed = rule.http.paths if rule.http else ()
        own = paths[host_pattern(rule.host) or ANY_HOST]
        own += (each for each in listed if not is_acme_challenge(each.path))
    hostless = paths.get(ANY_HOST, [])
    if default:
        paths[ANY_HOST] = hostless
    # A TLS entry that lists no hosts applies to all of them.
    secured = {host_pattern(host) for tls in spec.tls for host in tls.hosts or (ANY_HOST,)}
    backends = _Backends(namespace, annotations, spec.ingress_class_name)
    listener = alb.listener_probe(annotations)
    catch_all = _routing(hostless, default, backends)
    bindings = []
    for host, own in paths.items():
        routing = _routing(own, default, backends) if own and host != ANY_HOST else catch_all
        has_tls = secured & {ANY_HOST, host, "*." + host.partition(".")[2]}
        probe = listener or (HTTPS if has_tls else HTTP)
        bindings.append(replace(routing, host=host, liveness_probe=probe))
    return tuple(bindings)


def _routing(paths: list[Path], default: IngressBackend | None, backends: _Backends) -> HostBinding:
    # Beside paths, a default backend is an error page, which must not keep a dead site in.
    if default and (not paths or any(default == each.backend for each in paths)):
        has_root = any(each.path in ("", "/") and each.path_type != "Exact" for each in paths)
        paths = paths if has_root else [*paths, Path(default)]
    routes = [(path, backends.destination(path.backend)) for path in paths]
    # Many paths may share one action, whose Services are then listed once.
    destinations = {id(each): each for _, each in routes}.values()
    return HostBinding(
        ANY_HOST,
        distinct(key for each in destinations for key in each.backends),
        paths=tuple(rule for route in routes for rule in _path_rules(*route)),
        podless=any(each.podless for each in destinations),
        missing_backend=max((each.missing for each in destinations), default=""),
    )


def _path_rules(path: Path, destination: _Destination) -> list[PathRule]:
    exact = path.path_type == "Exact"
    return path_rules(
        path.path,
        destination.backends,
        exact=exact,
        # Ingress controllers accept regular expressions and globs, some even with the type Prefix.
        regex=not (exact or _REGEX_CHARACTERS.isdisjoint(path.path)),
        last_choice=destination.last_choice or bool(destination.missing),
        podless=destination.podless,
    )
