"""Checks that the cluster's DNS forwards the names of overridden Services to gslbdns."""

import asyncio
from collections.abc import Sequence

from gslbdns.config.multicluster import MulticlusterConfig
from gslbdns.config.section import Endpoint
from gslbdns.feature.interface import Context
from gslbdns.multicluster.clusterset import ClusterSet
from gslbdns.multicluster.records import MAILBOX, domain_name

ROUND_SECONDS = 5
PAUSE_SECONDS = 0.1
TIMEOUT_SECONDS = 3.0


async def check_overrides(context: Context, services: ClusterSet) -> None:
    settings = services.settings
    while True:
        await _next_round(services, settings)
        settings, api = services.settings, context.config.source.kubernetes
        in_pod = api is not None and api.kubeconfig is None
        if not (settings.resolvers or in_pod):
            continue
        for name in sorted(services.overriding):
            qname = domain_name(name, settings.cluster_domain)
            ours = await asyncio.to_thread(_is_ours, qname, settings.resolvers)
            if ours is not None:
                services.set_override_state(name, ours)
                context.wake()
            await asyncio.sleep(PAUSE_SECONDS)


async def _next_round(services: ClusterSet, last: MulticlusterConfig) -> None:
    """Wait for the next round, or until the resolvers change, which outdates every result."""
    for _ in range(ROUND_SECONDS):
        await asyncio.sleep(1)
        if services.settings.resolvers != last.resolvers:
            return


def _is_ours(name: str, servers: Sequence[Endpoint]) -> bool | None:
    """Whether gslbdns answered, or None if unknown. Without `servers`, uses the system's."""
    import dns.exception
    import dns.nameserver
    import dns.resolver
    from dns.rdtypes.ANY.SOA import SOA

    try:
        resolver = dns.resolver.Resolver(configure=not servers)
        if servers:
            resolver.nameservers = [dns.nameserver.Do53Nameserver(*server) for server in servers]
        # No Service has a CAA record, and unlike TXT it falls through in every CoreDNS release.
        answer = resolver.resolve(name, "CAA", raise_on_no_answer=False, lifetime=TIMEOUT_SECONDS)
    except (dns.exception.DNSException, OSError, ValueError):
        return None
    soas = [soa for rrset in answer.response.authority for soa in rrset if isinstance(soa, SOA)]
    return soas[0].rname[0] == MAILBOX.encode() if soas else None
