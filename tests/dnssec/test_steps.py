"""Which step is safe, and when, for what the nameservers and the parent say."""

import pytest
from msgspec.structs import replace

from gslbdns.delegation.served_keys import ServedKeys
from gslbdns.dns.dnskey import DELETE_CDNSKEY, ds_text
from gslbdns.dnssec.key_file import ZoneKeys, with_new_key
from gslbdns.dnssec.steps import ParentDs, Survey, Waits, next_step, observe, retiring

ZONE, START = "z.test", 1_800_000_000
TTL, DS_TTL = 100, 700
"""As long as a cache may keep the record, which is 2 s more than its TTL."""
ONE = with_new_key(ZoneKeys(ZONE, ()))
BOTH = with_new_key(ONE)
LEAVING = replace(ONE, going_insecure=True)
OLD, NEW = BOTH.dnskeys
UNSIGNED, DEAD = ServedKeys(), ServedKeys(error="timed out")


def signs(*keys, offers=None):
    offered = frozenset(keys if offers is None else offers)
    return ServedKeys(frozenset(keys), frozenset(keys), offered, TTL - 2)


def ds(*keys, digest=2):
    return ParentDs(
        frozenset(ds_text(ZONE, key, digest) for key in keys), DS_TTL - 2 if keys else 0
    )


class Operator:
    def __init__(self, keys):
        self.keys, self.waits = keys, Waits()

    def sees(self, at, servers, parents, longest_ttl=0):
        """The step, or for a wait, the second at which it ends."""
        named = ({str(n): each for n, each in enumerate(part)} for part in (servers, parents))
        self.survey, self.now = Survey(ZONE, *named, longest_ttl), START + at
        self.waits = observe(self.waits, self.survey, self.keys, self.now)
        step = next_step(self.survey, self.keys, self.waits, self.now)
        return step.not_before - START if step.name == "wait" else step.name

    def may_retire(self, key):
        return retiring(self.survey, self.keys, key, self.waits, self.now).name == "retire"


def test_the_first_ds_waits_from_the_last_nameservers_confirmation():
    sees = Operator(ONE).sees
    assert sees(0, [signs(OLD, offers=[]), UNSIGNED], [ds()]) == "distribute"
    assert sees(500, [signs(OLD), signs(OLD, offers=[])], [ds()]) == "distribute"
    assert sees(600, [signs(OLD), DEAD], [ds()]) == "unknown"
    assert sees(1000, [signs(OLD)] * 2, [ds()], longest_ttl=298) == 1300
    assert sees(1299, [signs(OLD)] * 2, [ds()]) == 1300
    assert sees(1300, [signs(OLD), DEAD], [ds()]) == "unknown"
    assert sees(1300, [signs(OLD)] * 2, [ds()]) == "update-ds"
    assert sees(1301, [signs(OLD)] * 2, [ds(OLD), ds()]) == "update-ds"
    assert sees(1302, [signs(OLD)] * 2, [ds(OLD), ds(OLD, digest=4)]) == "signed"


def test_the_first_wait_needs_the_parent_and_grows_with_a_ttl_that_is_learned_later():
    sees = Operator(ONE).sees
    assert sees(0, [signs(OLD)], [ParentDs(error="timed out")]) == "unknown"
    assert sees(500, [signs(OLD)], [ds()]) == 500 + TTL
    assert sees(700, [signs(OLD)], [ds()], longest_ttl=998) == 1500
    assert sees(701, [signs(OLD)], [ds()]) == 1500


def test_a_nameserver_that_stops_signing_starts_the_wait_again():
    sees = Operator(ONE).sees
    assert sees(0, [signs(OLD)], [ds()]) == TTL
    assert sees(50, [UNSIGNED], [ds()]) == "distribute"
    assert sees(200, [signs(OLD)], [ds()]) == 200 + TTL


def test_a_ttl_that_was_lowered_does_not_shorten_a_wait():
    operator = Operator(ONE)
    operator.sees(0, [signs(OLD)], [ds(OLD)])
    operator.keys = BOTH
    lowered = [replace(signs(OLD, NEW), ttl=1)], [replace(ds(OLD, NEW), ttl=1)]
    assert operator.sees(5000, *lowered) == 5000 + DS_TTL
    assert operator.waits.signing_ends(ds_text(ZONE, NEW)) == START + 5000 + TTL


def test_the_old_key_stays_until_every_cache_has_the_new_key_and_its_ds():
    operator = Operator(BOTH)
    sees, both = operator.sees, [signs(OLD, NEW)] * 2
    assert sees(0, [signs(OLD, NEW, offers=[OLD]), signs(OLD)], [ds(OLD)]) == "distribute"
    assert sees(10, both, [ds(OLD)] * 2) == "update-ds"
    assert sees(20, both, [ds(OLD, NEW), ds(OLD)]) == "update-ds"
    assert sees(30, both, [ds(OLD, NEW), ParentDs(error="timed out")]) == "unknown"
    assert sees(1000, both, [ds(OLD, NEW)] * 2) == 1000 + DS_TTL
    assert (operator.may_retire(OLD), operator.may_retire(NEW)) == (False, True)
    assert sees(2000, [signs(OLD, NEW, offers=[])] * 2, [ds(OLD, NEW)]) == "distribute"
    assert not operator.may_retire(OLD)
    assert sees(2000, both, [ds(OLD, NEW)]) == "retire"
    operator.keys = replace(BOTH, pairs=BOTH.pairs[1:])
    assert sees(2001, both, [ds(OLD, NEW)]) == "distribute"
    assert sees(2002, [signs(NEW)] * 2, [ds(OLD, NEW)]) == "update-ds"
    assert sees(2003, [signs(NEW)] * 2, [ds(NEW)]) == "signed"


def test_a_parent_that_swaps_the_ds_does_not_hold_a_rollover_up():
    sees = Operator(BOTH).sees
    assert sees(0, [signs(OLD, NEW)], [ds(NEW)]) == DS_TTL
    assert sees(DS_TTL, [signs(OLD, NEW)], [ds(NEW)]) == "retire"


def test_a_replica_that_only_the_cds_shows_to_lack_the_new_key_starts_the_wait_again():
    sees = Operator(BOTH).sees
    assert sees(0, [signs(OLD, NEW)], [ds(OLD, NEW)]) == DS_TTL
    assert sees(900, [signs(OLD, NEW, offers=[OLD])], [ds(OLD, NEW)]) == "distribute"
    assert sees(1000, [signs(OLD, NEW)], [ds(OLD, NEW)]) == 1000 + TTL


def test_signing_goes_on_for_the_ttl_of_the_removed_ds_and_then_that_of_the_dnskey():
    sees, leaving = Operator(LEAVING).sees, [signs(OLD, offers=[DELETE_CDNSKEY])]
    assert sees(0, [signs(OLD)], [ds(OLD)]) == "distribute"
    assert sees(0, [signs(OLD, offers=[])], [ds()]) == "distribute"
    assert sees(0, [*leaving, DEAD], [ds()]) == "unknown"
    assert sees(1, leaving, [ds(), ds(OLD)]) == "update-ds"
    assert sees(1000, leaving, [ds()] * 2) == 1000 + DS_TTL + TTL
    assert sees(1799, [*leaving, UNSIGNED], [ds()]) == "repair"
    assert sees(1800, [*leaving, DEAD], [ds()]) == "unconfigure"
    assert sees(1801, [UNSIGNED], [ds()]) == "unsigned"


def test_a_nameserver_that_lacks_its_keys_neither_starts_the_last_wait_nor_ends_it():
    sees, keyless = Operator(LEAVING).sees, ServedKeys(lacks_keys=True)
    assert sees(0, [signs(OLD, offers=[]), keyless], [ds()]) == "distribute"
    assert sees(1, [signs(OLD, offers=[DELETE_CDNSKEY])], [ds()]) > 86_400
    assert sees(10**6, [keyless], [ds()]) == "unconfigure"
    assert sees(10**6, [signs(OLD)], [ds()]) == "distribute"


def test_a_zone_within_another_names_the_unsigned_nameserver_that_holds_the_last_wait_up():
    servers = {"eu": signs(OLD, offers=[]), "us": UNSIGNED}
    survey = Survey(ZONE, servers, {"eu": ds(), "us": ds()}, is_nested=True)
    step = next_step(survey, LEAVING, observe(Waits(), survey, LEAVING, START), START)
    assert step == ("distribute", "set dnssec, with this key file, for us", None)


def test_a_ds_that_came_and_went_unseen_is_waited_for_two_days():
    operator = Operator(ONE)
    operator.sees(0, [signs(OLD)], [ds()])
    operator.keys = LEAVING
    assert (
        operator.sees(10**6, [signs(OLD, offers=[DELETE_CDNSKEY])], [ds()])
        == 10**6 + 2 * 86_400 + 2 + TTL
    )


@pytest.mark.parametrize("server", [UNSIGNED, signs(NEW), replace(signs(OLD), signing=frozenset())])
@pytest.mark.parametrize("keys", [ONE, BOTH, LEAVING])
def test_a_nameserver_that_fails_validation_comes_before_all_else(keys, server):
    assert Operator(keys).sees(0, [signs(OLD), server, DEAD], [ds(OLD)]) == "repair"
