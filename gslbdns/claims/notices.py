"""Notices about a Gslb and its ingress. Each reason appears in a condition, so it is public."""

from collections.abc import Sequence

from gslbdns.model.fault import Fault, Notice
from gslbdns.model.objects import Key

ADDRESS_REASONS = ("AmbiguousAddress", "InternalAddress", "EntryPointNotExposed")
"""The reasons that do not apply once the Gslb or the config gives the site's addresses."""
_SET_ADDRESSES = "set the annotation k8gb.io/exposed-ip-addresses"

NO_HOSTS = Notice("NoHosts", "the ingress names no host; give it one, or set spec.hosts")


class MissingObject(Notice, frozen=True):
    key: Key
    """Its name is empty if no one name is wanted, as for a selector or a ReferenceGrant."""


def invalid_spec(fault: Fault) -> Notice:
    return Notice("InvalidSpec", str(fault))


def not_found(key: Key) -> Notice:
    what = key if key.name else f"{key.kind} in {key.namespace} that spec.resourceRef selects"
    message = f"there is no {what}; create it, or correct the reference"
    return MissingObject("ReferenceNotFound", message, key)


def not_routed(host: str, refusal: str) -> Notice:
    if refusal:
        return Notice("HostNotRouted", f"{host} is not served: {refusal}; correct that")
    return Notice(
        "HostNotRouted",
        f"no rule or listener of the ingress takes {host}; "
        "check its hostnames, and the gateway's listeners and allowed routes",
    )


def no_address(host: str) -> Notice:
    problem = f"the ingress of {host} reports no address"
    return Notice("NoAddress", f"{problem}; wait for the load balancer, or {_SET_ADDRESSES}")


def ambiguous_address(balancers: Sequence[Key | str], used: Key | None = None) -> Notice:
    outcome = f"only {used}, which is older than the route, is used" if used else "none is used"
    names = ", ".join(map(str, balancers[:3])) + (" and more" if len(balancers) > 3 else "")
    problem = f"any of {names} may lead to the proxy, so {outcome}"
    return Notice("AmbiguousAddress", f"{problem}; {_SET_ADDRESSES}")


def internal_address(address: str) -> Notice:
    problem = f"the ingress reports {address}, which only this cluster can reach"
    return Notice("InternalAddress", f"{problem}; give it a load balancer, or {_SET_ADDRESSES}")


def entry_point_not_exposed(route: Key, entry_points: Sequence[str]) -> Notice:
    problem = f"no load balancer of Traefik has a port for {', '.join(entry_points)}"
    remedy = f"correct spec.entryPoints of {route}, or {_SET_ADDRESSES}"
    return Notice("EntryPointNotExposed", f"{problem}; {remedy}")


def missing_backend(host: str, missing: str) -> Notice:
    problem = f"the ingress of {host} lacks {missing}"
    return Notice("BackendNotFound", f"{problem}; add it, or correct the reference")


def class_not_found(ingress_class: str, other: Key) -> Notice:
    problem = f"no Traefik is named like the class {ingress_class}, and {other} may be another"
    return Notice("AmbiguousAddress", f"{problem}; {_SET_ADDRESSES}")


def partly_routed(host: str, refusal: str) -> Notice:
    return Notice("PartlyRouted", f"only some listeners serve {host}: {refusal}; correct that")


def view_unavailable(view: str, host: str) -> Notice:
    problem = f"the resourceRef of the view {view} gives {host} no address"
    outcome = "so its senders get the public addresses"
    return Notice("ViewUnavailable", f"{problem}, {outcome}; check the object and its status")
