"""Imports and disagreements, on the status page in Chromium and in `explain`."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.lab import objects
from tests.lab.replica import SYSTEM, ZONE, Fleet
from tests.multicluster import builders as b
from tests.multicluster.builders import FOO, FOO_SET
from tests.web.browsing import clipped, close_dialog, search, status_page

WWW = f"www.{ZONE}"
DB = "db.myspace.svc.clusterset.local"
INTERNAL = {"listener": "clusterDns"}
NORMAL = "1 host is answered normally."
BOTH = "answers 10.1.0.1 (us) and 10.2.0.1 (eu)."


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    settings = {"clusterLocal": True, "export": True}
    fleet = Fleet(tmp_path_factory.mktemp("imports"), ("eu", "us"), multicluster=settings)
    for replica in fleet:
        replica.write("www", *objects.application("www", WWW, ["127.0.1.1"]), b.namespace())
    fleet["eu"].write(
        "imports",
        b.service_import("db", type="Headless"),
        b.mcs_slice("us", "db-0=10.1.0.1", of="db"),
        b.mcs_slice("eu", "10.2.0.1", of="db"),
        b.mcs_slice("ap", "!10.3.0.1", of="db"),
        b.service_import("dual", "10.96.0.7", "fd00::7"),
    )
    with fleet:
        fleet["eu"].expect(DB, {"10.1.0.1", "10.2.0.1"}, **INTERNAL)
        yield fleet


@pytest.fixture
def page(browser, fleet):
    with status_page(browser, fleet["eu"]) as page:
        expect(page.locator("#summary .summary.good")).to_have_text(NORMAL)
        yield page


@contextmanager
def written(replica, *manifests):
    replica.write("temporary", *manifests)
    try:
        yield
    finally:
        replica.remove("temporary")


def test_a_served_import_is_found_and_explained_on_the_page(page):
    page.set_viewport_size({"width": 390, "height": 800})
    detail = page.locator("#explanation")
    for typed in (f"{DB}.", f"http://{DB}:80/", "myspace/db", "db.myspace"):
        search(page, typed)
        expect(page.locator("#imports tbody a")).to_have_text(["myspace/db"])
        page.keyboard.press("Enter")
        expect(detail.locator(".summary.good")).to_contain_text(f"{DB} {BOTH}")
        expect(detail).to_contain_text("left out: it has no ready endpoint")
        assert clipped(page.locator("body")) == []
        close_dialog(page)


def test_explain_gives_each_exporting_clusters_part(explain, fleet):
    assert explain(DB).out.splitlines()[:10] == [
        f"{DB} {BOTH}",
        "",
        "Why:",
        "  The name is answered on listen.clusterDns, for this cluster's own DNS.",
        "  The Headless import myspace/db comes from another controller.",
        "",
        "Exporting clusters:",
        "  ap: left out: it has no ready endpoint.",
        "  eu (1 ready): serving.",
        "  us (1 ready): serving.",
    ]
    found = fleet["eu"].system(f"hosts/{DB}")
    assert found["answer"]["addresses"] == ["10.1.0.1", "10.2.0.1"]
    assert (found["matched"], found["imported"]["readyEndpoints"]) == (DB, 2)


@pytest.mark.parametrize(
    ("name", "outcome", "code"),
    [
        ("db.myspace.svc.cluster.local", BOTH, 0),
        (f"db-0.us.{DB}", "answers 10.1.0.1 (us).", 0),
        (f"_http._tcp.{DB}", "has SRV records.", 0),
        ("dual.myspace.svc.clusterset.local", "answers 10.96.0.7 and fd00::7.", 0),
        (f"db-9.us.{DB}", "gets NXDOMAIN.", 1),
        ("dbb.myspace.svc.clusterset.local", "gets NXDOMAIN.", 1),
    ],
)
def test_explain_gives_the_reply_of_the_internal_listener(explain, name, outcome, code):
    text = explain(name, code=code).out
    assert text.startswith(f"{name} {outcome}\n")
    assert (f"Nearest names:\n  {DB}\n" in text) == bool(code)


def test_a_tenant_is_told_only_about_its_own_imports(explain, fleet):
    assert explain(DB, "-n", "myspace").out.startswith(f"{DB} {BOTH}")
    status, body = fleet["eu"].http(f"{SYSTEM}/hosts/{DB}?namespace=shop")
    assert (status, "10.1.0.1" in body) == (404, False)
    assert f"{DB} is no import of the namespace shop." in body


def test_the_banner_names_an_import_without_endpoints(page, fleet, explain):
    with written(fleet["eu"], *b.karmada("10.96.0.9", us=["!10.1.0.5"])):
        banner = page.locator("#summary .summary.bad")
        expect(banner).to_have_text("The import myspace/foo has no ready endpoint.")
        expect(page.locator("#imports tbody tr").first).to_contain_text("No endpoint")
        banner.get_by_role("link").click()
        outcome = "answers 10.96.0.9, but the import has no ready endpoint."
        expect(page.locator("#explanation .summary.bad")).to_contain_text(f"{FOO_SET} {outcome}")
        assert explain(FOO).out.startswith(f"{FOO} {outcome}")


def test_the_banner_says_that_exporting_clusters_disagree(page, fleet):
    with (
        written(fleet["eu"], *b.exported("10.1.0.5")),
        written(fleet["us"], *b.exported("10.2.0.5", ports=[b.port(81)])),
    ):
        expect(page.locator("#summary .summary.warn")).to_contain_text(
            "The exporting clusters disagree on the import myspace/foo."
        )


def test_the_banner_says_that_clusters_disagree_on_a_hosts_settings(page, fleet):
    host, weighted = f"api.{ZONE}", {"type": "roundRobin", "weight": {"eu": 9, "us": 1}}
    with (
        written(fleet["eu"], *objects.application("api", host, ["127.0.1.1"])),
        written(fleet["us"], *objects.application("api", host, ["127.0.1.2"], strategy=weighted)),
    ):
        expect(page.locator("#summary .summary.warn")).to_contain_text(
            f"The clusters disagree on the settings of {host}."
        )


def test_the_banner_says_that_nameservers_disagree(browser, tmp_path):
    """Only us serves the second zone, so only us answers the host in it."""
    zones = [{"name": ZONE}, {"name": "other.example.com"}]
    fleet = Fleet(tmp_path, ("eu", "us"), each={"us": {"zones": zones}})
    fleet["us"].write("www", *objects.application("www", "www.other.example.com", ["127.0.1.1"]))
    with fleet, status_page(browser, fleet["us"]) as page:
        expect(page.locator("#summary .summary.warn")).to_contain_text(
            "Nameservers disagree: some answers in the cluster eu differ from this replica's."
        )
