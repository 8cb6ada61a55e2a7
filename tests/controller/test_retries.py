from itertools import pairwise

from gslbdns.controller.writing.backlog import Slot
from gslbdns.controller.writing.retries import RESET_SECONDS, Retries
from gslbdns.model.objects import Key

BAD, GOOD = (Slot(Key("", "Service", "shop", name)) for name in ("bad", "good"))


def test_a_failing_write_backs_off_to_once_a_minute():
    retries, sent = Retries(), [0.0]
    assert retries.admit(BAD, "plan", 0)
    retries.postpone(BAD)
    for now in (tick / 4 for tick in range(1, 800)):
        retries.expire(now)
        if retries.pop_due(now) and retries.admit(BAD, "plan", now):
            sent.append(now)
            retries.postpone(BAD)
    gaps = [later - earlier for earlier, later in pairwise(sent)]
    assert gaps == [0.25, 0.5, 1, 2, 4, 8, 16, 32, 60, 60]


def test_other_objects_and_new_plans_do_not_wait():
    retries = Retries()
    retries.admit(BAD, "plan", 0)
    retries.postpone(BAD)
    assert not retries.admit(BAD, "plan", 0)
    assert retries.admit(GOOD, "plan", 0)
    assert retries.admit(BAD, "mended", 0)
    assert retries.pop_due(100) is None


def test_a_write_that_is_undone_at_once_is_put_off_but_not_lost():
    retries = Retries()
    assert retries.admit(BAD, "plan", 0)
    assert not retries.admit(BAD, "plan", 0.1)
    assert retries.pop_due(0.1) is None
    assert retries.pop_due(0.25) == BAD


def test_a_write_that_has_stuck_is_forgotten():
    retries, later = Retries(), RESET_SECONDS + 2
    retries.admit(BAD, "plan", 0)
    retries.admit(BAD, "plan", 1)
    retries.expire(later)
    retries.admit(BAD, "plan", later)
    assert retries.admit(BAD, "plan", later + 0.25)
