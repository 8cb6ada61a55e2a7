"""The guard's decision function. Nothing here opens a connection."""

import pytest

from gslbdns.config.schema import ProbesConfig
from gslbdns.health.guard import refusal

API = ["10.96.0.1"]


@pytest.mark.parametrize(
    ("address", "why"),
    [
        ("127.0.0.2", "loopback"),
        ("::1", "loopback"),
        ("0.0.0.0", "loopback"),
        ("::", "loopback"),
        ("::ffff:127.0.0.1", "loopback"),
        ("169.254.0.7", "link-local"),
        ("64:ff9b::a9fe:7", "link-local"),
        ("fe80::7%lo", "link-local"),
        ("224.0.0.7", "multicast"),
        ("fd00:ec2::254", "metadata"),
        ("10.96.0.1", "own API"),
        ("::ffff:10.96.0.1", "own API"),
    ],
)
def test_a_restricted_address_is_refused_until_the_operator_allows_it(address, why):
    assert why in refusal(address, ProbesConfig(), API, ["0.0.0.0/0", "::/0"])
    assert not refusal(address, ProbesConfig(allow=("0.0.0.0/0", "::/0")), API)


@pytest.mark.parametrize("address", ["192.0.2.1", "10.96.0.2", "2001:db8::1"])
def test_other_addresses_may_be_probed(address):
    assert not refusal(address, ProbesConfig(), API)


def test_the_operator_and_a_host_policy_each_confine_probes():
    config = ProbesConfig(networks=("192.0.2.0/24",), allow=("127.0.0.0/8",))
    assert not refusal("192.0.2.1", config, API, ["192.0.2.0/25"])
    assert "HostPolicy" in refusal("192.0.2.200", config, API, ["192.0.2.0/25"])
    assert "HostPolicy" in refusal("192.0.2.1", config, API, [])
    assert "probes.networks" in refusal("127.0.0.1", config, API)
