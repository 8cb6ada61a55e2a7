"""One cluster's clock is a day and a half ahead, and another's half an hour behind."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.lab.preloads import skewed_clock
from tests.scenarios.live_fleet import IN_ORDER, SITES, start_live_fleet

SKEWS = {"eu": 0, "us": 36 * 3600, "ap": -1800}


@pytest.fixture(scope="module")
def shared_live_fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("skewed")
    each = {tag: {"env": skewed_clock(folder, skew)} for tag, skew in SKEWS.items()}
    with start_live_fleet(folder, each=each) as live_fleet:
        for replica in live_fleet.fleet:
            skew = replica.system("answers")["time"] - time.time()
            assert skew == pytest.approx(SKEWS[replica.cluster], abs=60)
        yield live_fleet


def test_every_cluster_is_heard_and_believed(live_fleet):
    app = live_fleet.app()
    for down, serving in ("eu", "us"), ("us", "ap"):
        app.set_ready(down, pods=0)
        app.expect(serving)
    app.set_ready(*SITES)
    app.expect("eu")


def test_a_drain_expires_by_the_clock_of_the_cluster_that_made_it(live_fleet):
    app = live_fleet.app()
    app.drain("eu", made_in="eu", expires=(datetime.now(UTC) + timedelta(hours=1)).isoformat())
    with app.staying("us") as ask_until:
        ask_until(seconds=1)
    app.drain("eu", made_in="eu", expires=datetime.now(UTC).isoformat())
    app.expect("eu")


def test_a_clock_that_is_ahead_does_not_shorten_a_hold(live_fleet):
    app = live_fleet.app(IN_ORDER | {"failback": {"mode": "Delayed", "delaySeconds": 600}})
    app.set_ready("eu", pods=0)
    app.expect_hold()
    with app.staying("us") as ask_until:
        app.set_ready("eu")
        app.expect_health("eu", "Healthy")
        ask_until(seconds=1)
