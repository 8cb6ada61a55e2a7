"""Follows the delegation from the parent to each nameserver, and reports what is wrong."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from gslbdns.delegation.agreement import compare
from gslbdns.delegation.client import NoReplyError, NoRouteError
from gslbdns.delegation.ds_check import check_ds
from gslbdns.delegation.findings import AddressStatus, FindingSet, VerifyResult
from gslbdns.delegation.nameserver_check import NO_ROUTE, OK, NameserverCheck, check_nameserver
from gslbdns.delegation.records import listed
from gslbdns.delegation.referrals import THREADS, ParentLookup, Referral, ask_parents
from gslbdns.delegation.served_keys import served_keys
from gslbdns.model.names import is_within

Expected = Mapping[str, Sequence[str]]
"""The fleet's nameservers, with their addresses where known. Empty without a config."""

_UPDATE = "update the parent with `gslbdns delegation apply` or `print`"
_FIND = "name its servers with --parent-server, or a resolver that knows it with --resolver"


def verify(
    zone: str, expected: Expected, lookup: ParentLookup, hosts: Sequence[str], subnet: str
) -> VerifyResult:
    findings = FindingSet()
    referrals = _referrals(zone, lookup, findings)
    for referral in referrals:
        _check_referral(zone, referral, expected, findings)

    # The expected servers are queried too, so they can be verified before being delegated to.
    ns_sets = (*(referral.nameservers for referral in referrals), expected)
    servers = sorted({(name, a) for ns_set in ns_sets for name in ns_set for a in ns_set[name]})
    names, addresses = {n for ns_set in ns_sets for n in ns_set}, sorted({a for _, a in servers})
    with ThreadPoolExecutor(THREADS) as pool:
        found = pool.map(lambda a: check_nameserver(a, zone, names, lookup.timeout), addresses)
        checks = dict(zip(addresses, found, strict=True))
    routed = any(found.udp != NO_ROUTE for found in checks.values())
    for name, address in servers:
        place = f"{name} ({address})"
        if ":" in address and checks[address].udp == NO_ROUTE and routed:
            findings.warn("not-checked", place, "there is no IPv6 route", "verify from elsewhere")
        else:
            _check_reachability(zone, place, checks[address], findings)
        for referral in referrals:
            _check_against_parent(place, checks[address], referral, findings)

    answering = {f"{name} ({a})": client for name, a in servers if (client := checks[a].client)}
    keys = {place: served_keys(client, zone) for place, client in answering.items()}
    check_ds(zone, referrals, keys, findings)

    clients = [found.client for found in checks.values() if found.client]
    compared = tuple(hosts) if clients else ()
    for host in compared:
        compare(clients, host, subnet, findings)
    return VerifyResult(
        zone=zone,
        parent=referrals[0].parent if referrals else None,
        nameservers=tuple(AddressStatus(n, a, checks[a].udp, checks[a].tcp) for n, a in servers),
        hosts=compared,
        faults=tuple(findings.faults),
        warnings=tuple(findings.warnings),
    )


def _referrals(zone: str, lookup: ParentLookup, findings: FindingSet) -> list[Referral]:
    try:
        clients, unresolved = lookup.find_parent(zone)
    except NoReplyError as error:
        findings.fault("parent-unreachable", zone, str(error), _FIND)
        return []
    replies = ask_parents(clients, zone, lookup) | unresolved
    referrals = {server: r for server, r in replies.items() if isinstance(r, Referral)}
    for server, reply in replies.items():
        if isinstance(reply, NoReplyError):
            problem = f"this server of the parent gives no referral ({reply})"
            if not referrals:
                findings.fault("parent-unreachable", server, problem, _FIND)
            elif not isinstance(reply, NoRouteError):
                findings.warn("parent-unreachable", server, problem, "tell the parent's operators")
    described = {server: _describe(referral) for server, referral in referrals.items()}
    if len(set(described.values())) > 1:
        findings.fault(
            "parents-disagree",
            zone,
            ", but ".join(f"{server} refers to {text}" for server, text in described.items()),
            "wait for the parent's zone transfers, or check that its serial was raised",
        )
    return list(referrals.values())


def _describe(referral: Referral) -> str:
    return listed(f"{name} ({listed(found)})" for name, found in referral.nameservers.items())


def _check_referral(
    zone: str, referral: Referral, expected: Expected, findings: FindingSet
) -> None:
    parent, delegated = referral.parent, referral.nameservers
    if referral.serves_zone:
        problem = f"a server of {parent} answers for the zone itself, and refers nobody"
        findings.fault("not-delegated", zone, problem, "remove the zone from that server")
        return
    if not delegated:
        findings.fault("not-delegated", zone, f"{parent} has no NS records for it", _UPDATE)
        return
    if expected and expected.keys() != delegated.keys():
        problem = f"{parent} lists {listed(delegated)}, but the fleet is {listed(expected)}"
        findings.fault("ns-differ", zone, problem, _UPDATE)
    if len({address for addresses in delegated.values() for address in addresses}) == 1:
        findings.warn("one-nameserver", zone, "it has only one address to ask", "add a cluster")
    for name, addresses in delegated.items():
        if name in referral.aliases:
            # An NS target must not be an alias (RFC 2181, 10.3), and BIND does not follow one.
            findings.fault("ns-is-alias", name, "it is a CNAME", "give it address records instead")
        elif not addresses:
            remedy = _UPDATE if is_within(name, parent) else "add them to the zone that holds it"
            problem = referral.unresolved.get(name, "it has no address records")
            findings.fault("missing-glue", name, problem, remedy)
        elif expected.get(name):
            _check_glue(name, addresses, frozenset(expected[name]), findings)


def _check_glue(
    name: str, glue: frozenset[str], expected: frozenset[str], findings: FindingSet
) -> None:
    if glue != expected:
        code = "stale-glue" if glue - expected else "missing-glue"
        problem = f"resolvers are sent to {listed(glue)}, but the fleet gives {listed(expected)}"
        findings.fault(code, name, problem, _UPDATE)


def _check_reachability(
    zone: str, place: str, found: NameserverCheck, findings: FindingSet
) -> None:
    path = "in the firewall and on the load balancer"
    if found.lame == "SERVFAIL":
        problem = f"it answers SERVFAIL for {zone}"
        findings.fault("lame-server", place, problem, "see why its /readyz fails")
    elif found.lame:
        problem = f"it has no authority for {zone} (it answers {found.lame})"
        remedy = "add the zone to its config, or take it out of the delegation"
        findings.fault("lame-server", place, problem, remedy)
    elif OK not in (found.udp, found.tcp):
        problem = f"no reply by UDP ({found.udp}) or TCP ({found.tcp})"
        findings.fault("unreachable", place, problem, f"start it, and open port 53 {path}")
    elif found.tcp != OK:
        problem = f"it answers by UDP, but not by TCP ({found.tcp})"
        findings.fault("tcp-blocked", place, problem, f"open TCP port 53 {path}")
    elif found.udp != OK:
        problem = f"it answers by TCP, but not by UDP ({found.udp})"
        findings.fault("udp-blocked", place, problem, f"open UDP port 53 {path}")


def _check_against_parent(
    place: str, found: NameserverCheck, referral: Referral, findings: FindingSet
) -> None:
    if not found.client or not referral.nameservers:
        return
    if found.nameservers != referral.nameservers.keys():
        findings.fault(
            "ns-differ",
            place,
            f"it lists {listed(found.nameservers)}, "
            f"but {referral.parent} lists {listed(referral.nameservers)}",
            f"give every cluster the same peers, and {_UPDATE}",
        )
    for name, own in found.addresses.items():
        glue = referral.nameservers.get(name)
        if glue and own:
            _check_glue(name, glue, own, findings)
        elif glue and name in found.nameservers:
            # Resolvers prefer authoritative data to glue, so they would drop this nameserver.
            remedy = "set nameserver.addresses in that cluster, and check the fleet's links"
            findings.fault("missing-address", place, f"it has no address for {name}", remedy)
