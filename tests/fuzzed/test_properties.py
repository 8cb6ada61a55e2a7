"""The fuzzers' properties, on their good inputs and on a few changes to those."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzzed import operator_files, readers, replies, signed_updates, stored


@pytest.mark.parametrize("fuzzed", [operator_files, replies, stored])
def test_every_good_input_is_accepted(fuzzed):
    assert [seed for seed in fuzzed.SEEDS if not fuzzed.check(seed)] == []


def test_only_the_updates_within_the_keys_hosts_are_accepted():
    updates = map(signed_updates.check, signed_updates.SEEDS)
    assert [update and len(update.changes) for update in updates] == [3, 1, None, None, None, 0]


@pytest.mark.parametrize("fuzzed", [operator_files, readers, replies, signed_updates, stored])
@given(data=st.data(), cut=st.integers(0, 4), spliced=st.binary(max_size=6))
def test_the_property_holds_for_a_changed_input(fuzzed, data, cut, spliced):
    seed = fuzzed.SEEDS[data.draw(st.integers(0, len(fuzzed.SEEDS) - 1))]
    at = data.draw(st.integers(1, len(seed)))
    fuzzed.check(seed[:at] + spliced + seed[at + cut :])
