"""Every cluster lives, and they cannot hear each other."""

import itertools

import pytest

from tests.lab.balancers import UNAVAILABLE
from tests.lab.waiting import wait_for
from tests.outages.app_fleet import EU_FIRST

WITHOUT_PODS = {"503": UNAVAILABLE, "404": None}
"""A balancer either keeps a route that has no endpoints, or drops it."""


class TestTwoClustersAreCutOff:
    @pytest.fixture(scope="class")
    @classmethod
    def apps(cls, make_app_fleet):
        app_fleet = make_app_fleet(proxied=True)
        # The Ingress has no `tls`: the certificate is the balancer's business.
        app_fleet.app("https-only")["eu"].use(ports=[443])
        for name, reply in WITHOUT_PODS.items():
            site = app_fleet.app(f"standby-{name}", strategy=EU_FIRST)["us"]
            site.pods, site.reply = 0, reply
        for app in app_fleet.apps.values():
            app.deploy()
        app_fleet.start()
        for app in app_fleet.apps.values():
            app.watch("eu")

        app_fleet.fleet.cut("eu", "us")
        app_fleet.wait_for_contact("eu", "us", "lost")
        app_fleet.wait_for_contact("us", "eu", "lost")
        app_fleet.keep_asking()
        return app_fleet.apps

    def test_a_site_that_only_listens_on_443_stays(self, apps):
        apps["https-only"].assert_stayed("eu")

    @pytest.mark.parametrize("name", WITHOUT_PODS)
    def test_a_standby_that_recovered_unheard_takes_over(self, apps, name):
        app = apps[f"standby-{name}"]
        app.assert_stayed("eu")
        app["us"].set_pods(1)
        app["eu"].set_pods(0)
        app["eu"].serve(WITHOUT_PODS[name])
        app.expect("us")


def test_a_peer_is_lost_after_the_longer_of_its_time_and_ours(make_app_fleet):
    configured = {"eu": 1, "us": 1, "sa": 6}
    app_fleet = make_app_fleet("eu", "us", "ap", "sa", proxied=True)
    for tag, seconds in configured.items():
        app_fleet.set_lost_after(seconds, tag)
    app_fleet.start()
    for proxy in app_fleet.fleet.proxies.values():
        proxy.freeze()

    rounds, lost_in, silences = itertools.count(), {}, {}

    def all_are_lost():
        number = next(rounds)
        for at in "eu", "sa":
            for tag, peer in app_fleet[at].peers().items():
                if peer["contact"] == "lost" and (at, tag) not in lost_in:
                    lost_in[at, tag] = number
                    silences[at, tag] = min(each["silentSeconds"] for each in peer["replicas"])
        return len(lost_in) == 6

    wait_for(all_are_lost, interval=0.1)
    assert lost_in["eu", "us"] < lost_in["eu", "ap"] < lost_in["eu", "sa"]
    for pair, silence in silences.items():
        assert round(silence) >= max(configured.get(tag, 4) for tag in pair), silences
