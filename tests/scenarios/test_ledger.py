"""Drains and holds belong to the fleet, and outlast the replica that made them."""

import shutil
import time

from tests.scenarios.live_fleet import IN_ORDER, SITES


def held(live_fleet, **failback):
    """A host whose primary has failed, and is held out."""
    app = live_fleet.app(IN_ORDER | {"failback": failback})
    app.set_ready("eu", pods=0)
    app.expect("us")
    app.expect_hold()
    return app


def test_delayed_failback_waits_out_its_delay_across_a_restart(live_fleet):
    app = held(live_fleet, mode="Delayed", delaySeconds=5)
    recovered = time.monotonic()
    app.set_ready("eu")
    live_fleet.restart("us")
    live_fleet.fleet["us"].wait_until(
        lambda: any(replica.answer(app.host) == {SITES["eu"]} for replica in live_fleet.fleet)
    )
    assert time.monotonic() - recovered >= 5
    app.expect("eu")


def test_manual_failback_waits_to_be_told_though_every_replica_restarts(live_fleet):
    app = held(live_fleet, mode="Manual")
    app.set_ready("eu")
    app.expect_health("eu", "Healthy")
    saved = live_fleet.fleet["ap"].folder / "state" / "state.json"
    hold = f'{app.host}","tier"'
    live_fleet.fleet["ap"].wait_until(lambda: hold in saved.read_text(), "the hold to be saved")

    # The primary has no state of its own, and must learn of the hold before it answers.
    live_fleet.fleet["eu"].kill()
    shutil.rmtree(live_fleet.fleet["eu"].folder / "state", ignore_errors=True)
    live_fleet.restart("eu")
    assert live_fleet.fleet["eu"].answer(app.host) == {SITES["us"]}
    live_fleet.restart(*SITES)
    assert [replica.answer(app.host) for replica in live_fleet.fleet] == [{SITES["us"]}] * 3

    app.lift("holds", made_in="ap")
    app.expect("eu")


def test_a_hold_yields_when_nothing_else_is_healthy(live_fleet):
    app = held(live_fleet, mode="Manual")
    app.set_ready("eu")
    app.expect_health("eu", "Healthy")
    app.expect("us")
    app.set_ready("us", "ap", pods=0)
    app.expect("eu")


def test_a_drain_outlives_its_cluster_and_is_lifted_from_another(live_fleet):
    app, neighbour = live_fleet.app(), live_fleet.app()
    app.drain("eu", made_in="ap", reason="rewiring")
    app.expect("us")
    neighbour.expect("eu")
    with app.staying("us") as ask_until:
        live_fleet.lose("ap")
        ask_until(
            lambda: live_fleet.contact("eu", "ap") == live_fleet.contact("us", "ap") == "lost"
        )
    assert [each["reason"] for each in app.explain(live_fleet.fleet["eu"])["drains"]] == [
        "rewiring"
    ]

    app.lift("drains", made_in="us")
    # The Drain object is still in ap, and must not come back to life with it.
    with app.staying("eu", at=["eu", "us"]):
        live_fleet.ingresses.silent.clear()
        live_fleet.restart("ap")
        app.expect("eu")
        app.expect_health("ap", "Healthy")


def test_failing_open_never_revives_a_drained_site(live_fleet):
    app = live_fleet.app()
    app.drain("eu", made_in="eu")
    app.expect("us")
    app.set_ready("us", "ap", pods=0)
    for site in "us", "ap":
        app.expect_health(site, "NotReady")
    app.expect("us")
    app.drain("us", made_in="eu")
    app.expect("ap")
    app.drain("ap", made_in="eu")
    live_fleet.fleet.expect(app.host, "SERVFAIL")
