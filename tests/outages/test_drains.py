"""A drain lasts as long as it was meant to, through restores, wrong clocks and outages."""

import shutil
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.lab.balancers import UNAVAILABLE
from tests.lab.preloads import skewed_clock
from tests.outages.company import EU_FIRST

UID = "0b6f8f0e-5d0c-4c57-9a51-3f1f6a1c0001"
OTHER_UID = "0b6f8f0e-5d0c-4c57-9a51-3f1f6a1c0002"


@pytest.fixture(scope="module")
def shared_company(make_module_company):
    company = make_module_company()
    company.start()
    return company


@pytest.fixture
def company(shared_company):
    """The file's fleet, with right clocks and no hosts."""
    yield shared_company
    shared_company.apps.clear()
    for replica in shared_company.fleet:
        for path in replica.manifests.glob("*.json"):
            path.unlink()
        if replica.env or not replica.process.running:
            replica.env = None
            shared_company.restart(replica.cluster)


def test_a_deleted_drain_does_not_return_with_a_backup(company, tmp_path):
    app, eu = company.app("restored").deploy(), company["eu"]
    app.expect("eu")
    app.drain("eu", made_in="eu", uid=UID)
    app.expect("us")
    company.wait_until_saved("restored-drain-eu", "eu")
    backup = shutil.copy(eu.folder / "state" / "state.json", tmp_path)
    app.undrain("eu", made_in="eu")
    app.watch("eu")

    # The objects alone, into a new cluster.
    company.kill("eu")
    app.drain("eu", made_in="eu", uid=UID)
    company.restart("eu", saved_state=False)
    company.keep_asking(1)
    app.assert_stayed("eu")

    # The volume too, in which the drain is still in force.
    company.kill("eu")
    shutil.copy(backup, eu.folder / "state")
    company.restart("eu")
    company.keep_asking(1)
    app.assert_stayed("eu")

    app.drain("eu", made_in="eu", uid=OTHER_UID)
    app.expect("us")


def test_a_drain_stands_while_its_object_is_invalid_through_a_restart(company):
    app = company.app("mistyped").deploy()
    app.expect("eu")
    app.drain("eu", made_in="eu", uid=UID)
    app.watch("us")
    company.wait_until_saved("mistyped-drain-eu", "eu")
    company.kill("eu")
    app.drain("eu", made_in="eu", uid=UID, expires="tomorrow")
    company.restart("eu")
    company.keep_asking(1)
    app.assert_stayed("us")


def test_a_replica_whose_clock_is_nine_hours_fast_ends_no_drain(company, tmp_path):
    apps = {tag: company.app(f"drained-from-{tag}").deploy() for tag in company.tags}
    expires = (datetime.now(UTC) + timedelta(hours=2)).isoformat()
    for tag, app in apps.items():
        app.expect("eu")
        app.drain("eu", made_in=tag, expires=expires)
        app.watch("us")
        company.wait_until_saved(f"{app.name}-drain-eu", "eu")

    company["eu"].env = skewed_clock(tmp_path, 9 * 3600)
    for saved_state in True, False:
        company.restart("eu", saved_state=saved_state)
        assert company["eu"].system("answers")["time"] > time.time() + 8 * 3600
        company.keep_asking(1)
        for app in apps.values():
            app.assert_stayed("us")

    company["eu"].env = None
    company.restart("eu")
    for app in apps.values():
        app.assert_stayed("us")
    for tag, app in apps.items():
        app.drain("eu", made_in=tag, expires=datetime.now(UTC).isoformat())
        app.expect("eu")


def drained_everywhere(company, name, **spec):
    app = company.app(name, strategy=EU_FIRST).deploy()
    app.expect("eu")
    for tag in company.tags:
        app.drain(tag, made_in=tag, **spec)
    for tag in company.tags:
        company[tag].wait_until(lambda tag=tag: len(app.explain(tag)["drains"]) == 2, "both drains")
    return app


def test_plain_drains_of_every_site_leave_no_answer(company):
    drained_everywhere(company, "plain").expect("SERVFAIL")


def test_last_resort_drains_of_every_site_leave_the_best_healthy_one(company):
    app = drained_everywhere(company, "yielding", lastResort=True)
    app.expect("eu")
    app["eu"].set_pods(0)
    app.expect("us")


def test_only_a_last_resort_drain_yields_when_the_other_cluster_dies(company):
    plain, yielding = (company.app(name).deploy() for name in ("kept-out", "let-back"))
    for app, spec in (plain, {}), (yielding, {"lastResort": True}):
        app.expect("eu")
        app.drain("eu", made_in="eu", **spec)
        app.expect("us")
    plain.watch("us")

    company.kill("us")
    for app in plain, yielding:
        app["us"].serve(UNAVAILABLE)
    plain.expect("SERVFAIL")
    yielding.expect("eu")
    assert {answer for _, answer in plain.seen.copy()} <= {"us", "SERVFAIL"}

    for app in plain, yielding:
        app["us"].set_pods(1)
    company.restart("us")
    for app in plain, yielding:
        app.expect("us")
