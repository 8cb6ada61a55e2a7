"""The status page in Chromium, on a real replica with 1,000 hosts."""

import re

import pytest
from playwright.sync_api import expect

from tests.lab import objects
from tests.lab.replica import ZONE, Fleet
from tests.lab.waiting import wait_for
from tests.web.browsing import contrast, luminance, search, status_page

SHOP = f"shop.{ZONE}"
MARKUP = '<img src=x onerror="document.title=1"></td><script>1</script>&amp;'


def shop(address, ready=1):
    strategy = {"type": "failover", "tiers": [["eu"], ["us"]]}
    return objects.application("shop", SHOP, [address], ready=ready, strategy=strategy)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    fleet = Fleet(tmp_path_factory.mktemp("page"), ("eu", "us"))
    many = objects.application("many", f"h0.{ZONE}", ["127.0.1.3"])
    many[1]["spec"]["rules"] = [objects.rule(f"h{n}.{ZONE}", "many") for n in range(999)]
    fleet["eu"].write("many", *many)
    fleet["eu"].write("shop", *shop("127.0.1.1"))
    fleet["us"].write("shop", *shop("127.0.1.2"))
    with fleet:
        yield fleet


@pytest.fixture
def page(browser, fleet):
    with status_page(browser, fleet["eu"]) as page:
        expect(page.locator("#summary")).to_have_text("1,000 hosts are answered normally.")
        yield page


def test_a_failover_rises_to_the_top_in_words_and_the_chart_follows(page, fleet):
    rows = page.locator("#hosts tbody tr")
    expect(rows).to_have_count(25)
    expect(page.locator("#peers")).to_contain_text(re.compile("usHeardDirect link"))
    focused = rows.nth(3).get_by_role("link")
    name = focused.inner_text()
    focused.focus()
    fleet["eu"].write("shop", *shop("127.0.1.1", ready=0))
    try:
        expect(page.locator("#summary")).to_contain_text(f"{SHOP} has failed over to the site us.")
        cells = ["On standby127.0.1.2 (us)", "Not ready0 ready", "Serving1 ready"]
        expect(rows.first.locator("td")).to_have_text(cells)
        expect(page.locator("#changes")).to_contain_text(f"{SHOP} answers us (eu NotReady)")
        expect(page.locator(":focus")).to_have_text(name)
        rate = page.locator(".trace", has_text="us").locator(".rate")
        wait_for(lambda: fleet["eu"].ask(SHOP) and re.search("[1-9]", rate.inner_text()))
    finally:
        fleet["eu"].write("shop", *shop("127.0.1.1"))


def test_a_last_resort_is_named(page, fleet):
    drain = objects.drain("d", site="eu", host=f"h7.{ZONE}", lastResort=True)
    fleet["eu"].write("resort", drain)
    try:
        expect(page.locator("#summary")).to_contain_text("has only a site of last resort left")
        expect(page.locator("#hosts tbody tr").first).to_contain_text("Last resort")
        expect(page.locator("#overrides")).to_contain_text("but stays a last resort")
        page.locator("#overrides a").click()
        expect(page.locator("#explanation")).to_contain_text("Its rank is LastResort.")
    finally:
        fleet["eu"].remove("resort")


def test_a_partial_drain_and_a_fence_are_named(page, fleet):
    strategy = {"type": "roundRobin", "weight": {"eu": 1}, "unlistedSites": "Never", "sticky": {}}
    for replica, address in zip(fleet, ("127.0.1.1", "127.0.1.2"), strict=True):
        replica.write("shop", *objects.application("shop", SHOP, [address], strategy=strategy))
    ramp = {"seconds": 3600, "fromPercent": 30, "steps": 7}
    fleet["eu"].write("ramp", objects.drain("r", site="eu", host=SHOP, ramp=ramp))
    try:
        search(page, "sticky")
        row = page.locator("#hosts tbody tr")
        expect(row).to_have_text([re.compile("fences · sticky.*[34]0% drained.*Fenced off")])
        expect(page.locator("#overrides")).to_contain_text("of 7, towards 100%")
    finally:
        fleet["eu"].remove("ramp")
        fleet["eu"].write("shop", *shop("127.0.1.1"))
        fleet["us"].write("shop", *shop("127.0.1.2"))


def test_an_exclusive_host_without_a_lease_says_so(page, fleet):
    strategy = {"type": "failover", "primaryGeoTag": "eu", "exclusive": {}}
    fleet["eu"].write(
        "db", *objects.application("db", f"db.{ZONE}", ["127.0.1.4"], strategy=strategy)
    )
    try:
        expect(page.locator("#summary")).to_contain_text("no lease from a majority")
        page.locator("#hosts tbody a").first.click()
        expect(page.locator("#explanation")).to_contain_text("eu, us cannot store a vote")
    finally:
        fleet["eu"].remove("db")


def test_the_keyboard_alone_pages_finds_and_explains(page):
    keys, detail = page.keyboard, page.get_by_role("dialog")
    page.get_by_role("button", name="Next").press("Enter")
    expect(page.locator("#count")).to_contain_text(re.compile("^26.50 of 1,000 hosts"))
    keys.press("/")
    keys.type("US:standby")
    expect(page.locator("#hosts tbody a")).to_have_text([SHOP])
    expect(page.locator("#search")).to_be_focused()
    page.locator("#hosts tbody a").press("Enter")
    expect(detail).to_contain_text(f"{SHOP} answers 127.0.1.1 (eu).")
    expect(detail).to_contain_text("Service default/shop has 1 of 1 endpoints ready, as of")
    expect(detail).to_contain_text("Agrees")
    page.reload()
    expect(detail).to_contain_text(f"{SHOP} answers")
    page.locator("#client").fill("192.0.2.7")
    keys.press("Enter")
    expect(detail).to_contain_text("for 192.0.2.7")
    keys.press("Escape")
    expect(page).not_to_have_url(re.compile("#"))
    page.locator("#search").fill(f"shopp.{ZONE}")
    keys.press("Enter")
    expect(detail).to_contain_text("NXDOMAIN")
    expect(detail.get_by_role("link", name=SHOP)).to_be_visible()


def test_users_text_stays_text(page, fleet):
    wrong = objects.gslb("wrong", strategy={"type": "<b>x</b>"})
    fleet["eu"].write("text", objects.drain("d", site="us", host=SHOP, reason=MARKUP), wrong)
    try:
        expect(page.locator("#overrides")).to_contain_text(MARKUP)
        expect(page.locator("#faults")).to_contain_text("<b>x</b>")
        page.locator("#overrides a").click()
        expect(page.locator("#explanation")).to_contain_text(MARKUP)
        page.goto(f"{fleet['eu'].url}/#host=<img src=x>")
        expect(page.locator("#detail-title")).to_have_text("<img src=x>")
        expect(page.locator("#explanation .warn").first).to_be_visible()
        expect(page.locator("main img, dialog img, body script")).to_have_count(0)
    finally:
        fleet["eu"].remove("text")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_the_contrast_that_wcag_asks(page, scheme):
    page.emulate_media(color_scheme=scheme)

    def colour(name):
        code = page.evaluate("n => getComputedStyle(document.body).getPropertyValue(n)", name)
        digits = code[1:] if len(code) == 7 else "".join(2 * digit for digit in code[1:])
        return bytes.fromhex(digits)

    grounds = [colour(f"--{n}") for n in ("page", "card", "good-tint", "warn-tint", "bad-tint")]
    assert (luminance(grounds[0]) > 0.5) == (scheme == "light")
    for ink in (colour(f"--{n}") for n in ("text", "quiet", "accent", "good", "warn", "bad")):
        assert min(contrast(ink, ground) for ground in grounds) >= 4.5


def test_it_says_when_a_peer_is_lost_and_when_its_own_replica_stops(page, fleet):
    outage = page.locator("#outage")
    fleet["us"].kill()
    expect(page.locator("#summary")).to_contain_text("Nothing is heard from the cluster us.")
    with fleet["eu"].frozen():
        expect(outage).to_contain_text("This replica is not answering: no reply in 5 s.")
        expect(outage).to_contain_text("may no longer be true")
    expect(outage).to_be_hidden()
    fleet["eu"].kill()
    expect(outage).to_contain_text("the connection failed")
    expect(page).to_have_title(re.compile("^Not answering"))
    for replica in fleet:
        replica.start(ready=False)
    expect(page.locator("#updated")).to_contain_text("Live")
