import asyncio

from gslbdns.health.probes.client import ProbeClient, context_cache
from gslbdns.model.policy import Check
from gslbdns.model.probe import Probe
from tests.lab.netns import private_network


def test_a_pod_without_ipv6_abstains_but_one_without_a_route_for_ipv4_votes_no():
    def outcome(address):
        client = ProbeClient(Probe("app.test", address, Check("TCP", 80)), context_cache())
        return asyncio.run(client.check_tcp())

    with private_network():
        six, four = outcome("2001:db8::1"), outcome("192.0.2.1")
    assert (six.passed, six.abstains) == (False, True)
    assert (four.passed, four.abstains) == (False, False)
    assert six.cause == four.cause == "NoReply"
