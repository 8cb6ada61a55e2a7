"""A Gslb's status: k8gb's fields with k8gb's meanings, and conditions where there is room."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gslbdns.controller.events import why_not
from gslbdns.controller.plan import condition
from gslbdns.model.decision import Decision
from gslbdns.model.entries import Site
from gslbdns.model.fault import Notice
from gslbdns.model.gslb import GslbView
from gslbdns.model.objects import Object
from gslbdns.model.policy import Policy
from gslbdns.policy.chain import runs
from gslbdns.policy.steps.place import PLACE

_HARMLESS = {
    "AmbiguousAddress",
    "AmbiguousReference",
    "DefaultProbeTooLarge",
    "FallbackIgnored",
    "IngressFromK8gb",
    "TargetIgnored",
}
"""Notices in spite of which a Gslb is ready."""

_REMARKS = {
    "LastResort": "last resort",
    "FailOpen": "failed open",
    "Fallback": "fallback",
    "Empty": "empty answer",
    "ServFail": "SERVFAIL",
}


@dataclass(frozen=True, slots=True)
class Findings:
    """All that is known of one Gslb."""

    view: GslbView
    decisions: Mapping[str, Decision]
    """For the hosts that it holds."""
    errors: Sequence[Notice] = ()
    """What keeps it from being served as written."""
    warnings: Sequence[Notice] = ()
    needs_all_backends: bool = False


def findings_of(
    view: GslbView,
    decisions: Mapping[str, Decision],
    notices: Sequence[Notice],
    geoip_fault: str,
    needs_all_backends: bool,
) -> Findings:
    held = {h.host: decisions[h.host] for h in view.hosts if h.claimed and h.host in decisions}
    errors = [notice for notice in notices if notice.reason not in _HARMLESS]
    warnings = [notice for decision in held.values() for notice in decision.notices]
    warnings += [notice for notice in notices if notice.reason in _HARMLESS]
    if geoip_fault and any(_needs_database(each.claim.policy) for each in held.values()):
        warnings.insert(0, Notice("GeoIPUnavailable", geoip_fault))
    return Findings(view, held, errors, warnings, needs_all_backends)


def k8gb_status(findings: Findings, cluster: str) -> Object:
    view = findings.view
    healthy = {host: _healthy_addresses(d) for host, d in findings.decisions.items()}
    return {
        "geoTag": cluster,
        "hosts": ", ".join(host.host for host in view.hosts),
        "serviceHealth": {h.host: _health(h.host, h.site, findings) for h in view.hosts},
        "healthyRecords": {host: addresses for host, addresses in healthy.items() if addresses},
        "loadBalancer": {"exposedIps": list(view.addresses)},
        "servers": [
            {
                "host": host.host,
                "services": [
                    {"name": b.name, "namespace": b.namespace} for b in host.site.backends
                ],
            }
            for host in view.hosts
        ],
    }


def full_status(findings: Findings, cluster: str, resolver: str) -> Object:
    generation = findings.view.generation
    errors, outages, warnings = findings.errors, _outages(findings), findings.warnings
    idle = [] if findings.decisions else [Notice("NoHosts", "no host of this Gslb is served")]
    unserved = [*outages, *idle]

    def unless(notices: Sequence[Notice], name: str, reason: str, *, bad: bool = False) -> Object:
        message = " | ".join(dict.fromkeys(notice.message for notice in notices))
        cause = notices[0].reason if notices else reason
        return condition(name, bool(notices) == bad, cause, message, generation)

    return {
        **k8gb_status(findings, cluster),
        "observedGeneration": generation,
        "resolver": resolver,
        "serving": _serving(findings.decisions),
        "conditions": [
            unless(errors or unserved, "Ready", "Serving"),
            unless(errors, "Accepted", "Accepted"),
            unless(unserved, "Serving", "Serving"),
            unless(warnings, "Degraded", "AsExpected", bad=True),
        ],
    }


def _outages(findings: Findings) -> list[Notice]:
    return [
        Notice(
            "NoHealthySite",
            f"{host} has no usable site ({why_not(decision)}); see `gslbdns explain {host}`",
        )
        for host, decision in findings.decisions.items()
        if not decision.is_up
    ]


def _needs_database(policy: Policy) -> bool:
    return runs(PLACE, policy) and PLACE.needs_database(policy)


def _health(host: str, site: Site, findings: Findings) -> str:
    if findings.view.targets_only and host in findings.decisions:
        return "Healthy" if findings.decisions[host].is_up else "Unhealthy"
    if site.ready:
        return "Healthy"
    found = [backend.found for backend in site.backends]
    enough = all(found) if findings.needs_all_backends else any(found)
    return "Unhealthy" if found and enough else "NotFound"


def _healthy_addresses(decision: Decision) -> list[str]:
    """Addresses that are answered only by failing open are not healthy."""
    serving = (site.state.usable for site in decision.sites if site.role == "Serving")
    return sorted({address for addresses in serving for address in addresses})


def _serving(decisions: Mapping[str, Decision]) -> str:
    sites = {site for decision in decisions.values() for site in decision.serving}
    modes = {_REMARKS[d.mode] for d in decisions.values() if d.mode in _REMARKS}
    remark = f" ({', '.join(sorted(modes))})" if modes else ""
    return (",".join(sorted(sites)) + remark).strip()
