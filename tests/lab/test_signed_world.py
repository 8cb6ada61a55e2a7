"""The validators do what the tests of signed zones rely on."""

import dns.rcode
import pytest

from tests.lab.dnsworld import ROOT, dns_world
from tests.lab.validators import ADDRESSES, is_secure, start_validators


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with dns_world(tmp_path_factory.mktemp("world"), signed=True) as world:
        yield world


@pytest.fixture(scope="module")
def validators(world):
    return start_validators(world)


@pytest.mark.parametrize("name", ADDRESSES)
def test_an_update_of_the_parent_validates(world, validators, name):
    world.parent.update("example.com", add=[f"{name}.example.com. 60 A 203.0.113.1"])
    response = validators[name].ask(f"{name}.example.com")
    assert is_secure(response)
    assert response.resolve_chaining().answer[0].address == "203.0.113.1"
    assert validators[name].failures() == []


@pytest.mark.parametrize("name", ADDRESSES)
def test_a_cached_nsec_denies_another_name(world, validators, name):
    assert validators[name].ask("absent-1.").rcode() == dns.rcode.NXDOMAIN
    with world.network.dropping(ROOT):
        response = validators[name].ask("absent-2.")
    assert (response.rcode(), is_secure(response)) == (dns.rcode.NXDOMAIN, True)
