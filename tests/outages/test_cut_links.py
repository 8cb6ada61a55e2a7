"""Every cluster lives, and they cannot hear each other."""

import itertools

import pytest

from tests.lab.balancers import UNAVAILABLE
from tests.lab.waiting import wait_for
from tests.outages.company import EU_FIRST

WITHOUT_PODS = {"503": UNAVAILABLE, "404": None}
"""A balancer either keeps a route that has no endpoints, or drops it."""


class TestTwoClustersAreCutOff:
    @pytest.fixture(scope="class")
    @classmethod
    def apps(cls, make_company):
        company = make_company(proxied=True)
        # The Ingress has no `tls`: the certificate is the balancer's business.
        company.app("https-only")["eu"].use(ports=[443])
        for name, reply in WITHOUT_PODS.items():
            site = company.app(f"standby-{name}", strategy=EU_FIRST)["us"]
            site.pods, site.reply = 0, reply
        for app in company.apps.values():
            app.deploy()
        company.start()
        for app in company.apps.values():
            app.watch("eu")

        company.fleet.cut("eu", "us")
        company.wait_for_contact("eu", "us", "lost")
        company.wait_for_contact("us", "eu", "lost")
        company.keep_asking()
        return company.apps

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


def test_a_peer_is_lost_after_the_longer_of_its_time_and_ours(make_company):
    configured = {"eu": 1, "us": 1, "sa": 6}
    company = make_company("eu", "us", "ap", "sa", proxied=True)
    for tag, seconds in configured.items():
        company.set_lost_after(seconds, tag)
    company.start()
    for proxy in company.fleet.proxies.values():
        proxy.freeze()

    rounds, lost_in, silences = itertools.count(), {}, {}

    def all_are_lost():
        number = next(rounds)
        for at in "eu", "sa":
            for tag, peer in company[at].peers().items():
                if peer["contact"] == "lost" and (at, tag) not in lost_in:
                    lost_in[at, tag] = number
                    silences[at, tag] = min(each["silentSeconds"] for each in peer["replicas"])
        return len(lost_in) == 6

    wait_for(all_are_lost, interval=0.1)
    assert lost_in["eu", "us"] < lost_in["eu", "ap"] < lost_in["eu", "sa"]
    for pair, silence in silences.items():
        assert round(silence) >= max(configured.get(tag, 4) for tag in pair), silences
