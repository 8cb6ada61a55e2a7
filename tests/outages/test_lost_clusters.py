"""Nothing is heard from a cluster. Its load balancers may outlive it, and so may its sites."""

import pytest

from tests.lab.balancers import NOT_FOUND, OK, TO_HTTPS, UNAVAILABLE, Reply
from tests.lab.objects import dns_endpoint
from tests.lab.replica import ZONE
from tests.outages.app_fleet import EU_FIRST, PROBE

# What a balancer says to every request once its cluster is gone, and how it is set up.
OWN_REPLIES = {
    "301-elsewhere": (Reply(301, location="https://status.example.net/?from={host}"), {}),
    "301-and-no-https": (TO_HTTPS, {"ports": [80]}),
    "301-then-404": (NOT_FOUND, {"redirects": True}),
    "301-then-503": (UNAVAILABLE, {"redirects": True}),
    "403": (Reply(403, "<h1>Access to {host} is denied</h1>"), {}),
    "404": (NOT_FOUND, {}),
    "500": (Reply(500, "Internal Server Error"), {}),
}
# What a living application says, and how its balancer is set up.
APPLICATION_REPLIES = {
    "200": (OK, {}),
    "302": (Reply(302, location="/login"), {}),
    "401": (Reply(401, '{"error": "no token"}', "application/json"), {}),
    "404": (Reply(404, '{"error": "no such route"}', "application/json"), {}),
    "404-in-other-words": (Reply(404, "Cannot GET /\n", NOT_FOUND.content_type), {}),
    "200-after-301": (OK, {"redirects": True}),
    "401-after-301": (Reply(401, "Who are you?"), {"redirects": True}),
}


class TestTheLoadBalancerOutlivesGslbdns:
    @pytest.fixture(scope="class")
    @classmethod
    def apps(cls, make_app_fleet):
        app_fleet = make_app_fleet()
        dying, living = [], []
        for name, (_, setup) in OWN_REPLIES.items():
            dying.append(app_fleet.app(f"dead-{name}"))
            dying[-1]["eu"].use(**setup)
        for name, (reply, setup) in APPLICATION_REPLIES.items():
            living.append(app_fleet.app(f"live-{name}"))
            living[-1]["eu"].use(**setup)
            living[-1]["eu"].serve(reply)
        living += app_fleet.app("below-a-path", path="/api"), app_fleet.app("neighbour")
        dying.append(app_fleet.app("unrouted"))
        app_fleet.apps["unrouted"]["eu"].use(app_fleet.apps["neighbour"]["eu"].use())
        dying.append(app_fleet.app("probed", probe=PROBE))
        app_fleet.apps["probed"]["eu"].use(redirects=True)
        dying += app_fleet.app("only-in-eu", tags=["eu"]), app_fleet.app("unready-in-us")
        app_fleet.apps["unready-in-us"]["us"].pods = 0
        for app in dying + living:
            app.deploy()
        app_fleet.start()
        for app in dying:
            app.expect("eu")
        for app in living:
            app.watch("eu")

        app_fleet.kill("eu")
        for app in dying:
            app["eu"].serve(None)
        for name, (reply, _) in OWN_REPLIES.items():
            app_fleet.apps[f"dead-{name}"]["eu"].balancer.unrouted = reply
        app_fleet.wait_for_contact("us", "eu", "lost")
        app_fleet.keep_asking()
        return app_fleet.apps

    @pytest.mark.parametrize("reply", OWN_REPLIES)
    def test_the_balancers_own_reply_does_not_keep_the_site(self, apps, reply):
        apps[f"dead-{reply}"].expect("us")

    @pytest.mark.parametrize("reply", APPLICATION_REPLIES)
    def test_the_applications_reply_keeps_the_site(self, apps, reply):
        apps[f"live-{reply}"].assert_stayed("eu")

    def test_an_application_that_is_routed_only_below_a_path_keeps_its_site(self, apps):
        apps["below-a-path"].assert_stayed("eu")

    def test_two_hosts_behind_one_balancer_are_judged_apart(self, apps):
        apps["unrouted"].expect("us")
        apps["neighbour"].assert_stayed("eu")

    def test_a_probe_does_not_pass_on_the_balancers_redirect_to_https(self, apps):
        apps["probed"].expect("us")

    def test_failing_open_never_answers_with_the_dead_site(self, apps):
        apps["only-in-eu"].expect("SERVFAIL")
        apps["unready-in-us"].expect("us")

    def test_a_site_that_was_kept_goes_when_its_pods_die_too(self, apps):
        kept = [apps[f"live-{reply}"] for reply in APPLICATION_REPLIES]
        for app in kept:
            app["eu"].serve(None)
        for app in kept:
            app.expect("us")


class TestTheClusterWithTheOldestObjectsDies:
    IN_ORDER = EU_FIRST | {"tiers": [["eu"], ["us"], ["ap"]]}
    REORDERED = EU_FIRST | {"tiers": [["ap"], ["us"], ["eu"]]}
    RECORD = f"database.{ZONE}"

    @pytest.fixture(scope="class")
    @classmethod
    def app_fleet(cls, make_app_fleet):
        app_fleet = make_app_fleet("eu", "us", "ap")
        for name in "tiers", "all-down", "other-namespace":
            app = app_fleet.app(name, strategy=cls.IN_ORDER)
            for tag, year in ("eu", 2020), ("us", 2021), ("ap", 2022):
                app[tag].spec["metadata"] = {"creationTimestamp": f"{year}-01-01T00:00:00Z"}
                if name == "other-namespace" and tag != "eu":
                    app[tag].namespace = "other"
            app.deploy()
        cls.write_record(app_fleet, "192.0.2.1", *app_fleet.tags)
        app_fleet.start()
        for app in app_fleet.apps.values():
            app.expect("eu")
        app_fleet.fleet.expect(cls.RECORD, {"192.0.2.1"})

        app_fleet.kill("eu")
        for app in app_fleet.apps.values():
            app["eu"].serve(UNAVAILABLE)
        for app in app_fleet.apps.values():
            app.expect("us")
        for tag in "us", "ap":
            app_fleet.wait_for_contact(tag, "eu", "lost")
        return app_fleet

    @classmethod
    def write_record(cls, app_fleet, address, *tags):
        for tag in tags:
            app_fleet[tag].write("record", dns_endpoint("record", (cls.RECORD, "A", address)))

    def edit(self, app, strategy):
        for tag in "us", "ap":
            app[tag].spec["strategy"] = strategy
            app[tag].write("gslb")

    def test_the_survivors_can_reorder_the_tiers_but_another_namespace_cannot(self, app_fleet):
        foreign, own = app_fleet.apps["other-namespace"], app_fleet.apps["tiers"]
        foreign.watch("us")
        self.edit(foreign, self.REORDERED)
        self.edit(own, self.REORDERED)
        own.expect("ap")
        foreign.assert_stayed("us")

    def test_the_survivors_can_add_a_fallback(self, app_fleet):
        app = app_fleet.apps["all-down"]
        self.edit(app, self.IN_ORDER | {"allDown": {"addresses": ["192.0.2.99"]}})
        for tag in "us", "ap":
            app[tag].set_pods(0)
        app.expect("192.0.2.99")

    def test_the_survivors_can_move_a_static_record(self, app_fleet):
        self.write_record(app_fleet, "192.0.2.2", "us", "ap")
        app_fleet.fleet.expect(self.RECORD, {"192.0.2.2"})
