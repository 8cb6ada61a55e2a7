"""Losing a link, or gslbdns itself, is not losing the site."""

import math
from contextlib import ExitStack

from tests.lab.waiting import wait_for
from tests.scenarios.live_fleet import IN_ORDER, PAST_DETECTION, PROBE, SITES


def test_killing_gslbdns_in_the_primary_moves_nothing_until_its_site_fails_too(live_fleet):
    plain, probed = live_fleet.app(), live_fleet.app(probe=PROBE)
    with plain.staying("eu") as ask_plain, probed.staying("eu"):
        live_fleet.fleet["eu"].kill()
        ask_plain(
            lambda: live_fleet.contact("us", "eu") == live_fleet.contact("ap", "eu") == "lost"
        )
    for app in plain, probed:
        app.break_ingress("eu")
        app.expect("us")
    for app in plain, probed:
        app.mend_ingress("eu")
        app.expect("eu")


def test_losing_the_whole_primary_moves_every_strategy_off_it(live_fleet):
    plain, probed = live_fleet.app(), live_fleet.app(probe=PROBE)
    spread = live_fleet.app({"type": "roundRobin"})
    only_there = live_fleet.app(clusters=["eu"])
    live_fleet.lose("eu")
    plain.expect("us")
    probed.expect("us")
    spread.expect("us", "ap")
    live_fleet.fleet.expect(only_there.host, "SERVFAIL")

    live_fleet.restart("us")
    assert live_fleet.fleet["us"].answer(plain.host) == {SITES["us"]}
    assert live_fleet.fleet["us"].answer(only_there.host) == "SERVFAIL"

    live_fleet.ingresses.silent.clear()
    live_fleet.restart("eu")
    plain.expect("eu")
    spread.expect("eu", "us", "ap")


def test_a_lost_primary_stays_out_while_its_new_replica_cannot_read_the_cluster(live_fleet):
    """After a power cut, gslbdns may well be running before the API server and the pods are."""
    app, eu = live_fleet.app(), live_fleet.fleet["eu"]
    app.break_ingress("eu")
    eu.kill()
    source = eu.config["source"]
    eu.configure(source={"kubernetes": {"kubeconfig": str(_dead_api(eu.folder))}})
    try:
        with app.staying("us", at=["us", "ap"]) as ask_until:
            eu.start(ready=False)
            ask_until(lambda: live_fleet.fleet["us"].peers()["eu"]["linked"])
            eu.wait_ready()
        app.expect("us")
    finally:
        eu.kill()
        eu.configure(source=source)


def _dead_api(folder):
    path = folder / "kubeconfig"
    path.write_text("""
        current-context: eu
        contexts: [{name: eu, context: {cluster: eu, user: eu}}]
        clusters: [{name: eu, cluster: {server: "https://127.0.0.1:6443"}}]
        users: [{name: eu, user: {token: none}}]
    """)
    return path


def test_a_thawed_replica_does_not_revive_an_ingress_that_died_while_it_was_frozen(live_fleet):
    app, awake = live_fleet.app(probe=PROBE | {"fall": 8}), ["eu", "us"]
    ap = live_fleet.fleet["ap"]
    ap.wait_until(lambda: "from ap" in str(app.explain(ap)["sites"][1]), "its vote on eu")
    with ExitStack() as freezer:
        freezer.enter_context(ap.frozen())
        app.break_ingress("eu")
        wait_for(lambda: live_fleet.contact("eu", "ap") == live_fleet.contact("us", "ap") == "lost")
        with app.staying("us", at=awake) as ask_until:
            freezer.close()
            ask_until(
                lambda: live_fleet.contact("eu", "ap") == live_fleet.contact("us", "ap") == "heard"
            )
            app.expect("us")


def test_cutting_one_link_of_three_moves_nothing_and_news_goes_round(live_fleet):
    app = live_fleet.app()
    with app.staying("eu") as ask_until:
        live_fleet.fleet.cut("eu", "us")
        ask_until(lambda: _route(live_fleet, "us", "eu") == "ap", seconds=PAST_DETECTION)
    app.set_ready("eu", pods=0)
    app.expect("us")
    app.set_ready("us", pods=0)
    app.expect("ap")


def test_a_link_that_loses_everything_one_way_moves_nothing(live_fleet):
    app = live_fleet.app()
    with app.staying("eu") as ask_until:
        live_fleet.fleet.proxies["eu", "us"].delay(forth=math.inf)
        live_fleet.fleet.proxies["us", "eu"].delay(back=math.inf)
        ask_until(lambda: _route(live_fleet, "us", "eu") == "ap", seconds=PAST_DETECTION)
    app.set_ready("eu", pods=0)
    app.expect("us")


def test_a_cluster_that_nobody_can_dial_still_takes_part(live_fleet):
    app = live_fleet.app()
    with app.staying("eu") as ask_until:
        for tag in "us", "ap":
            live_fleet.fleet.proxies[tag, "eu"].cut()
        ask_until(lambda: _route(live_fleet, "us", "eu") == "eu", seconds=PAST_DETECTION)
    app.set_ready("eu", pods=0)
    app.expect("us")
    app.set_ready("us", pods=0)
    app.expect("ap")


def test_slow_links_move_nothing_and_the_latest_report_wins(live_fleet):
    app, other = live_fleet.app(), live_fleet.app()
    with app.staying("eu"):
        for (one, two), proxy in live_fleet.fleet.proxies.items():
            # The direct way is slower than the way round, so news arrives out of order.
            seconds = 1 if {one, two} == {"eu", "us"} else 0.2
            proxy.delay(forth=seconds, back=seconds)
        for pods, site in (0, "us"), (1, "eu"), (0, "us"):
            other.set_ready("eu", pods=pods)
            other.expect(site)
        with other.staying("us") as ask_until:
            ask_until(seconds=2)


def test_an_isolated_cluster_imposes_no_hold_on_the_others(live_fleet):
    manual = IN_ORDER | {"failback": {"mode": "Manual"}}
    app = live_fleet.app(manual)
    # Held out by a liveness probe alone: the two that still hear eu have no reason to try it.
    app.break_ingress("eu")
    with app.staying("eu", at=["eu", "ap"]) as ask_until:
        live_fleet.fleet.cut("us", "eu")
        live_fleet.fleet.cut("us", "ap")
        app.expect("us", at=["us"])
        live_fleet.fleet.mend("us", "eu")
        live_fleet.fleet.mend("us", "ap")
        app.expect("eu", at=["us"])
        ask_until(lambda: live_fleet.contact("ap", "us") == "heard")
    assert [app.explain(replica)["holds"] for replica in live_fleet.fleet] == [[], [], []]


def _route(live_fleet, at, peer):
    """The cluster through which `at` hears `peer`."""
    replicas = live_fleet.fleet[at].peers()[peer]["replicas"]
    return min(replicas, key=lambda replica: replica["silentSeconds"]).get("via")
