"""DNSViz and Zonemaster find no fault of ours, with one key and in the middle of a rollover."""

import json
from contextlib import contextmanager

from tests.dnssec.signed_fleet import SITES, gslbdns, signed_fleet
from tests.lab.dnsworld import ROOT
from tests.lab.objects import application, dns_record
from tests.lab.processes import run
from tests.lab.programs import require
from tests.lab.replica import ZONE

NAMES = [ZONE, *(f"{name}.{ZONE}" for name in ("app", "x.apps", "www", "apps", "absent"))]
ABOUT_THE_LAB = {"NAMESERVER_IP_PRIVATE_NETWORK", "NAMESERVER_IP_WITHOUT_REVERSE"}


def objects(tag):
    return [
        *application("app", f"app.{ZONE}", [SITES[tag]]),
        *application("apps", f"*.apps.{ZONE}", [SITES[tag]]),
        dns_record(f"www.{ZONE}", "CNAME", f"app.{ZONE}."),
    ]


@contextmanager
def running(folder):
    for program in "dnsviz", "zonemaster-cli":
        require(program)
    with signed_fleet(folder, [{"name": ZONE, "ttl": 3600}], objects, signed=[ZONE]) as fleet:
        fleet.expect(f"app.{ZONE}", set(SITES.values()))
        yield fleet


def dnsviz(*names):
    """Its analysis of each name and of the zones above it.

    It gets no trust anchor, since Debian 12's `grok -t` does not work with that system's
    pygraphviz. It checks each signature, denial and DS all the same.
    """
    root = f".:a.root.test={ROOT}"
    probed = run("dnsviz", "probe", "-A", "-4", "-a", ".", "-x", root, *names).stdout
    return json.loads(run("dnsviz", "grok", "--allow-private", input=probed).stdout)


def found(tree, *keys):
    """The items of every list that has one of these keys, at any depth."""
    if isinstance(tree, dict):
        for key in tree.keys() & keys:
            yield from tree[key]
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from found(branch, *keys)


def zonemaster(fleet, *options):
    """The tags of its problems, and of all its messages."""
    options += "--hints", fleet.world.hints, "--no-ipv6", "--json", "--raw", "--level", "INFO"
    messages = json.loads(run("zonemaster-cli", *options, ZONE).stdout)
    problems = {m["tag"] for m in messages if m["level"] not in ("INFO", "NOTICE")}
    return problems - ABOUT_THE_LAB, {message["tag"] for message in messages}


def assert_no_fault(fleet, *, keys):
    analysis = dnsviz(*NAMES)
    assert list(found(analysis, "errors", "warnings")) == []
    delegation = analysis[f"{ZONE}."]["delegation"]
    assert delegation["status"] == "SECURE"
    assert [ds["status"] for ds in delegation["ds"]] == ["VALID"] * keys
    for name in NAMES:
        signatures = list(found(analysis[f"{name}."], "rrsig"))
        assert {signature["status"] for signature in signatures} == {"VALID"}, name
        assert len({s["key_tag"] for s in signatures if s["signer"] == f"{ZONE}."}) == keys, name
    assert {proof["status"] for proof in found(analysis, "proof")} == {"VALID"}

    problems, tags = zonemaster(fleet)
    assert problems == set()
    assert {"ALGORITHM_OK", "DS10_HAS_NSEC", "DS15_HAS_CDS_AND_CDNSKEY"} <= tags


def test_they_find_no_fault_with_one_key_or_in_a_rollover(tmp_path):
    with running(tmp_path) as fleet:
        assert_no_fault(fleet, keys=1)
        gslbdns("dnssec", "roll", "--keys", fleet.keys)
        fleet.copy_keys()
        fleet.wait_for_cds(2)
        fleet.put_ds(*fleet.dnskeys("eu"))
        assert_no_fault(fleet, keys=2)


def test_they_find_a_ds_of_another_key(tmp_path):
    with running(tmp_path) as fleet:
        [other] = fleet.world.parent.ask("example.com", "DNSKEY").answer[0]
        fleet.put_ds(other)
        assert "NO_SEP" in {error["code"] for error in found(dnsviz(ZONE), "errors")}
        assert "DS02_NO_DNSKEY_FOR_DS" in zonemaster(fleet, "--test", "DNSSEC/dnssec02")[0]
