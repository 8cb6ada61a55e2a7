"""Faults that users of k8gb and its peers report, and that no test of a single part holds."""

import dns.edns
import dns.message
import dns.query

from tests.lab.dnsworld import UNBOUND, dns_world
from tests.lab.objects import application, gslb
from tests.lab.replica import ZONE, Replica
from tests.lab.virtual import VirtualFleet, claim

NAMESERVER = "192.0.2.53"


def test_a_gslb_in_one_cluster_only_is_answered_by_every_nameserver():
    fleet = VirtualFleet(3)
    fleet.put("ap", claim("ap"))
    for tag in fleet.tags:
        fleet.boot(tag)
    assert fleet.watch(3) == {"ap"}
    assert all(member.state.ready for member in fleet.members)


def test_through_a_caching_resolver_each_client_gets_its_own_region_and_ipv6_is_aaaa(tmp_path):
    sites = {"east": "203.0.113.1", "west": "203.0.113.2"}
    networks = {"east": "10.1.0.0", "west": "10.2.0.0"}
    regions = [{"networks": [f"{networks[site]}/16"], "sites": [site]} for site in sites]
    targets = [{"name": site, "addresses": [address]} for site, address in sites.items()]
    strategy = {"type": "geoip", "regions": regions, "dnsTtlSeconds": 3600}

    def resolve(site):
        options = [dns.edns.ECSOption(networks[site], 24)]
        query = dns.message.make_query(f"geo.{ZONE}", "A", options=options)
        return {str(r) for rrset in dns.query.udp(query, UNBOUND, 30).answer for r in rrset}

    with dns_world(tmp_path / "world") as world:
        world.delegate(ZONE, {f"ns-eu.{ZONE}": [NAMESERVER]})
        listen, glue = {"dns": f"{NAMESERVER}:53"}, {"addresses": [NAMESERVER]}
        replica = Replica(tmp_path / "eu", listen=listen, nameserver=glue)
        replica.write("geo", gslb("geo", hosts=[f"geo.{ZONE}"], strategy=strategy, targets=targets))
        replica.write("six", *application("six", f"six.{ZONE}", ["2001:db8::1"]))
        settings = ['module-config: "subnetcache iterator"', f"send-client-subnet: {NAMESERVER}"]
        with replica:
            unbound = world.unbound(settings=settings)
            assert {site: resolve(site) for site in sites} == {s: {a} for s, a in sites.items()}
            assert unbound.addresses(f"six.{ZONE}", "AAAA") == {"2001:db8::1"}
            assert not unbound.ask(f"six.{ZONE}").answer
        # The nameserver has gone, so these come from the cache.
        assert {site: resolve(site) for site in sites} == {s: {a} for s, a in sites.items()}
