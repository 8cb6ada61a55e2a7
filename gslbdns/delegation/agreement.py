"""Checks that nameservers give the same answers, although a correct answer may vary by query.

Record order is ignored, because of rotation. Every query sends the same client subnet, because of
geographic steering. Weighted answers are random: if two servers use equal weights, the chance that
one gives a record SIGNIFICANT_COUNT times and the other never is 2 ** -SIGNIFICANT_COUNT.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import dns.edns
import dns.message
import dns.rcode

from gslbdns.delegation.client import DnsClient, NoReplyError
from gslbdns.delegation.findings import FindingSet
from gslbdns.delegation.records import ADDRESS_TYPES, listed

FIRST_SAMPLES = 8
SAMPLES = 120
SIGNIFICANT_COUNT = 24

RecordTally = Counter[str]
"""The number of responses in which each record, or error code, appeared."""


def compare(clients: Sequence[DnsClient], host: str, subnet: str, findings: FindingSet) -> None:
    def sample_all(rdtype: str, count: int) -> dict[str, RecordTally]:
        with ThreadPoolExecutor(len(clients)) as pool:
            samples = pool.map(lambda c: _sample(c, host, rdtype, subnet, count), clients)
        tallies = {}
        for server, counts in zip(map(str, clients), samples, strict=True):
            if counts is None:
                problem = f"it stopped answering for {host}"
                findings.fault("unreachable", server, problem, "look at its log and its load")
            else:
                tallies[server] = counts
        return tallies

    explain = f"run `gslbdns explain {host}` against each, and look for a lost peer"
    for rdtype in ADDRESS_TYPES:
        tallies = sample_all(rdtype, FIRST_SAMPLES)
        if len({frozenset(counts) for counts in tallies.values()}) > 1:
            tallies = sample_all(rdtype, SAMPLES)
        if disagree(tallies):
            problem = ", but ".join(f"{ns} gives {listed(seen)}" for ns, seen in tallies.items())
            findings.fault("nameservers-disagree", f"{host} {rdtype}", problem, explain)
            return
        seen = {content for counts in tallies.values() for content in counts}
        if seen and seen.issubset(dns.rcode.Rcode.__members__):
            problem = f"the nameservers give only {listed(seen)}"
            findings.fault("host-not-served", host, problem, f"check the name, or {explain}")
            return


def disagree(tallies: Mapping[str, RecordTally]) -> bool:
    return any(
        count >= SIGNIFICANT_COUNT and seen not in other
        for counts in tallies.values()
        for seen, count in counts.items()
        for other in tallies.values()
    )


def _sample(
    client: DnsClient, host: str, rdtype: str, subnet: str, count: int
) -> RecordTally | None:
    options: list[dns.edns.Option] = [dns.edns.ECSOption.from_text(subnet)]
    counts = RecordTally()
    while count:
        before = count
        try:
            with client.connection() as connection:
                while count:
                    query = dns.message.make_query(host, rdtype, options=options, flags=0)
                    counts.update(_contents(client.send(query, connection)))
                    count -= 1
        except NoReplyError:
            # A server may close a connection after a few queries, but must answer at least one.
            if count == before:
                return None
    return counts


def _contents(reply: dns.message.Message) -> set[str]:
    if reply.rcode() != dns.rcode.NOERROR:
        return {reply.rcode().name}
    return {str(rdata).lower() for rrset in reply.answer for rdata in rrset}
