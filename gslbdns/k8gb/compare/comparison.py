"""Asks two nameservers the same questions, as often as it takes to tell chance from difference."""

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
from gslbdns.k8gb.compare.differences import Aspect, Reply, Sample, differences, is_settled

GLANCE = 24
TRIES = 3
AT_ONCE = 4
"""Questions. One of the servers is in production."""


class Question(msgspec.Struct, frozen=True):
    host: str
    type: str
    subnet: str


class Difference(Question, frozen=True):
    aspect: Aspect
    first: str
    second: str


class Failure(Question, frozen=True):
    problem: str


class Comparison(msgspec.Struct, frozen=True):
    first: str
    second: str
    hosts: int
    differences: list[Difference]
    failures: list[Failure]
    """Questions that could not be compared."""


class SilenceError(Exception):
    """Names the server, and what became of the question."""


class Comparer:
    def __init__(self, first: Endpoint, second: Endpoint, samples: int, timeout: float) -> None:
        self._servers = first, second
        self._samples = samples
        self._timeout = timeout
        self._replied: set[Endpoint] = set()
        self._dead: dict[Endpoint, str] = {}

    def compare(
        self, hosts: Sequence[str], types: Sequence[str], subnets: Sequence[str]
    ) -> Comparison:
        questions = [Question(*each) for each in product(hosts, types, subnets)]
        pool = ThreadPoolExecutor(AT_ONCE)
        try:
            found = [each for results in pool.map(self._compare, questions) for each in results]
        finally:
            pool.shutdown(cancel_futures=True)
        return Comparison(
            str(self._servers[0]),
            str(self._servers[1]),
            len(hosts),
            [each for each in found if isinstance(each, Difference)],
            [each for each in found if isinstance(each, Failure)],
        )

    def _compare(self, question: Question) -> Sequence[Difference | Failure]:
        about = question.host, question.type, question.subnet
        try:
            first, second = self._sample(question, GLANCE)
            if not is_settled(first, second):
                first, second = self._sample(question, self._samples)
        except SilenceError as error:
            return [Failure(*about, str(error))]
        rcodes = {reply.rcode for reply in (*first, *second)}
        if "NOERROR" not in rcodes:
            return [Failure(*about, f"neither serves it ({', '.join(sorted(rcodes))})")]
        return [Difference(*about, *each) for each in differences(first, second)]

    def _sample(self, question: Question, count: int) -> tuple[Sample, Sample]:
        """By turns, so that a failover meanwhile shows in both."""
        pairs = [[self._ask(server, question) for server in self._servers] for _ in range(count)]
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]

    def _ask(self, server: Endpoint, question: Question) -> Reply:
        options: list[dns.edns.Option] = [dns.edns.ECSOption.from_text(question.subnet)]
        why = self._dead.get(server)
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
                return _read(response)
        if why and server not in self._replied:
            self._dead[server] = why  # Or a wrong address would cost a timeout for each host.
        raise SilenceError(f"no reply from {server} ({why}); check the address and the firewall")


def _read(response: dns.message.Message) -> Reply:
    records = tuple(str(record) for rrset in response.answer for record in rrset)
    ttl = min((rrset.ttl for rrset in response.answer), default=None)
    return Reply(dns.rcode.to_text(response.rcode()), records, ttl)
