"""What a Gslb's owner is told. The reasons are an interface: conditions and alerts use them."""

from typing import NamedTuple

from gslbdns.model.fault import Fault, Notice
from gslbdns.model.objects import Key


def invalid_spec(fault: Fault) -> Notice:
    return Notice("InvalidSpec", str(fault))


def not_found(what: Key | str) -> Notice:
    return Notice("ReferenceNotFound", f"there is no {what}; create it, or correct the reference")


def ambiguous_reference(matches: list[Key]) -> Notice:
    return Notice(
        "AmbiguousReference",
        f"spec.resourceRef selects {len(matches)} objects, and only the oldest, {matches[0]}, "
        "is used; narrow the selector, or give a name",
    )


def ambiguous_address(matches: list[Key]) -> Notice:
    return Notice(
        "AmbiguousAddress",
        f"{len(matches)} load balancers lead to the proxy, and only the oldest, {matches[0]}, "
        "is used; set the annotation k8gb.io/exposed-ip-addresses",
    )


def is_about_address(notice: Notice) -> bool:
    return notice.reason == "AmbiguousAddress"


def is_about_absence(notice: Notice) -> bool:
    return notice.reason == "ReferenceNotFound"


def no_hosts() -> Notice:
    return Notice("NoHosts", "the front door names no host; give it one, or set spec.hosts")


def not_routed(host: str) -> Notice:
    return Notice(
        "HostNotRouted",
        f"no rule or listener of the front door takes {host}; "
        "check its hostnames, and the gateway's listeners and allowed routes",
    )


def not_permitted(route: Key, service: Key) -> Notice:
    return Notice(
        "BackendNotPermitted",
        f"{route} may not send traffic to {service}; "
        f"add a ReferenceGrant in the namespace {service.namespace}",
    )


def no_backend(host: str) -> Notice:
    return Notice("NoBackend", f"{host} leads to no Service; add one to its rules")


def backend_not_found(host: str, namespace: str, name: str) -> Notice:
    return Notice(
        "BackendNotFound",
        f"{host} leads to the Service {namespace}/{name}, which does not exist; "
        "create it, or correct the name",
    )


def no_address(host: str) -> Notice:
    return Notice(
        "NoAddress",
        f"the front door of {host} reports no address; wait for the load balancer, "
        "or set the annotation k8gb.io/exposed-ip-addresses",
    )


def unresolved(hostname: str) -> Notice:
    return Notice(
        "HostnameUnresolved",
        f"the load balancer's name {hostname} has given no address yet; "
        "check that it exists, and the config's resolvers",
    )


class Refusal(NamedTuple):
    """Why an object does not get a name. A Gslb is told in its status, a DNSEndpoint by a fault."""

    reason: str
    problem: str
    remedy: str

    def notice(self) -> Notice:
        return Notice(self.reason, f"{self.problem}; {self.remedy}")

    def fault(self, place: str) -> Fault:
        return Fault(place, self.problem, self.remedy)


def outside_zones(host: str) -> Refusal:
    problem = f"{host} lies outside every zone"
    return Refusal("HostOutsideZones", problem, "correct it, or add its zone")


def reserved(host: str) -> Refusal:
    return Refusal("HostReserved", f"{host} is kept for the nameservers", "choose another name")


def forbidden(host: str, namespace: str, policies: tuple[str, ...]) -> Refusal:
    return Refusal(
        "HostForbidden",
        f"the namespace {namespace} may not use {host}",
        f"have it added to the HostPolicy {' or '.join(policies)}",
    )


def claimed_elsewhere(host: str, holder: Key) -> Refusal:
    return Refusal(
        "HostClaimedElsewhere",
        f"{host} belongs to {holder}, which came first",
        "remove it from one of the two, or settle it with a HostPolicy",
    )


def too_many_hosts(host: str, limit: int) -> Refusal:
    problem = f"{host} is not served, as this cluster has reached its {limit:,} names"
    return Refusal("TooManyHosts", problem, "remove some")


def too_large(hosts: int) -> Notice:
    return Notice(
        "SettingsTooLarge",
        f"the settings, repeated for {hosts:,} hosts, do not fit the cluster's report, so the "
        "probe and the regions are left out; shorten them, or serve fewer hosts",
    )


def default_probe_too_large(hosts: int) -> Notice:
    return Notice(
        "DefaultProbeTooLarge",
        f"the config's probes.default, repeated for {hosts:,} hosts, does not fit the cluster's "
        "report, so they are not probed; shorten it, or give this Gslb a probe of its own",
    )


def no_room(hosts: list[str]) -> Notice:
    return Notice(
        "TooManyHosts",
        f"{len(hosts):,} hosts, from {hosts[0]} on, do not fit the cluster's report and are not "
        "served; give this Gslb or its namespace fewer hosts, targets, addresses or backends",
    )


def too_intricate(ingress: Key, limit: int) -> Notice:
    return Notice(
        "FrontDoorTooLarge",
        f"{ingress} takes more than {limit:,} steps to match with its gateways; "
        "give them fewer hosts and wildcards",
    )


def fallback_ignored(host: str) -> Notice:
    return Notice(
        "FallbackIgnored",
        f"{host} cannot have a CNAME to itself or at a zone's apex; "
        "use spec.strategy.allDown.addresses",
    )


def target_ignored(name: str) -> Notice:
    return Notice("TargetIgnored", f"the target {name} has this cluster's tag; rename the target")
