"""Finds misconfigurations and single points of failure, before anything has failed."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from gslbdns.cli.simulate.fleet import SimulatedFleet
from gslbdns.cli.simulate.replies import ReplyGroup
from gslbdns.policy.claims import by_precedence, notices

_UNUSABLE = ("NoAddress", "NotReady", "ProbePending", "ProbeFailed", "Lost", "Drained")


class FleetFinding(msgspec.Struct, frozen=True, order=True):
    reason: str
    message: str
    host: str = ""
    clusters: tuple[str, ...] = ()


def findings_of(
    fleet: SimulatedFleet, normal: Mapping[str, Sequence[ReplyGroup]]
) -> list[FleetFinding]:
    """`normal` has each host's replies in the scenario without failures."""
    found = [*_in_configs(fleet), *_in_objects(fleet)]
    for host, groups in normal.items():
        inputs = fleet.clusters.items()
        if claims := {tag: each.claims[host] for tag, each in inputs if host in each.claims}:
            reported = notices(claims, by_precedence(claims)[0], fleet.clusters)
            found += (FleetFinding(each.reason, each.message, host) for each in reported)
            found += _in_replies(host, groups)
    return sorted(found)


def _in_configs(fleet: SimulatedFleet) -> Iterator[FleetFinding]:
    configs = {tag: cluster.config for tag, cluster in fleet.clusters.items()}
    zones = {zone.name for config in configs.values() for zone in config.zones}
    for tag, config in configs.items():
        lacks = [f"the zone {zone}" for zone in sorted(zones - {z.name for z in config.zones})]
        lacks += (f"the peer {peer}" for peer in configs if peer not in config.clusters)
        if lacks:
            message = f"the config lacks {', '.join(lacks)}; give every cluster the same"
            yield FleetFinding("ConfigsDisagree", message, clusters=(tag,))


def _in_objects(fleet: SimulatedFleet) -> Iterator[FleetFinding]:
    """A fault or notice that several clusters share becomes one finding."""
    where: dict[tuple[str, str], list[str]] = defaultdict(list)
    for tag, cluster in fleet.clusters.items():
        for fault in dict.fromkeys(cluster.faults):
            where["InvalidSpec", str(fault)].append(tag)
        for key, notice in cluster.notices:
            if notice.reason != "InvalidSpec":
                where[notice.reason, f"{key}: {notice.message}"].append(tag)
    return (FleetFinding(*what, clusters=tuple(tags)) for what, tags in where.items())


def _in_replies(host: str, groups: Sequence[ReplyGroup]) -> Iterator[FleetFinding]:
    if len(groups) > 1:
        nameservers = " and ".join("+".join(each.nameservers) for each in groups)
        message = f"{host} gets different answers from {nameservers}; compare their configs"
        yield FleetFinding("NameserversDisagree", message, host)
    roles = {site: role for each in groups for site, role in each.why.items()}
    usable = [site for site, role in roles.items() if role not in _UNUSABLE]
    others = ", ".join(f"{site} is {role}" for site, role in roles.items() if role in _UNUSABLE)
    if not usable:
        message = f"{host} has no healthy site ({others or 'none'})"
        yield FleetFinding("NoHealthySite", message, host)
    elif len(usable) == 1:
        rest = f" ({others})" if others else "; run it in a second cluster, or add a target"
        yield FleetFinding("OneSite", f"{host} has only {usable[0]}{rest}", host)
