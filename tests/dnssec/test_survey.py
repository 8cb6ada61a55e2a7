"""A server of the parent that cannot be found may have other DS records than the rest."""

import dns.message
import dns.rrset

from gslbdns.delegation.client import DnsResponse, NoReplyError
from gslbdns.delegation.records import Delegation
from gslbdns.delegation.referrals import ParentLookup
from gslbdns.delegation.verify import verify
from gslbdns.dnssec.key_file import ZoneKeys, with_new_key
from gslbdns.dnssec.steps import Waits, next_step
from gslbdns.dnssec.survey import survey
from tests.lab.dnsworld import PARENT, dns_world

ZONE = "cloud.example.com"
RESOLVED = {
    ("example.com", "NS"): ["a.example.net.", "b.example.net."],
    ("a.example.net", "A"): [PARENT],
}


class PartlyFailingLookup(ParentLookup):
    def resolve(self, name, rdtype):
        if name == "b.example.net":
            raise NoReplyError("SERVFAIL")
        message = dns.message.Message()
        if values := RESOLVED.get((name, rdtype)):
            message.answer.append(dns.rrset.from_text(f"{name}.", 60, "IN", rdtype, *values))
        return DnsResponse(message)


def test_a_parents_server_whose_address_lookup_fails_holds_every_step_up(tmp_path):
    with dns_world(tmp_path / "world"):
        found = survey(Delegation(ZONE, 60, {}), PartlyFailingLookup())
        result = verify(ZONE, {}, PartlyFailingLookup(), (), "192.0.2.0/24")
    errors = {place: parent.error for place, parent in found.parents.items()}
    assert errors == {PARENT: "", "b.example.net": "SERVFAIL"}
    step = next_step(found, with_new_key(ZoneKeys(ZONE, ())), Waits(), 0)
    assert (step.name, step.advice.split()[0]) == ("unknown", "b.example.net")
    assert [(w.code, w.place) for w in result.warnings] == [("parent-unreachable", "b.example.net")]
