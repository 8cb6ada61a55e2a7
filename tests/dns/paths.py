"""What must hold for any packet at all. The property test and the fuzzer both check it."""

from functools import lru_cache

import dns.edns
import dns.message

from tests.dns.signing import SignedServer, signed_zone
from tests.dns.zones import NODES

ZONE = signed_zone()
SOURCE = bytes([10, 1, 2, 3])
COOKIE = dns.edns.GenericOption(10, b"8 bytes!")
SUBNETS = [dns.edns.ECSOption("10.1.2.0", 24), dns.edns.ECSOption("2001:db8:1::", 56)]
SEEDS = [
    dns.message.make_query(name, qtype, id=1, **edns).to_wire()
    for name in (*NODES, "z.test", "Q.wild.Z.test", "nothing.z.test", "b.z.test", ".")
    for qtype in ("A", "AAAA", "HTTPS", "NS", "ANY")
    for edns in (
        {},
        {"want_dnssec": True},
        {"options": [COOKIE, SUBNETS[0]]},
        {"options": SUBNETS[1:]},
    )
]


class Paths:
    """Two responders that see the same packets, one of them only through the full parser."""

    def __init__(self):
        self.fast, self.full = (SignedServer(ZONE, rate=10**12).responder for _ in range(2))
        self.full.signer = self.fast.signer  # ECDSA signs the same data differently each time.
        for seed in SEEDS:
            self.check(seed, tcp=False)

    def check(self, packet, tcp):
        response = self.fast.respond(packet, SOURCE, tcp)
        assert response == self.full.respond_in_full(packet, SOURCE, tcp)
        assert self.fast.counters.queries == self.full.counters.queries
        assert not self.fast.lookup.problems
        if len(packet) < 12 or packet[2] & 0x80:
            assert response is None
            return
        assert response[:2] == packet[:2]
        assert response[2] & 0x80
        assert len(response) <= (65535 if tcp else 1232)
        if not packet[2] & 0x78:  # dnspython reads other opcodes' sections in other ways.
            _parse_once(response[2:])


@lru_cache(maxsize=8192)
def _parse_once(response_without_id):
    dns.message.from_wire(bytes(2) + response_without_id)
