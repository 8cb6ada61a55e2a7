"""Real replicas measure a landmark over links that delay every packet."""

import socketserver
import threading
from contextlib import ExitStack

import dns.edns
import dns.message
import dns.rcode
import pytest

from tests.cli.running import ADDRESSES, cli, put
from tests.lab.delay import delayed_link
from tests.lab.netns import private_network
from tests.lab.preloads import marked_packets
from tests.lab.replica import Fleet

MARKS = {"eu": 11, "us": 12, "ap": 13}
LANDMARK, NETWORK = "10.1.0.53", "10.1.0.0/16"
CLIENT = {"options": [dns.edns.ECSOption("10.1.2.0", 24)]}


class Refuses(socketserver.BaseRequestHandler):
    def handle(self):
        packet, sock = self.request
        response = dns.message.make_response(dns.message.from_wire(packet))
        response.set_rcode(dns.rcode.REFUSED)
        sock.sendto(response.to_wire(), self.client_address)


@pytest.mark.parametrize("protocol", ["DNS", "TCP"])
def test_clients_get_the_nearest_healthy_site(tmp_path, protocol):
    delays = {MARKS["eu"]: 0.45, MARKS["us"]: 0.05, MARKS["ap"]: 0.25}
    landmark = {"address": f"{LANDMARK}:53", "networks": [NETWORK], "protocol": protocol}
    strategy = {"type": "latency", "primaryGeoTag": "eu", "latencyMarginMilliseconds": 60}
    with private_network(), ExitStack() as stack:
        for mark in MARKS.values():
            near = f"10.200.0.{mark}"
            stack.enter_context(delayed_link(mark, LANDMARK, near, delays))
            if protocol == "DNS":
                server = socketserver.UDPServer((near, 53), Refuses)
            else:
                server = socketserver.TCPServer((near, 53), socketserver.BaseRequestHandler)
            threading.Thread(target=stack.enter_context(server).serve_forever, daemon=True).start()
            stack.callback(server.shutdown)
        each = {tag: {"env": marked_packets(tmp_path, mark)} for tag, mark in MARKS.items()}
        fleet = Fleet(
            tmp_path, each=each, latency={"landmarks": [landmark], "intervalSeconds": 0.1}
        )
        [host] = {put(replica, "near", strategy) for replica in fleet}
        stack.enter_context(fleet)

        fleet.expect(host, {ADDRESSES["us"]}, **CLIENT)
        fleet.expect(host, {ADDRESSES["eu"]})
        seconds = fleet["ap"].wait_until(
            lambda: fleet["ap"].metric("gslbdns_round_trip_seconds", site="eu", network=NETWORK)
        )
        assert seconds >= 0.45
        explained = cli("explain", host, "--client", "10.1.2.3", "--server", fleet["ap"].url)
        assert f"The round trips to {NETWORK} are" in explained.out

        put(fleet["us"], "near", strategy, ready=0)
        fleet.expect(host, {ADDRESSES["ap"]}, **CLIENT)
        delays[MARKS["eu"]] = 0.02
        fleet.expect(host, {ADDRESSES["eu"]}, **CLIENT)
        delays[MARKS["eu"]] = None
        fleet.expect(host, {ADDRESSES["ap"]}, **CLIENT)
        fault = f"{LANDMARK}:53 does not reply"
        fleet["eu"].wait_until(lambda: fault in str(fleet["eu"].faults()), fault)
