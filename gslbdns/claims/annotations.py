"""Reads the annotations of a Gslb or an Ingress. Each function also returns their faults."""

from collections.abc import Callable
from typing import Any, TypeVar

from msgspec.structs import fields

from gslbdns.claims.addresses import Balancer, canonical_address, merge_balancers, parse_balancer
from gslbdns.claims.spec import Strategy, canonical_host
from gslbdns.claims.strategy import salvaged_strategy
from gslbdns.documents.typed import convert
from gslbdns.kube.kinds import GSLB
from gslbdns.kube.objects.raw import RawObject, field_fault
from gslbdns.model.fault import Fault, FaultError

T = TypeVar("T")
_PATH = ("metadata", "annotations")
_EXPOSED: dict[str, Callable[[str], Balancer]] = {
    "k8gb.io/exposed-hostnames": parse_balancer,
    "k8gb.io/exposed-ip-addresses": lambda text: Balancer((canonical_address(text),)),
}
_STRATEGY = {
    "type": "k8gb.io/strategy",
    "primaryGeoTag": "k8gb.io/primary-geotag",
    "dnsTtlSeconds": "k8gb.io/dns-ttl-seconds",
}
_STRATEGY_TYPES = {each.encode_name: each.type for each in fields(Strategy)}


def read_exposed(raw: RawObject) -> tuple[Balancer | None, list[Fault]]:
    """The load balancer that overrides the one in the status, if there is one.

    An annotation with no valid item gives no address: behind NAT, the status's would be wrong.
    """
    for name, parse in _EXPOSED.items():
        balancers, faults = _read_list(raw, name, parse)
        if balancers or faults:
            return merge_balancers(balancers), faults
    return None, []


def read_hosts(raw: RawObject) -> tuple[list[str], list[Fault]]:
    return _read_list(raw, "k8gb.io/hostname", canonical_host)


def read_probe_opt_out(raw: RawObject) -> tuple[bool, list[Fault]]:
    """An invalid value opts out too, since nobody sets the annotation to get the default."""
    enabled, faults = _read(raw, "gslbdns.io/probe", bool)
    return enabled is False or bool(faults), faults


def read_opt_in(raw: RawObject) -> tuple[Strategy | None, list[Fault]]:
    """The strategy of an Ingress that asks for a Gslb, by a label or by k8gb's annotations."""
    metadata, annotations = raw.metadata, raw.metadata.annotations
    asks = metadata.label("gslb").lower() == "true" or _STRATEGY["type"] in annotations
    if not asks or metadata.owners(GSLB.name) or metadata.label("app.k8gb.io/managed-by") == "gslb":
        return None, []
    given, faults = {"type": "roundRobin"}, []
    for field, name in _STRATEGY.items():
        if name in annotations:
            given[field] = annotations[name]
            faults += _read(raw, name, _STRATEGY_TYPES[field])[1]
    strategy = salvaged_strategy(given)
    if not faults and strategy.type == "failover" and not strategy.primary_geo_tag:
        path = (*_PATH, _STRATEGY["primaryGeoTag"])
        faults.append(raw.fault(path, "failover has no primary", "name one site here"))
    return strategy, faults


def _read(raw: RawObject, name: str, wanted: Any) -> tuple[object, list[Fault]]:
    text = raw.metadata.annotations.get(name)
    try:
        return None if text is None else convert(text, wanted, raw.place, at=(*_PATH, name)), []
    except FaultError as error:
        return None, list(error.faults)


def _read_list(raw: RawObject, name: str, parse: Callable[[str], T]) -> tuple[list[T], list[Fault]]:
    items, faults = [], []
    for text in raw.metadata.annotations.get(name, "").replace(",", " ").split():
        try:
            items.append(parse(text))
        except ValueError as error:
            faults.append(field_fault(raw.place, (*_PATH, name), error))
    return items, faults
