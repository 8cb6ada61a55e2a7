"""What the person on call reads, in Chromium and from `explain`, while several things are wrong."""

import re

import pytest
from playwright.sync_api import expect

from tests.lab import objects
from tests.lab.replica import ZONE, Fleet
from tests.web.browsing import clipped, close_dialog, least_contrast, search, status_page

WWW, SHOP, DOWN, SORRY, MEDIA = (f"{n}.{ZONE}" for n in ("www", "shop", "down", "sorry", "media"))
LONG_CNAME = (
    "k8s-maintenance-sorrypage-0123456789abcdef0123456789abcdef.elb.eu-central-1.example.net"
)
ADDRESS = {"ap": "127.0.1.9", "eu": "127.0.1.5", "us": "127.0.1.1"}
"""The addresses sort in the opposite order to their sites."""
EVERY_SITE = "127.0.1.9 (ap), 127.0.1.5 (eu), 127.0.1.1 (us)"


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    fleet = Fleet(tmp_path_factory.mktemp("incident"))
    regions = [{"networks": ["203.0.113.0/24"], "sites": ["us"]}]
    hosts = {
        WWW: {"ready": 3},
        SHOP: {"strategy": {"type": "failover", "tiers": [["eu"], ["us"]]}},
        DOWN: {"ready": 0},
        SORRY: {"ready": 0, "strategy": {"type": "roundRobin", "allDown": {"cname": LONG_CNAME}}},
        MEDIA: {"strategy": {"type": "geoip", "regions": regions}},
    }
    for replica in fleet:
        for host, fields in hosts.items():
            name, addresses = host.partition(".")[0], [ADDRESS[replica.cluster]]
            replica.write(name, *objects.application(name, host, addresses, **fields))
    fleet["eu"].write("drain", objects.drain("upgrade", site="eu", host=SHOP))
    with fleet:
        fleet.expect(WWW, set(ADDRESS.values()))
        fleet.expect(SHOP, {ADDRESS["us"]})
        yield fleet


@pytest.fixture
def page(browser, fleet):
    with status_page(browser, fleet["eu"]) as page:
        yield page


def row(page, host):
    return page.locator("#hosts tbody tr", has=page.get_by_role("link", name=host, exact=True))


def headline(page):
    return page.locator("#explanation .summary .state")


def test_name_answer_and_sites_are_readable_together_at_every_width(page):
    for width in (320, 390, 768, 1100, 1440):
        page.set_viewport_size({"width": width, "height": 800})
        expect(page.locator("#hosts thead")).to_have_count(0 if width < 1100 else 1)
        expect(row(page, SORRY)).to_contain_text(LONG_CNAME)
        expect(row(page, SORRY).get_by_text("Not ready")).to_have_count(3)
        assert clipped(page.locator("body")) == [], width
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert row(page, SORRY).bounding_box()["height"] < 400
        row(page, SORRY).get_by_role("link").click()
        expect(headline(page)).to_contain_text(LONG_CNAME)
        assert clipped(page.get_by_role("dialog")) == [], width
        close_dialog(page)


def test_each_address_is_beside_its_site(page, explain):
    expect(row(page, WWW).locator("td").first).to_have_text(f"Normal{EVERY_SITE}")
    row(page, WWW).get_by_role("link").click()
    expect(headline(page)).to_have_text(f"{WWW} answers {EVERY_SITE}.")
    assert explain(WWW).out.startswith(f"{WWW} answers {EVERY_SITE}.\n")


def test_a_full_name_is_explained_as_typed(page, explain):
    for typed, outcome in {
        f"ww.{ZONE}": "gets NXDOMAIN",
        ZONE: "gets an empty answer",
        "www.cloud.example.co": "gets REFUSED",
    }.items():
        search(page, typed, enter=True)
        expect(headline(page)).to_contain_text(re.compile(f"^{re.escape(typed)} {outcome}"))
        close_dialog(page)
        assert explain(typed, code=1).out.startswith(f"{typed} {outcome}")
    search(page, "med", enter=True)
    expect(page.locator("#detail-title")).to_have_text(MEDIA)


def test_a_final_dot_a_url_or_a_port_finds_the_host(page, explain):
    for typed in (
        f"{WWW}.",
        f"{WWW}:8443",
        f"{WWW}/cart",
        f" {WWW.upper()}.:443 ",
        f"https://{WWW}/a/b?next=http://{SHOP}/#top",
        f"grpc://user:secret@{WWW}.:50051",
    ):
        search(page, typed)
        expect(page.locator("#hosts tbody a")).to_have_text([WWW])
        page.keyboard.press("Enter")
        expect(headline(page)).to_have_text(f"{WWW} answers {EVERY_SITE}.")
        close_dialog(page)
        search(page, "")
        assert explain(typed, "-o", "json").json["host"] == WWW


def test_health_stays_visible_and_searchable_when_every_site_is_down(page):
    expect(row(page, DOWN).locator("td").nth(2)).to_contain_text("Failed openNot ready0 ready")
    for typed, hosts in {
        "eu:notready": [DOWN, SORRY],
        "EU:not-ready": [DOWN, SORRY],
        "eu:failedopen": [DOWN],
        "eu:drained": [SHOP],
        "eu:healthy": [SHOP, MEDIA, WWW],
        "u:notready": [],
    }.items():
        search(page, typed)
        expect(page.locator("#hosts tbody a")).to_have_text(hosts)


def test_a_clients_answer_is_by_the_form_and_in_the_address(page):
    page.set_viewport_size({"width": 390, "height": 664})
    row(page, MEDIA).get_by_role("link").click()
    field, for_client = page.locator("#client"), f"{MEDIA} answers {ADDRESS['us']} (us)."
    expect(headline(page)).to_have_text(f"{MEDIA} answers {EVERY_SITE}.")
    field.fill("203.0.113.7")
    field.press("Enter")
    expect(headline(page)).to_have_text(for_client)
    for part in (field, headline(page)):
        expect(part).to_be_in_viewport(ratio=1)
    shared = re.compile(re.escape(f"#host={MEDIA}&client=203.0.113.7") + "$")
    expect(page).to_have_url(shared)

    field.fill("203.0.113")
    field.press("Enter")
    expect(page.locator("#mistake")).to_contain_text("'203.0.113' is not an IP address")
    expect(page.locator("#mistake")).to_be_in_viewport(ratio=1)
    expect(headline(page)).to_have_text(for_client)
    expect(page).to_have_url(shared)

    page.reload()
    expect(headline(page)).to_have_text(for_client)
    expect(field).to_have_value("203.0.113.7")


def test_a_drained_host_has_not_failed_over(page, explain):
    summary = page.locator("#summary")
    expect(summary).to_contain_text(
        f"{SHOP} is drained from the site eu, and served by the site us."
    )
    expect(summary).not_to_contain_text("failed over")
    expect(row(page, SHOP).locator("td").first).to_contain_text("Drained")
    row(page, SHOP).get_by_role("link").click()
    expect(page.locator("#explanation")).to_contain_text("eu is drained, so tier 2 serves.")
    text = explain(SHOP).out
    assert "eu is drained, so tier 2 serves." in text
    assert "failed over" not in text


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_live_page_and_a_stale_one_are_readable(page, scheme):
    page.emulate_media(color_scheme=scheme)
    row(page, DOWN).get_by_role("link").click()
    expect(headline(page)).to_contain_text("failing open")
    assert least_contrast(page.locator("body")) >= (4.5,)
    page.context.set_offline(True)
    expect(page.locator("#detail-outage")).to_contain_text("This replica is not answering")
    assert least_contrast(page.locator("body")) >= (4.5,)


def test_a_lost_clusters_readiness_is_the_last_known(page, fleet, explain):
    """Comes last, because the cluster stays lost."""
    fleet["ap"].kill()
    expect(page.locator("#summary")).to_contain_text("Nothing is heard from the cluster ap.")
    expect(row(page, WWW).locator("td").nth(1)).to_contain_text("3 ready, last known")
    row(page, WWW).get_by_role("link").click()
    last_known = "Last known: Service default/www had 3 of 3 endpoints ready"
    expect(page.locator("#explanation").get_by_text(last_known)).to_have_count(1)
    expect(page.locator("#explanation").get_by_text("has 3 of 3")).to_have_count(2)
    text = explain(WWW).out
    assert (text.count(last_known), text.count("has 3 of 3")) == (1, 2)
    sites = explain(WWW, "-o", "json").json["sites"]
    assert {site["name"]: site["stale"] for site in sites} == {"ap": True, "eu": False, "us": False}
