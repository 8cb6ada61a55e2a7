"""Probes that fail for reasons of their own, and what `explain` says of them."""

import pytest

from tests.lab.balancers import OK, UNAVAILABLE, Reply
from tests.lab.objects import K8GB
from tests.lab.preloads import marked_packets
from tests.lab.waiting import wait_for
from tests.outages.app_fleet import EU_FIRST, PROBE

MARK = 7


def probe_signals(app, tag, at):
    signals = app.explain_site(tag, at)["signals"]
    return [signal for signal in signals if signal["source"] == "probe"]


class TestAProbeIsConfigured:
    IMPATIENT = PROBE | {"timeoutSeconds": 2, "fall": 2}

    @pytest.fixture(scope="class")
    @classmethod
    def app_fleet(cls, make_app_fleet, tmp_path_factory):
        env = marked_packets(tmp_path_factory.mktemp("preload"), MARK)
        app_fleet = make_app_fleet(each={"us": {"env": env}})
        for name in "dropped", "refused":
            app_fleet.app(name, probe=cls.IMPATIENT).deploy()
        for name in "breaking", "rate-limited", "explained":
            app_fleet.app(name, strategy=EU_FIRST, probe=cls.IMPATIENT).deploy()
        app_fleet.app("unprobed").deploy()
        app_fleet.start()
        for app in app_fleet.apps.values():
            app.expect("eu")
        return app_fleet

    @pytest.mark.parametrize(("how", "seconds"), [("refused", 2), ("dropped", 6)])
    def test_a_cluster_that_reaches_nothing_votes_no_site_out(
        self, app_fleet, network, how, seconds
    ):
        app, breaking = app_fleet.apps[how], app_fleet.apps["breaking"]
        app.watch("eu")
        with network.blocking(MARK, 80, refuse=how == "refused"):
            app_fleet.keep_asking(seconds)
            app.assert_stayed("eu")
            # With no other vote left, eu's own takes its site out.
            breaking["eu"].serve(UNAVAILABLE)
            breaking.expect("us")
        breaking["eu"].serve(OK)
        breaking.expect("eu")
        app_fleet.keep_asking(1)
        app.assert_stayed("eu")

    def test_ready_pods_with_a_failing_probe_beat_no_pods(self, app_fleet):
        app = app_fleet.apps["rate-limited"]
        app["eu"].set_pods(0)
        for at in app_fleet.tags:  # Until its probes fail too, eu is only doubted, as us will be.
            wait_for(lambda at=at: app.explain_site("eu", at)["rank"] == "Down")
        app.watch("us")
        app["us"].serve(Reply(429, "Too Many Requests"))
        for at in app_fleet.tags:
            wait_for(lambda at=at: app.explain(at)["mode"] == "FailOpen", f"{at} to fail open")
        app.assert_stayed("us")
        assert [app.explain_site(tag, "eu")["rank"] for tag in ("eu", "us")] == ["Down", "Doubted"]

    def test_explain_gives_the_latest_result_and_its_age(self, app_fleet):
        app = app_fleet.apps["explained"]

        def shown(status):
            signals = probe_signals(app, "eu", at="us")
            return [s for s in signals if s["cluster"] == "us" and str(status) in s["result"]]

        # Neither 204 after 200 nor 500 after 503 changes the verdict.
        for status, state in (200, "up"), (204, "up"), (503, "down"), (500, "down"):
            app["eu"].serve(Reply(status))
            wait_for(lambda a=status, b=state: [s for s in shown(a) if s["state"] == b])
        [signal] = shown(500)
        assert signal["address"] == app["eu"].balancer.address

        # The age is that of the last try, so it falls again while the result stays the same.
        ages = [signal["ageSeconds"]]

        def has_fallen():
            ages.append(shown(500)[0]["ageSeconds"])
            return 0 <= ages[-1] < ages[-2]

        wait_for(has_fallen)

    def test_explain_says_when_nothing_probes_a_site(self, app_fleet):
        app = app_fleet.apps["unprobed"]
        site = app.explain_site("eu", at="us")
        assert site["rank"] == "Healthy"
        assert [signal["state"] for signal in site["signals"]] == ["up"]
        assert "Nothing probes" in " ".join(site["reasons"])
        assert not app["eu"].balancer.requests
        probed = app_fleet.apps["dropped"].explain_site("eu", at="us")
        assert "Nothing probes" not in " ".join(probed["reasons"])


class TestTheConfigHasADefaultProbe:
    @pytest.fixture(scope="class")
    @classmethod
    def apps(cls, make_app_fleet):
        app_fleet = make_app_fleet(probes={"default": PROBE})
        failover = {"type": "failover", "primaryGeoTag": "eu"}
        app_fleet.app("k8gb", strategy=failover, api_version=K8GB).deploy()
        app_fleet.app("opted-out", probe={"enabled": False}).deploy()
        annotated = {"annotations": {"gslbdns.io/probe": "false"}}
        app_fleet.app("annotated", strategy=failover, api_version=K8GB, metadata=annotated).deploy()
        app_fleet.app("overriding", probe=PROBE | {"statuses": ["200", "503"]}).deploy()
        for site in app_fleet.app("labelled").deploy().sites.values():
            site.file("gslb").unlink()
            ingress = site.objects()["ingress"]
            ingress["metadata"]["labels"] = {"gslb": "true"}
            app_fleet[site.tag].write(site.file("ingress").stem, ingress)
        app_fleet.start()
        app_fleet.apps["k8gb"].expect("eu")
        app_fleet.apps["labelled"].expect("eu,us")
        for name in "opted-out", "annotated", "overriding":
            app_fleet.apps[name].watch("eu")
        for app in app_fleet.apps.values():
            app["eu"].serve(UNAVAILABLE)
        return app_fleet.apps

    @pytest.mark.parametrize("name", ["k8gb", "labelled"])
    def test_it_covers_an_object_that_has_no_field_for_one(self, apps, name):
        apps[name].expect("us")

    def test_a_gslb_can_override_it(self, apps):
        app = apps["overriding"]
        requests = app["eu"].balancer.requests
        enough = requests[app.host] + 10
        wait_for(lambda: requests[app.host] >= enough)
        app.assert_stayed("eu")

    @pytest.mark.parametrize("name", ["opted-out", "annotated"])
    def test_a_gslb_can_opt_out(self, apps, name):
        apps["k8gb"].expect("us")
        apps[name].assert_stayed("eu")
        assert not apps[name]["eu"].balancer.requests
