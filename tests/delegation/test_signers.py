"""Which nameservers the controller keeps out of a parent that may have a DS."""

import pytest

from gslbdns.config.schema import ZoneConfig
from gslbdns.delegation.signers import barred_nameservers
from gslbdns.dns.dnskey import ds_text
from gslbdns.model.dnssec import ZoneSigning

ZONE = ZoneConfig("cloud.example.com")
EU, US = BOTH = [ZONE.nameserver_of(tag) for tag in ("eu", "us")]
DS = [ds_text(ZONE.name, b"right key")]
RIGHT, WRONG = (ZoneSigning(ZONE.name, (key,)) for key in (b"right key", b"wrong key"))
UNSIGNED = ZoneSigning(ZONE.name, ())


@pytest.mark.parametrize(
    ("us", "under_the_ds", "after_a_failed_lookup"),
    [
        ([RIGHT, RIGHT], [], []),
        ([RIGHT, WRONG], [US], BOTH),
        ([UNSIGNED], [US], BOTH),
        ([], [US], BOTH),
    ],
)
def test_a_cluster_is_added_only_if_every_replica_is_known_to_validate(
    us, under_the_ds, after_a_failed_lookup
):
    signers = {"eu": [RIGHT], "us": us}
    for ds, barred in (DS, under_the_ds), (None, after_a_failed_lookup), ([], []):
        assert barred_nameservers(ZONE, signers, ds, {*BOTH}, {US}) == {*barred}


@pytest.mark.parametrize(("us", "barred"), [([UNSIGNED], {US}), ([], {EU, US})])
def test_glue_moves_under_a_ds_if_every_cluster_is_heard_and_none_signs(us, barred):
    assert barred_nameservers(ZONE, {"eu": [UNSIGNED], "us": us}, DS, {*BOTH}, {EU}) == barred


@pytest.mark.parametrize(("us", "barred"), [(RIGHT, set()), (WRONG, {"a.example.com"})])
def test_one_cluster_that_does_not_validate_bars_all_of_the_operators_own_names(us, barred):
    zone = ZoneConfig(ZONE.name, nameservers={"a.example.com": ("192.0.2.1",)})
    signers = {"eu": [RIGHT], "us": [us]}
    assert barred_nameservers(zone, signers, DS, {"a.example.com"}, set()) == barred
