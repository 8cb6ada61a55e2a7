"""A signed table, and a validator that shares no code with the signer."""

import dns.dnssec
import dns.flags
import dns.name
import dns.rdataset
import dns.rdatatype

from gslbdns.dns.signer import Signer
from gslbdns.dns.signing_budget import SigningBudget
from gslbdns.dnssec.key_file import ZoneKeys, with_new_key
from gslbdns.model.dnssec import SignedZone
from tests.dns.zones import NODES, STATE, Server

NOW = 1_800_000_000


def signed_zone(name="z.test", keys=1):
    made = ZoneKeys(name, ())
    for _ in range(keys):
        made = with_new_key(made)
    return SignedZone(name, made.pairs, made.dnskeys, serves_ds=True)


class SignedServer(Server):
    def __init__(self, *zones, nodes=NODES, state=STATE, rate=10**6):
        super().__init__(nodes, state)
        self.now, self.seconds = NOW, 0.0
        self.events = self.responder.counters.events
        budget = SigningBudget(rate, lambda: self.seconds)
        self.signer = Signer(self.table, self.responder.lookup.has, self.events, budget)
        self.responder.signer = self.signer
        self.signer.tick(NOW)
        self.use(*zones or [signed_zone()])

    def use(self, *zones):
        self.responder.lookup.use_signed_zones(zones)
        self.signer.configure(zones)

    def secure(self, name, qtype="A", **how):
        return self.ask(name, qtype, want_dnssec=True, **{"payload": 1232, **how})

    def validated(self, name, qtype="A", zone="z.test", **how):
        """The response's RRsets less their signatures, each of which every key has signed."""
        response = self.secure(name, qtype, **how)
        assert not response.flags & dns.flags.TC
        assert not self.responder.lookup.problems
        keys = [rrset[0] for rrset in self.ask(zone, "DNSKEY").answer]
        assert keys
        for section in response.answer, response.authority:
            section[:] = self._validated(section, dns.name.from_text(zone), keys)
        return response

    def _validated(self, section, zone, keys):
        merged = {}
        for each in section:
            merged.setdefault((each.name, each.rdtype, each.covers), each).update(each)
        rrsets = [rrset for rrset in merged.values() if rrset.rdtype != dns.rdatatype.RRSIG]
        for rrset in rrsets:
            rrsigs = merged.get((rrset.name, dns.rdatatype.RRSIG, rrset.rdtype))
            if rrset.rdtype == dns.rdatatype.NS and rrset.name != zone:
                assert rrsigs is None
                continue
            assert {(rrsigs.ttl, r.original_ttl) for r in rrsigs} == {(rrset.ttl, rrset.ttl)}
            for key in keys:
                trusted = {zone: dns.rdataset.from_rdata(0, key)}
                dns.dnssec.validate(rrset, rrsigs, trusted, now=self.now)
        return rrsets


def nsec(response):
    """The owner, the next name, and the types other than RRSIG and NSEC."""
    [rrset] = [r for r in response.answer + response.authority if r.rdtype == dns.rdatatype.NSEC]
    following, *types = rrset[0].to_text().replace("TYPE128", "NXNAME").split()
    assert {"RRSIG", "NSEC"} <= set(types)
    return str(rrset.name), following, set(types) - {"RRSIG", "NSEC"}
