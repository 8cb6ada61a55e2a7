"""Random histories, each of which keeps every rule and then converges.

All 1,000 take about five minutes of a core, so only the thorough profile runs them.
"""

import os

import pytest

from tests.simulation.history import History

HISTORIES = 1000 if os.environ.get("HYPOTHESIS_PROFILE") == "thorough" else 80
BATCH = 20


@pytest.mark.parametrize("first", range(0, HISTORIES, BATCH))
def test_the_rules_hold(first):
    for seed in range(first, first + BATCH):
        History(seed).simulate()
