"""Under continuous queries, no validator sees a bogus response while the zone changes.

Each step is taken as soon as `dnssec status` allows it.
"""

from contextlib import contextmanager
from functools import partial

import dns.dnssec
import dns.rcode
import pytest

from tests.dnssec.signed_fleet import SITES, gslbdns, signed_fleet
from tests.dnssec.traffic import TTL, ZONES, objects, traffic_through
from tests.lab.replica import ZONE
from tests.lab.validators import is_secure, start_validators
from tests.lab.waiting import wait_for


@contextmanager
def running(folder, *, signed):
    with signed_fleet(folder, ZONES, objects, signed=[ZONE] if signed else []) as fleet:
        fleet.expect(f"app.{ZONE}", {SITES["eu"]})
        yield fleet, start_validators(fleet.world)


def tags(keys):
    return {dns.dnssec.key_id(key) for key in keys}


def wait_for_keys(fleet, count, *clusters):
    for tag in clusters:
        fleet[tag].wait_until(lambda t=tag: len(fleet.dnskeys(t)) == count, f"{count} keys")


def cache_a_lasting_ds(fleet, validators, keys):
    """Have the validators hold a DS that outlasts their DNSKEY sets, so that haste is bogus."""
    fleet.put_ds(*keys, ttl=3 * TTL)
    for validator in validators.values():
        wait_for(
            lambda v=validator: v.ask(ZONE, "DS").resolve_chaining().minimum_ttl > TTL,
            f"{validator.name} to hold the DS",
        )


def mix_keys_and_signatures(fleet, validators, traffic):
    """Have the validators check each cluster's signatures by ap's DNSKEY set, and then by eu's."""
    for tag in "ap", "eu":
        keys = fleet.dnskeys(tag)
        fleet.spread(tag)
        for validator in validators.values():
            wait_for(
                lambda v=validator, keys=keys: (
                    set(v.ask(ZONE, "DNSKEY").resolve_chaining().answer or ()) == keys
                ),
                f"{validator.name} to hold the keys of {tag}",
            )
        fleet.spread()
        traffic.wait_for(secure=True)


def test_turning_it_on_a_failover_and_turning_it_off(tmp_path):
    with (
        running(tmp_path, signed=False) as (fleet, validators),
        traffic_through(fleet, validators) as traffic,
    ):
        with traffic.always(secure=False):
            fleet.init()
            fleet.sign("eu", "us")
            wait_for_keys(fleet, 1, "eu", "us")
            assert fleet.step() == "distribute"
            assert fleet["eu"].answer(ZONE, "CDS") == set()
        fleet.sign("ap")
        assert fleet.next_step() == "update-ds"
        fleet.update_ds()
        assert fleet.parent_ds() == tags(fleet.dnskeys("eu"))
        assert fleet.next_step() == "signed"
        traffic.wait_for(secure=True, site="eu")

        with traffic.always(secure=True):
            fleet["eu"].write("objects", *objects("eu", ready=0))
            traffic.wait_for(secure=True, site="us")
            fleet["eu"].write("objects", *objects("eu"))
            traffic.wait_for(secure=True, site="eu")

            fleet.dnssec("off")
            fleet.copy_keys()
            cache_a_lasting_ds(fleet, validators, fleet.dnskeys("eu"))
            assert fleet.next_step() == "update-ds"
        fleet.update_ds()
        assert fleet.parent_ds() == set()
        assert fleet.next_step() == "unconfigure"
        fleet.unconfigure()
        wait_for_keys(fleet, 0, *SITES)
        assert fleet.next_step() == "unsigned"
        traffic.wait_for(secure=False, site="eu", rounds=15)


def test_a_rollover_with_a_cluster_cut_off(tmp_path):
    with (
        running(tmp_path, signed=True) as (fleet, validators),
        traffic_through(fleet, validators) as traffic,
        traffic.always(secure=True),
    ):
        old = fleet.dnskeys("eu")
        with fleet.cut_off("ap"):
            gslbdns("dnssec", "roll", "--keys", fleet.keys)
            fleet.copy_keys("eu", "us")
            wait_for_keys(fleet, 2, "eu", "us")
            mix_keys_and_signatures(fleet, validators, traffic)
            assert fleet.step() == "distribute"
            assert fleet.dnssec("retire", check=False).exit_code == 1
            fleet.expect(ZONE, set(), "CDS")
        new = fleet.dnskeys("eu") - old

        fleet.copy_keys("ap")
        cache_a_lasting_ds(fleet, validators, old)
        assert fleet.next_step() == "update-ds"
        fleet.update_ds()
        assert fleet.parent_ds() == tags(old | new)
        assert fleet.next_step() == "retire"
        fleet.dnssec("retire")

        with fleet.cut_off("ap"):
            fleet.copy_keys("eu", "us")
            wait_for_keys(fleet, 1, "eu", "us")
            mix_keys_and_signatures(fleet, validators, traffic)
            assert fleet.step() == "distribute"

        fleet.copy_keys("ap")
        assert fleet.next_step() == "update-ds"
        fleet.update_ds()
        assert fleet.next_step() == "signed"
        assert fleet.parent_ds() == tags(fleet.dnskeys("ap")) == tags(new)
        mix_keys_and_signatures(fleet, validators, traffic)


def test_turning_it_on_and_off_for_a_zone_inside_a_signed_one(tmp_path):
    inner = f"inner.{ZONE}"
    zones = [*ZONES, ZONES[0] | {"name": inner}]
    with signed_fleet(tmp_path, zones, partial(objects, zone=inner), signed=[ZONE]) as fleet:
        fleet.expect(f"app.{inner}", {SITES["eu"]})
        with traffic_through(fleet, start_validators(fleet.world), inner) as traffic:
            with traffic.always(secure=False):
                fleet.init(inner)
                fleet.sign()
                assert fleet.next_step(inner) == "update-ds"
            fleet.dnssec("serve-ds", zone=inner)
            fleet.copy_keys()
            wait_for(lambda: fleet.next_step(inner) == "signed", "the DS to be served")
            traffic.wait_for(secure=True)

            fleet.dnssec("off", zone=inner)
            fleet.copy_keys()
            assert fleet.next_step(inner) == "unconfigure"
            (fleet.keys / f"{inner}.keys").unlink()
            fleet.sign()
            fleet.expect(inner, set(), "DNSKEY")
            traffic.wait_for(secure=False, rounds=15)


class TestTheValidatorsNoticeMistakes:
    @pytest.fixture(scope="class")
    def fleet(self, tmp_path_factory):
        """The parent has the DS of eu's and us's key, and ap signs with another."""
        folder = tmp_path_factory.mktemp("mistaken")
        with signed_fleet(folder, ZONES, objects, signed=[ZONE]) as fleet:
            gslbdns("dnssec", "init", "--out", folder / "other", ZONE)
            fleet.copy_keys("ap", source=folder / "other")
            fleet["ap"].wait_until(lambda: fleet.dnskeys("ap").isdisjoint(fleet.dnskeys("eu")))
            yield fleet

    @pytest.fixture
    def validators(self, fleet):
        validators = start_validators(fleet.world).values()
        yield validators
        for validator in validators:
            validator.server.stop()

    def test_a_ds_of_another_key_is_bogus(self, fleet, validators):
        fleet.spread("ap")
        for validator in validators:
            assert validator.ask(f"app.{ZONE}").rcode() == dns.rcode.SERVFAIL
            wait_for(validator.failures, f"{validator.name} to log it")

    def test_one_wrong_nameserver_shows_in_the_log_although_they_may_retry(self, fleet, validators):
        for validator in validators:
            fleet.spread("eu")
            assert is_secure(validator.ask(f"app.{ZONE}"))
            assert validator.failures() == []
            fleet.spread()
            for number in range(60):
                validator.ask(f"n{number}.apps.{ZONE}")
                if validator.failures():
                    break
            assert validator.failures(), validator.name

    def test_status_says_to_repair_it(self, fleet):
        result = fleet.dnssec("status", "-o", "json", check=False)
        assert (result.exit_code, '"repair"' in result.stdout) == (1, True), result.stdout
