"""What is wrong, or fragile, before anything fails."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from gslbdns.cli.simulate.fleet import SimulatedFleet
from gslbdns.cli.simulate.replies import Heard
from gslbdns.policy.claims import by_seniority, notices

_OUT = ("NoAddress", "NotReady", "ProbePending", "ProbeFailed", "Lost", "Drained")


class Finding(msgspec.Struct, frozen=True, order=True):
    reason: str
    message: str
    host: str = ""
    clusters: tuple[str, ...] = ()


def find(fleet: SimulatedFleet, normal: Mapping[str, Sequence[Heard]]) -> list[Finding]:
    """`normal` has the replies, by host, while nothing has failed."""
    found = [*_in_configs(fleet), *_in_objects(fleet)]
    for host, heard in normal.items():
        parts = fleet.parts.items()
        if claims := {tag: part.claims[host] for tag, part in parts if host in part.claims}:
            told = notices(claims, by_seniority(claims)[0], fleet.parts)
            found += (Finding(each.reason, each.message, host) for each in told)
            found += _in_replies(host, heard)
    return sorted(found)


def _in_configs(fleet: SimulatedFleet) -> Iterator[Finding]:
    configs = {tag: part.config for tag, part in fleet.parts.items()}
    zones = {zone.name for config in configs.values() for zone in config.zones}
    for tag, config in configs.items():
        lacks = [f"the zone {zone}" for zone in sorted(zones - {z.name for z in config.zones})]
        lacks += (f"the peer {peer}" for peer in configs if peer not in config.clusters)
        if lacks:
            message = f"the config lacks {', '.join(lacks)}; give every cluster the same"
            yield Finding("ConfigsDisagree", message, clusters=(tag,))


def _in_objects(fleet: SimulatedFleet) -> Iterator[Finding]:
    """What several clusters have alike is said once."""
    where: dict[tuple[str, str], list[str]] = defaultdict(list)
    for tag, part in fleet.parts.items():
        for fault in dict.fromkeys(part.faults):
            where["InvalidSpec", str(fault)].append(tag)
        for key, notice in part.notices:
            if notice.reason != "InvalidSpec":
                where[notice.reason, f"{key}: {notice.message}"].append(tag)
    return (Finding(*what, clusters=tuple(tags)) for what, tags in where.items())


def _in_replies(host: str, heard: Sequence[Heard]) -> Iterator[Finding]:
    if len(heard) > 1:
        groups = " and ".join("+".join(each.nameservers) for each in heard)
        message = f"{host} gets different answers from {groups}; compare their configs"
        yield Finding("NameserversDisagree", message, host)
    roles = {site: role for each in heard for site, role in each.why.items()}
    usable = [site for site, role in roles.items() if role not in _OUT]
    others = ", ".join(f"{site} is {role}" for site, role in roles.items() if role in _OUT)
    if not usable:
        yield Finding("NoHealthySite", f"{host} has no healthy site ({others or 'none'})", host)
    elif len(usable) == 1:
        rest = f" ({others})" if others else "; run it in a second cluster, or add a target"
        yield Finding("OneSite", f"{host} has only {usable[0]}{rest}", host)
