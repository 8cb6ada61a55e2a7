"""Sends two nameservers the same queries, repeated enough to rule out random variation."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import dns.edns
import dns.exception
import dns.message
import dns.query
import dns.rcode
import msgspec

from gslbdns.config.section import Endpoint
from gslbdns.k8gb.compare.differences import Aspect, Sample, SampledReply, differences, needs_more

FIRST_SAMPLES = 24
TRIES = 3
CONCURRENT_QUESTIONS = 4
"""Kept low, because one of the two servers is in production."""


class ComparedQuestion(msgspec.Struct, frozen=True):
    host: str
    type: str
    subnet: str


class Difference(ComparedQuestion, frozen=True):
    aspect: Aspect
    first: str
    second: str


class FailedQuestion(ComparedQuestion, frozen=True):
    problem: str


class Comparison(msgspec.Struct, frozen=True):
    first: str
    second: str
    hosts: int
    differences: list[Difference]
    failures: list[FailedQuestion]


class UnansweredError(Exception):
    """A server gave no usable reply. The message names the server and the reason."""


class Comparer:
    def __init__(self, first: Endpoint, second: Endpoint, samples: int, timeout: float) -> None:
        self._servers = first, second
        self._samples = samples
        self._timeout = timeout
        self._replied: set[Endpoint] = set()
        self._unreachable: dict[Endpoint, str] = {}

    def compare(
        self, hosts: Sequence[str], types: Sequence[str], subnets: Sequence[str]
    ) -> Comparison:
        questions = [ComparedQuestion(*each) for each in product(hosts, types, subnets)]
        with ThreadPoolExecutor(CONCURRENT_QUESTIONS) as pool:
            found = [each for results in pool.map(self._compare, questions) for each in results]
        return Comparison(
            str(self._servers[0]),
            str(self._servers[1]),
            len(hosts),
            [each for each in found if isinstance(each, Difference)],
            [each for each in found if isinstance(each, FailedQuestion)],
        )

    def _compare(self, question: ComparedQuestion) -> Sequence[Difference | FailedQuestion]:
        about = question.host, question.type, question.subnet
        try:
            first, second = self._sample(question, FIRST_SAMPLES)
            if needs_more(first, second):
                first, second = self._sample(question, self._samples)
        except UnansweredError as error:
            return [FailedQuestion(*about, str(error))]
        rcodes = {reply.rcode for reply in (*first, *second)}
        if "NOERROR" not in rcodes:
            return [FailedQuestion(*about, f"neither serves it ({', '.join(sorted(rcodes))})")]
        return [Difference(*about, *each) for each in differences(first, second)]

    def _sample(self, question: ComparedQuestion, count: int) -> tuple[Sample, Sample]:
        """Query the servers alternately, so that a failover during sampling affects both."""
        pairs = [[self._ask(server, question) for server in self._servers] for _ in range(count)]
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]

    def _ask(self, server: Endpoint, question: ComparedQuestion) -> SampledReply:
        options: list[dns.edns.Option] = [dns.edns.ECSOption.from_text(question.subnet)]
        why = self._unreachable.get(server)
        for _ in range(0 if why else TRIES):
            query = dns.message.make_query(question.host, question.type, options=options, flags=0)
            try:
                response, _ = dns.query.udp_with_fallback(
                    query, server.host, self._timeout / TRIES, server.port, ignore_unexpected=True
                )
            except dns.exception.Timeout:
                why = "it timed out"
            except (OSError, EOFError, dns.exception.DNSException) as error:
                why = (getattr(error, "strerror", None) or "its reply is broken").lower()
            else:
                self._replied.add(server)
                records = tuple(str(record) for rrset in response.answer for record in rrset)
                ttl = min((rrset.ttl for rrset in response.answer), default=None)
                return SampledReply(dns.rcode.to_text(response.rcode()), records, ttl)
        if why and server not in self._replied:
            # Otherwise a wrong address costs a timeout for every host.
            self._unreachable[server] = why
        raise UnansweredError(f"no reply from {server} ({why}); check the address and the firewall")
