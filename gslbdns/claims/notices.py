"""Notices about a Gslb and its ingress. Each reason appears in a condition, so it is public."""

from gslbdns.model.fault import Fault, Notice
from gslbdns.model.objects import Key

NO_HOSTS = Notice("NoHosts", "the front door names no host; give it one, or set spec.hosts")


def invalid_spec(fault: Fault) -> Notice:
    return Notice("InvalidSpec", str(fault))


def not_found(what: Key | str) -> Notice:
    return Notice("ReferenceNotFound", f"there is no {what}; create it, or correct the reference")


def not_routed(host: str) -> Notice:
    return Notice(
        "HostNotRouted",
        f"no rule or listener of the front door takes {host}; "
        "check its hostnames, and the gateway's listeners and allowed routes",
    )


def no_address(host: str) -> Notice:
    return Notice(
        "NoAddress",
        f"the front door of {host} reports no address; wait for the load balancer, "
        "or set the annotation k8gb.io/exposed-ip-addresses",
    )
