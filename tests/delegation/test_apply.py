import re

import click
import pytest

from tests.lab.dnsworld import KEY, KEY_NAME, KEY_SECRET, PARENT, PARENT_ZONE
from tests.lab.programs import ROOT

ZONE = "cloud.example.com"
THREE = {"eu": ["192.0.2.1", "2001:db8::1"], "us": ["192.0.2.2"], "za": ["192.0.2.3"]}
NAMINGS = pytest.mark.parametrize(
    ("settings", "ns"),
    [
        ({}, "ns-{}.cloud.example.com."),
        ({"parent": "example.com"}, "gslb-ns-{}-cloud.example.com."),
    ],
    ids=["glue", "k8gb-names"],
)


@pytest.fixture
def apply(delegation, world):
    def run(*options, typed=None):
        always = ["--primary", PARENT, "--key-file", world.key_file]
        consent = ["--yes"] if typed is None else []
        return delegation("apply", *always, *consent, *options, typed=typed)

    return run


@pytest.fixture
def refused(apply, world):
    """Runs an apply that must fail and write nothing, and returns its error output."""

    def run(*options):
        serial = world.parent.serial("example.com")
        result = apply(*options)
        assert (result.status, world.parent.serial("example.com")) == (1, serial)
        return result.err

    return run


@NAMINGS
def test_the_parent_follows_the_fleet_and_keeps_all_else(apply, fleet, world, settings, ns):
    eu, us = ns.format("eu"), ns.format("us")
    world.parent.update("example.com", add=[f"{us} 60 TXT kept", f"{ZONE}. 60 TXT kept"])
    others = world.parent.records("example.com")
    assert apply(*fleet(THREE, **settings), "--take-over", ZONE).status == 0
    assert len(world.parent.records("example.com") - others) == 7

    result = apply(*fleet({"eu": ["192.0.2.1"], "us": ["192.0.2.9"]}, **settings))
    assert [line for line in result.out.splitlines() if line.startswith("  ")] == [
        f"  - {ZONE}. 3600 IN NS {ns.format('za')}",
        f"  - {eu} 3600 IN AAAA 2001:db8::1",
        f"  - {us} 3600 IN A 192.0.2.2",
        f"  + {us} 3600 IN A 192.0.2.9",
        f"  - {ns.format('za')} 3600 IN A 192.0.2.3",
    ]
    assert world.parent.records("example.com") == others | {
        f"{ZONE}. 3600 NS {eu}",
        f"{ZONE}. 3600 NS {us}",
        f"{eu} 3600 A 192.0.2.1",
        f"{us} 3600 A 192.0.2.9",
    }


@NAMINGS
def test_nothing_is_written_when_nothing_differs(apply, fleet, world, settings, ns):
    apply(*fleet(THREE, **settings))
    serial = world.parent.serial("example.com")
    again = apply(*fleet(THREE, **settings), typed="")
    assert (again.status, again.out) == (0, f"{ZONE} in example.com: up to date\n")
    assert world.parent.serial("example.com") == serial
    apply(*fleet(THREE, ttl=60, **settings))
    assert f"{ns.format('za')} 60 A 192.0.2.3" in world.parent.records("example.com")


@NAMINGS
def test_knot_takes_the_updates_too(apply, fleet, world, settings, ns):
    knot = world.knot("198.51.100.3", "example.com", PARENT_ZONE + "* A 198.51.100.80")
    for clusters in THREE, {"eu": ["192.0.2.1"], "us": ["192.0.2.9"]}:
        result = apply(*fleet(clusters, **settings), "--primary", knot.address)
        assert (result.status, result.err) == (0, "")
    referral = knot.ask(ZONE, "NS")
    assert {str(r) for r in referral.authority[0]} == {ns.format("eu"), ns.format("us")}
    assert {str(r) for rrset in referral.additional for r in rrset} == {"192.0.2.1", "192.0.2.9"}


def test_the_plan_comes_first_and_needs_consent(apply, fleet, world):
    for options, typed, status in (["--dry-run"], None, 0), ([], "n\n", 1), ([], "", 1):
        result = apply(*fleet(), *options, typed=typed)
        assert f"+ {ZONE}. 3600 IN NS ns-eu.{ZONE}." in result.out
        assert (result.status, world.parent.serial("example.com")) == (status, 1)
    assert apply(*fleet(), typed="y\n").status == 0
    assert world.parent.serial("example.com") == 2


@pytest.mark.parametrize(
    "meanwhile",
    [
        f"{ZONE}. 60 NS ns.example.net.",
        f"ns-eu.{ZONE}. 60 A 192.0.2.77",
        f"ns-us.{ZONE}. 60 AAAA 2001:db8::77",
    ],
)
def test_a_change_made_while_the_plan_is_read_is_never_lost(
    apply, fleet, world, monkeypatch, meanwhile
):
    apply(*fleet())
    expected = world.parent.records("example.com")
    monkeypatch.setattr(
        click, "confirm", lambda *_, **__: world.parent.update("example.com", add=[meanwhile])
    )
    result = apply(*fleet(THREE), typed="")
    assert result.status == 1
    assert "has changed since the plan was made" in result.err
    assert len(world.parent.records("example.com")) == len(expected) + 1


def test_a_nameserver_with_no_known_address_is_never_written(refused, fleet):
    assert f"no address is known for the nameserver ns-us.{ZONE}" in refused(fleet()[0])
    assert "no nameserver is known" in refused("--zone", ZONE)


def test_two_fleets_share_a_parent_without_mixing(apply, refused, fleet, world):
    apply(*fleet({"eu-west": ["192.0.2.1"]}, parent="example.com"))
    first = world.parent.records("example.com")
    second = {"eu": ["192.0.2.7"], "us": ["192.0.2.8"]}

    # Tag eu with zone west-cloud spells the same name as tag eu-west with zone cloud.
    clash = refused(*fleet(second, name="west-cloud.example.com", parent="example.com"))
    assert "gslb-ns-eu-west-cloud.example.com: it is 192.0.2.1, not 192.0.2.7" in clash
    assert "none of those servers would remain" in refused(*fleet(second))
    assert apply(*fleet(second, name="shop.example.com", parent="example.com")).status == 0
    added = world.parent.records("example.com") - first
    assert world.parent.records("example.com") >= first
    assert len(added) == 4
    assert all("shop" in line for line in added)


def test_a_takeover_leaves_the_old_names_for_resolvers_that_cache_them(apply, fleet, world):
    world.delegate(ZONE, {"gslb-ns-old-cloud.example.com": ["192.0.2.50"]})
    assert apply(*fleet(), "--take-over", ZONE).status == 0
    old = {line for line in world.parent.records("example.com") if "-old-" in line}
    assert old == {"gslb-ns-old-cloud.example.com. 3600 A 192.0.2.50"}


def test_a_name_that_others_may_use_is_changed_only_on_request(apply, refused, fleet, world):
    kept = {"ns1.example.com": ["192.0.2.1"]}
    world.delegate(ZONE, kept | {"ns.example.com": [PARENT], "ns2.example.com": ["192.0.2.2"]})
    moved = fleet(nameservers=kept | {"ns2.example.com": ["192.0.2.9"]})
    assert "--take-over ns2.example.com" in refused(*moved)
    assert "ns.example.com keeps its addresses" in apply(*moved, "--take-over=ns2.example.com").out
    assert world.parent.addresses("ns2.example.com") == {"192.0.2.9"}
    assert world.parent.addresses("ns.example.com") == {PARENT}


@pytest.mark.parametrize("wildcard", ["A 192.0.2.1", "CNAME mail.example.com."])
def test_a_wildcard_in_the_parent_is_not_taken_for_a_record(apply, fleet, world, wildcard):
    world.parent.update("example.com", add=[f"*.example.com. 3600 {wildcard}"])
    result = apply(*fleet(parent="example.com"))
    assert (result.status, result.err) == (0, "")
    assert "gslb-ns-eu-cloud.example.com. 3600 A 192.0.2.1" in world.parent.records("example.com")
    assert "up to date" in apply(*fleet(parent="example.com")).out


@pytest.mark.parametrize("name", [ZONE, "gslb-ns-eu-cloud.example.com"])
def test_a_cname_in_the_way_is_named(refused, fleet, world, name):
    world.parent.update("example.com", add=[f"{name}. 60 CNAME www.example.net."])
    assert f"{name}: it is a CNAME" in refused(*fleet(parent="example.com"))


@pytest.mark.parametrize("record", ["A 203.0.113.1", "NS ns.example.net."])
def test_records_below_the_zone_are_hidden_only_on_request(apply, refused, fleet, world, record):
    world.parent.update("example.com", add=[f"app.{ZONE}. 60 {record}"])
    assert "which a delegation would hide" in refused(*fleet())
    assert apply(*fleet(), "--take-over", ZONE).status == 0
    assert f"app.{ZONE}. 60 {record}" in world.parent.records("example.com")


def test_addresses_that_belong_to_other_zones_are_not_written(apply, fleet, world):
    world.delegate("corp.example.com", {"ns.example.com": [PARENT]})
    before = world.parent.records("example.com")
    nameservers = {"a.corp.example.com": "192.0.2.1", "b.example.net": "192.0.2.2"}
    assert apply(*fleet(nameservers=nameservers)).out.count("is not in example.com") == 2
    added = world.parent.records("example.com") - before
    assert added == {f"{ZONE}. 3600 NS {name}." for name in nameservers}


def test_the_parent_is_found_and_one_bad_zone_does_not_stop_another(apply, fleet, world):
    world.delegate("corp.example.com", {"ns.example.com": [PARENT]})
    names = ["a.example.net", "a.corp.example.com", "a.b.example.com"]
    result = apply(*fleet(zones=[{"name": name} for name in names]))
    assert result.status == 1
    assert "serves no zone above a.example.net" in result.err
    assert "corp.example.com, which is delegated onwards" in result.err
    assert "a.b.example.com. 3600 NS ns-eu.a.b.example.com." in world.parent.records("example.com")


def test_a_key_or_server_that_will_not_do_is_explained(refused, fleet, world, tmp_path):
    key = tmp_path / "wrong.key"
    for text in KEY.replace(KEY_SECRET, "d3Jvbmc="), KEY.replace(KEY_NAME, "stranger"):
        key.write_text(text)
        expected_text = refused(*fleet(), "--key-file", key)
        assert "the key is not accepted" in expected_text
        assert KEY_SECRET not in expected_text
    assert "No such file" in refused(*fleet(), "--key-file", tmp_path / "absent")
    assert "connection refused" in refused(*fleet(), "--primary", f"{PARENT}:54")


def test_the_key_needs_only_the_rights_that_the_manual_gives_it(apply, fleet, world):
    manual = (ROOT / "docs/guides/delegation.md").read_text()
    [policy] = re.findall(r"update-policy { (.*) };", manual)
    strict = world.authority(["198.51.100.3"], {"example.com": PARENT_ZONE}, policy)
    for clusters in THREE, None:
        assert apply(*fleet(clusters), "--primary", strict.address).status == 0
    other = apply(*fleet(name="shop.example.com"), "--primary", strict.address)
    assert other.status == 1
    assert "update with REFUSED" in other.err


def test_an_update_that_the_server_drops_in_part_is_not_called_done(apply, fleet, world):
    world.parent.update("example.com", add=[f"ns-eu.{ZONE}. 60 CNAME mail.example.com."])
    result = apply(*fleet(), "--take-over", ZONE)
    assert result.status == 1
    assert "Applied" not in result.out
    assert f"does not serve ns-eu.{ZONE} as planned" in result.err
