import pytest

from gslbdns.aio.backoff import Backoff


def delays(backoff, count):
    return [backoff.next_delay() for _ in range(count)]


def test_delays_double_up_to_the_longest_and_start_again_after_a_reset():
    backoff = Backoff(0.25, 3)
    assert delays(backoff, 6) == [0.25, 0.5, 1, 2, 3, 3]
    assert set(delays(backoff, 2000)) == {3}
    backoff.reset()
    assert delays(backoff, 2) == [0.25, 0.5]


def test_jitter_shortens_one_delay_and_not_those_after_it():
    backoff = Backoff(1, 4, jitter=0.3, random=iter([1, 0, 0.5, 1]).__next__)
    assert delays(backoff, 4) == pytest.approx([0.7, 2, 3.4, 2.8])


def test_a_change_of_the_longest_delay_counts_at_once():
    backoff = Backoff(1, 30)
    delays(backoff, 10)
    backoff.longest = 5
    assert delays(backoff, 2) == [5, 5]
    backoff.longest = 30
    assert delays(backoff, 3) == [10, 20, 30]
