"""Something cannot be read: a status, a file, a name's addresses, the API or a peer's report."""

import time
from contextlib import ExitStack

import dns.rcode
import pytest

from tests.controller.plane import CRDS, Plane
from tests.lab.balancers import UNAVAILABLE
from tests.lab.dnsworld import PARENT, World
from tests.lab.objects import load_balancer
from tests.lab.replica import ZONE
from tests.outages.app_fleet import EU_FIRST


@pytest.fixture(scope="module")
def world(network, tmp_path_factory):
    with ExitStack() as stack:
        yield World(network, tmp_path_factory.mktemp("world"), stack)


def name_the_balancer(site, server):
    """The Ingress gives a name in place of the address, as on AWS."""
    name = f"{site.app.name}.{site.tag}.example.com"
    server.update("example.com", add=[f"{name}. 1 A {site.use().address}"])
    site.status = load_balancer(hostnames=[name])


@pytest.fixture(scope="module")
def moved(make_module_app_fleet, world):
    """The old address takes most of a minute to go, so the file's other tests run meanwhile."""
    app_fleet = make_module_app_fleet(resolvers=[f"{PARENT}:53"])
    app_fleet.app("from-an-address", strategy=EU_FIRST)
    name_the_balancer(app_fleet.app("from-a-name", strategy=EU_FIRST)["eu"], world.parent)
    for app in app_fleet.apps.values():
        app.deploy()
    app_fleet.start()
    for app in app_fleet.apps.values():
        app.watch("eu")
        app["eu"].status = load_balancer(hostnames=[f"absent.{app.name}.example.com"])
        app["eu"].write("ingress")
    return app_fleet, time.monotonic()


pytestmark = pytest.mark.usefixtures("moved")


class TestTheStatusOfAnIngressIsBlank:
    @pytest.fixture(scope="class")
    @classmethod
    def apps(cls, make_app_fleet):
        app_fleet = make_app_fleet()
        app_fleet.app("shop").deploy()
        app_fleet.app("only-in-eu", tags=["eu"]).deploy()
        app_fleet.app("failing").deploy()
        app_fleet.start()
        for app in app_fleet.apps.values():
            app.watch("eu")
            app["eu"].status = {"loadBalancer": {}}
            app["eu"].write("ingress")
        app_fleet.keep_asking()
        return app_fleet.apps

    @staticmethod
    def is_kept(app):
        return "AddressKept" in [notice["reason"] for notice in app.explain("eu")["notices"]]

    @pytest.mark.parametrize("name", ["shop", "only-in-eu"])
    def test_the_last_address_stays_with_a_notice(self, apps, name):
        app = apps[name]
        app.assert_stayed("eu")
        app.app_fleet["eu"].wait_until(lambda: self.is_kept(app), "the notice")
        app["eu"].status = load_balancer([app["eu"].balancer.address])
        app["eu"].write("ingress")
        app.app_fleet["eu"].wait_until(lambda: not self.is_kept(app), "the notice to go")
        app.assert_stayed("eu")

    def test_the_site_still_goes_with_its_pods(self, apps):
        apps["failing"].assert_stayed("eu")
        apps["failing"]["eu"].set_pods(0)
        apps["failing"].expect("us")


class TestARestartCannotReadAFile:
    @pytest.fixture(scope="class")
    @classmethod
    def apps(cls, make_app_fleet):
        app_fleet = make_app_fleet()
        for kind in "gslb", "endpointslice":
            app_fleet.app(f"no-{kind}").deploy()
        app_fleet.start()
        for app in app_fleet.apps.values():
            app.watch("eu")
            app_fleet.wait_until_saved(app.host, "eu")

        app_fleet.kill("eu")
        for kind in "gslb", "endpointslice":
            app_fleet.apps[f"no-{kind}"]["eu"].file(kind).write_text('{"apiVersion": "v1", "ite')
        for saved_state in True, False:
            app_fleet.restart("eu", saved_state=saved_state)
        app_fleet.keep_asking()
        return app_fleet.apps

    @pytest.mark.parametrize("kind", ["gslb", "endpointslice"])
    def test_a_living_site_stays(self, apps, kind):
        apps[f"no-{kind}"].assert_stayed("eu")

    def test_without_its_gslb_a_site_goes_when_its_pods_fail(self, apps):
        apps["no-gslb"]["eu"].set_pods(0)
        apps["no-gslb"].expect("us")

    def test_without_its_endpointslices_a_site_goes_when_its_ingress_gives_503(self, apps):
        apps["no-endpointslice"]["eu"].serve(UNAVAILABLE)
        apps["no-endpointslice"].expect("us")


class TestTheNameOfABalancerCannotBeLookedUp:
    RESOLVER = "198.51.100.3"

    @pytest.fixture(scope="class")
    @classmethod
    def app(cls, make_app_fleet, world):
        zone = f"@ SOA ns hostmaster 1 7200 3600 1209600 0\n@ NS ns\nns A {cls.RESOLVER}"
        resolver = world.authority([cls.RESOLVER], {"example.com": zone})
        app_fleet = make_app_fleet(resolvers=[f"{cls.RESOLVER}:53"])
        app = app_fleet.app("shop")
        name_the_balancer(app["eu"], resolver)
        app.deploy()
        app_fleet.start()
        app.watch("eu")
        app_fleet.wait_until_saved(app.host, "eu", "us")
        resolver.stop()
        return app

    def test_its_addresses_outlast_a_restart_of_every_replica(self, app):
        # The second start reads what was saved by replicas that never had an answer.
        for _ in range(2):
            app.app_fleet.restart("eu", "us")
            app.app_fleet.keep_asking(1.5)
            app.assert_stayed("eu")

    @pytest.mark.parametrize("tag", ["us", "eu"])
    def test_a_replica_with_no_saved_state_learns_them_from_its_peer(self, app, tag):
        app.app_fleet.restart(tag, saved_state=False)
        app.app_fleet.keep_asking(1)
        app.assert_stayed("eu")


class TestTheApiServerDies:
    @pytest.fixture(scope="class")
    @classmethod
    def app_fleet(cls, make_app_fleet, tmp_path_factory):
        with Plane(tmp_path_factory.mktemp("plane")) as plane:
            plane.start(CRDS)
            source = {"kubernetes": {"kubeconfig": str(plane.kubeconfig)}}
            app_fleet = make_app_fleet(each={"eu": {"source": source}})
            # However slow its restart, eu is never lost, so its last readiness still counts.
            app_fleet.set_lost_after(120, "eu", "us")
            for name in "dies-first", "dies-later", "living", "unreachable":
                plane.apply(*app_fleet.app(name).deploy()["eu"].objects().values())
            app_fleet.start()
            for app in app_fleet.apps.values():
                app.watch("eu")
                app_fleet.wait_until_saved(app.host, "eu")
            app_fleet.apps["unreachable"]["eu"].balancer.silent = True
        app_fleet["us"].wait_until(lambda: app_fleet["us"].peers()["eu"]["stale"], "eu to be stale")
        return app_fleet

    def test_a_503_takes_the_site_out_while_gslbdns_there_lives(self, app_fleet):
        app = app_fleet.apps["dies-first"]
        app["eu"].serve(UNAVAILABLE)
        app.expect("us")

    def test_a_503_takes_the_site_out_when_gslbdns_there_restarts(self, app_fleet):
        first, later = app_fleet.apps["dies-first"], app_fleet.apps["dies-later"]
        first["eu"].serve(UNAVAILABLE)
        first.watch("us")
        app_fleet.restart("eu")
        later.assert_stayed("eu")
        later["eu"].serve(UNAVAILABLE)
        later.expect("us")
        first.assert_stayed("us", holds=True)

    @pytest.mark.parametrize("name", ["living", "unreachable"])
    def test_without_a_503_the_last_readiness_counts(self, app_fleet, name):
        app_fleet.apps[name].assert_stayed("eu")


class TestAPeerHasNeverReported:
    NAMESERVER = "192.0.2.1"

    @pytest.fixture(scope="class")
    @classmethod
    def app_fleet(cls, make_app_fleet, world):
        world.delegate(ZONE, {f"ns-eu.{ZONE}": [cls.NAMESERVER]})
        own = {
            "listen": {"dns": f"{cls.NAMESERVER}:53"},
            "nameserver": {"addresses": [cls.NAMESERVER]},
        }
        app_fleet = make_app_fleet(each={"eu": own})
        app_fleet.app("deep", tags=["eu"], host=f"api.v1.shop.{ZONE}").deploy()
        app_fleet.app("drained", tags=["eu"]).deploy().drain("eu", made_in="eu")
        app_fleet.app("addressless", tags=["eu"]).deploy()["eu"].file("ingress").unlink()
        app_fleet.apps["addressless"]["eu"].spec["hosts"] = [f"addressless.{ZONE}"]
        app_fleet.apps["addressless"]["eu"].write("gslb")
        for name in "drained", "addressless":
            app_fleet.app(f"below-{name}", tags=["eu"], host=f"api.{name}.{ZONE}").deploy()
        app_fleet.start("eu")
        app_fleet.apps["deep"].expect("eu")
        return app_fleet

    @pytest.mark.parametrize("kind", ["A", "NS"])
    @pytest.mark.parametrize("name", ["shop", "v1.shop"])
    def test_a_name_with_only_names_below_it_is_empty_for_a_short_time(self, app_fleet, name, kind):
        response = app_fleet["eu"].ask(f"{name}.{ZONE}", kind)
        assert (response.rcode(), response.answer) == (dns.rcode.NOERROR, [])
        [soa] = response.authority
        assert min(soa.ttl, soa[0].minimum) <= 5

    def test_a_resolver_with_strict_qname_minimisation_finds_the_host(self, app_fleet, world):
        app = app_fleet.apps["deep"]
        assert world.bind().addresses(app.host) == {app["eu"].balancer.address}

    @pytest.mark.parametrize("name", ["drained", "addressless"])
    def test_a_host_with_no_site_is_never_taken_for_such_a_name(self, app_fleet, name):
        app_fleet.apps[f"below-{name}"].expect("eu")
        assert app_fleet["eu"].answer(f"{name}.{ZONE}") == "SERVFAIL"

    def test_an_unknown_name_is_still_not_denied(self, app_fleet):
        assert app_fleet["eu"].answer(f"absent.shop.{ZONE}") == "SERVFAIL"


def test_an_address_goes_within_a_minute_of_a_move_to_a_name_that_does_not_exist(moved):
    app_fleet, when = moved
    for app in app_fleet.apps.values():
        app.expect("us")
        last_given = max(at for (_, answer), at in app.seen.copy().items() if answer == "eu")
        assert last_given - when <= 60
        app.watch("us")
    for tag in app_fleet.tags:
        app_fleet.restart(tag)
    for app in app_fleet.apps.values():
        app.assert_stayed("us")
