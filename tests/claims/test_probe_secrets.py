"""Faults reach the log, conditions and open routes, so they never quote a probe's secrets."""

import pytest

from tests.claims.world import World
from tests.lab.objects import gslb


@pytest.mark.parametrize(
    ("probe", "place"),
    [
        ("https://example.com/?token=hush", "spec.probe"),
        ({"headers": "X-Key: hush"}, "spec.probe.headers"),
        ({"headers": ["X-Key: hush"]}, "spec.probe.headers"),
        ({"headers": {"X-Key:hush": None}}, "spec.probe.headers"),
        ({"headers": {"X-Key": "hush\n"}}, "spec.probe.headers.X-Key"),
        ({"headers": {"X-Key": "hush" * 2000}}, "spec.probe.headers.X-Key"),
        ({"path": "health?token=hush"}, "spec.probe.path"),
        ({"bodyContains": "hush" * 300}, "spec.probe.bodyContains"),
        ({"bodyContains": {"token": "hush"}}, "spec.probe.bodyContains"),
    ],
)
def test_a_wrong_value_is_placed_but_not_quoted(probe, place):
    faults = World(gslb("app", probe=probe)).faults
    assert f"{place}: " in faults
    assert "hush" not in faults
