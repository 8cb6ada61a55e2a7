"""Clients that keep asking each validator, and judge every response."""

import itertools
import threading
from contextlib import contextmanager

import dns.rcode

from tests.dnssec.signed_fleet import SITES, data
from tests.lab.objects import application, dns_record
from tests.lab.replica import ZONE
from tests.lab.validators import is_secure
from tests.lab.waiting import wait_for

TTL = 3
ZONES = [{"name": ZONE, "ttl": TTL, "negativeTtl": TTL}]
PAUSE = 0.1
"""Between rounds of questions, to leave the machine some time."""


def objects(tag, ready=1, zone=ZONE):
    """A host and a wildcard that fail over from eu to us, and a CNAME."""
    strategy = {"type": "failover", "tiers": [[tag] for tag in SITES], "dnsTtlSeconds": TTL}
    fields = {"strategy": strategy, "ready": ready}
    return [
        *application("app", f"app.{zone}", [SITES[tag]], **fields),
        *application("apps", f"*.apps.{zone}", [SITES[tag]], **fields),
        dns_record(f"www.{zone}", "CNAME", f"app.{zone}.", ttl=TTL),
    ]


class Client(threading.Thread):
    """Names that it has asked before come from the cache, and numbered ones from a nameserver."""

    def __init__(self, validator, zone):
        super().__init__(daemon=True)
        self.validator, self.zone = validator, zone
        self.stopping = threading.Event()
        self.rounds = []
        """For each: the set of its responses' AD flags, and that of their addresses."""
        self.error = None

    def run(self):
        try:
            for number in itertools.count():
                self.rounds.append(self._round(number))
                if self.stopping.wait(PAUSE):
                    return
        except Exception as error:
            self.error = error

    def _round(self, number):
        flags, addresses = set(), set()
        cname = f"CNAME app.{self.zone}."
        for name, rdtype, exists in [
            ("app", "AAAA", True),
            ("app", "A", True),
            ("www", "A", True),
            (f"n{number}.apps", "AAAA", True),
            (f"n{number}.apps", "A", True),
            (f"n{number}", "A", False),
        ]:
            response = self.validator.ask(f"{name}.{self.zone}", rdtype)
            context = f"{self.validator.name} gave:\n{response}"
            # A name that does not exist gets NOERROR from a signed zone.
            rcodes = {dns.rcode.NOERROR} if exists else {dns.rcode.NOERROR, dns.rcode.NXDOMAIN}
            assert response.rcode() in rcodes, context
            found = {line.removeprefix("A ") for line in data(response) - {cname}}
            assert len(found) == (exists and rdtype == "A"), context
            assert found <= set(SITES.values()), context
            flags.add(is_secure(response))
            addresses |= found
        return flags, addresses


class Traffic:
    def __init__(self, validators, zone):
        self.clients = [Client(validator, zone) for validator in validators.values()]

    def check(self):
        """No client has had a wrong response, and no validator has rejected one."""
        for client in self.clients:
            failures = client.validator.failures()
            assert not failures, "\n".join([client.validator.name, *failures])
            if client.error:
                raise client.error

    def wait_for(self, *, secure, site=None, rounds=5):
        """Wait until each client's latest rounds, all begun after this call, are like this."""
        starts = [len(client.rounds) + 1 for client in self.clients]

        def fits(flags, addresses):
            return flags == {secure} and (not site or addresses == {SITES[site]})

        def settled():
            if any(client.error for client in self.clients):
                self.check()
            latest = [c.rounds[n:][-rounds:] for c, n in zip(self.clients, starts, strict=True)]
            return all(len(each) == rounds and all(fits(*r) for r in each) for each in latest)

        wait_for(settled, f"responses with AD {'set' if secure else 'clear'}, and site {site}")
        self.check()

    @contextmanager
    def always(self, *, secure):
        """Every response meanwhile has AD set, or every one has it clear."""
        starts = [len(client.rounds) for client in self.clients]
        yield
        self.wait_for(secure=secure)
        for client, start in zip(self.clients, starts, strict=True):
            flags = set.union(*(flags for flags, _ in client.rounds[start:]))
            assert flags == {secure}, client.validator.name


@contextmanager
def traffic_through(fleet, validators, zone=ZONE):
    """Fails if anything was bogus, or if a nameserver got less than a tenth of the queries."""
    traffic = Traffic(validators, zone)
    before = fleet.query_counts()
    for client in traffic.clients:
        client.start()
    try:
        yield traffic
    finally:
        for client in traffic.clients:
            client.stopping.set()
        for client in traffic.clients:
            client.join()
    traffic.check()
    counts = [count - before[tag] for tag, count in fleet.query_counts().items()]
    assert min(counts) > sum(counts) / 10, counts
