"""A drain lasts as long as it was meant to, through restores, wrong clocks and outages."""

import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.lab.balancers import UNAVAILABLE
from tests.lab.preloads import skewed_clock
from tests.outages.app_fleet import EU_FIRST

UID = "0b6f8f0e-5d0c-4c57-9a51-3f1f6a1c0001"
OTHER_UID = "0b6f8f0e-5d0c-4c57-9a51-3f1f6a1c0002"


@pytest.fixture(scope="module")
def shared_app_fleet(make_module_app_fleet):
    app_fleet = make_module_app_fleet()
    app_fleet.start()
    return app_fleet


@pytest.fixture
def app_fleet(shared_app_fleet):
    """The file's fleet, with right clocks and no hosts."""
    yield shared_app_fleet
    shared_app_fleet.apps.clear()
    for replica in shared_app_fleet.fleet:
        for path in replica.manifests.glob("*.json"):
            path.unlink()
        if replica.env or not replica.process.running:
            replica.env = None
            shared_app_fleet.restart(replica.cluster)


def test_a_deleted_drain_does_not_return_with_a_backup(app_fleet, tmp_path):
    app, eu = app_fleet.app("restored").deploy(), app_fleet["eu"]
    app.expect("eu")
    app.drain("eu", made_in="eu", uid=UID)
    app.expect("us")
    app_fleet.wait_until_saved("restored-drain-eu", "eu")
    backup = shutil.copy(eu.folder / "state" / "state.json", tmp_path)
    app.undrain("eu", made_in="eu")
    app.watch("eu")

    # The objects alone, into a new cluster.
    app_fleet.kill("eu")
    app.drain("eu", made_in="eu", uid=UID)
    app_fleet.restart("eu", saved_state=False)
    app_fleet.keep_asking(1)
    app.assert_stayed("eu")

    # The volume too, in which the drain is still in force.
    app_fleet.kill("eu")
    shutil.copy(backup, eu.folder / "state")
    app_fleet.restart("eu")
    app_fleet.keep_asking(1)
    app.assert_stayed("eu")

    app.drain("eu", made_in="eu", uid=OTHER_UID)
    app.expect("us")


def test_a_drain_stands_while_its_object_is_invalid_through_a_restart(app_fleet):
    app = app_fleet.app("mistyped").deploy()
    app.expect("eu")
    app.drain("eu", made_in="eu", uid=UID)
    app.watch("us")
    app_fleet.wait_until_saved("mistyped-drain-eu", "eu")
    app_fleet.kill("eu")
    app.drain("eu", made_in="eu", uid=UID, expires="tomorrow")
    app_fleet.restart("eu")
    app_fleet.keep_asking(1)
    app.assert_stayed("us")


def test_a_replica_whose_clock_is_nine_hours_fast_ends_no_drain(app_fleet, tmp_path):
    apps = {tag: app_fleet.app(f"drained-from-{tag}").deploy() for tag in app_fleet.tags}
    expires = (datetime.now(UTC) + timedelta(hours=2)).isoformat()
    for tag, app in apps.items():
        app.expect("eu")
        app.drain("eu", made_in=tag, expires=expires)
        app.watch("us")
        app_fleet.wait_until_saved(f"{app.name}-drain-eu", "eu")

    app_fleet["eu"].env = skewed_clock(tmp_path, 9 * 3600)
    for saved_state in True, False:
        app_fleet.restart("eu", saved_state=saved_state)
        assert app_fleet["eu"].system("answers")["time"] > time.time() + 8 * 3600
        app_fleet.keep_asking(1)
        for app in apps.values():
            app.assert_stayed("us")

    app_fleet["eu"].env = None
    app_fleet.restart("eu")
    for app in apps.values():
        app.assert_stayed("us")
    for tag, app in apps.items():
        app.drain("eu", made_in=tag, expires=datetime.now(UTC).isoformat())
        app.expect("eu")


def drained_everywhere(app_fleet, name, **spec):
    app = app_fleet.app(name, strategy=EU_FIRST).deploy()
    app.expect("eu")
    for tag in app_fleet.tags:
        app.drain(tag, made_in=tag, **spec)
    for tag in app_fleet.tags:
        app_fleet[tag].wait_until(
            lambda tag=tag: len(app.explain(tag)["drains"]) == 2, "both drains"
        )
    return app


def test_plain_drains_of_every_site_leave_no_answer(app_fleet):
    drained_everywhere(app_fleet, "plain").expect("SERVFAIL")


def test_last_resort_drains_of_every_site_leave_the_best_healthy_one(app_fleet):
    app = drained_everywhere(app_fleet, "yielding", lastResort=True)
    app.expect("eu")
    app["eu"].set_pods(0)
    app.expect("us")


def test_only_a_last_resort_drain_yields_when_the_other_cluster_dies(app_fleet):
    plain, yielding = (app_fleet.app(name).deploy() for name in ("kept-out", "let-back"))
    for app, spec in (plain, {}), (yielding, {"lastResort": True}):
        app.expect("eu")
        app.drain("eu", made_in="eu", **spec)
        app.expect("us")
    plain.watch("us")

    app_fleet.kill("us")
    for app in plain, yielding:
        app["us"].serve(UNAVAILABLE)
    plain.expect("SERVFAIL")
    yielding.expect("eu")
    assert {answer for _, answer in plain.seen.copy()} <= {"us", "SERVFAIL"}

    for app in plain, yielding:
        app["us"].set_pods(1)
    app_fleet.restart("us")
    for app in plain, yielding:
        app.expect("us")
