"""Real replicas: the keys that they keep, what they offer, and what they never show."""

import json
from base64 import b64decode, b64encode

import dns.rdatatype
import pytest

from gslbdns.config.section import Endpoint
from gslbdns.delegation.client import DnsClient
from gslbdns.delegation.served_keys import served_keys
from gslbdns.dns.dnskey import ds_text, key_tag
from gslbdns.dnssec.ds_history import DsHistory
from gslbdns.dnssec.key_file import ZoneKeys, key_path, with_new_key, write_keys
from tests.cli.running import EU, ROUND_ROBIN, cli, put, unpack
from tests.lab.dnsworld import PARENT, PARENT_ZONE, dns_world
from tests.lab.ports import free_port
from tests.lab.preloads import skewed_clock
from tests.lab.replica import ZONE, Fleet, Replica

KEYS, OTHER = (with_new_key(ZoneKeys(ZONE, ())) for _ in range(2))
ROLLING = ZoneKeys(ZONE, KEYS.pairs + OTHER.pairs)
SIGNED = [{"name": ZONE, "ttl": 1, "dnssec": {"keys": "keys"}}]
UNSIGNED = [{"name": ZONE, "ttl": 1}]


def give(replica, keys):
    write_keys(replica.folder / "keys", keys)
    return replica


def sibling(replica, **config):
    fleet = replica.config["fleet"] | {"siblings": [replica.config["listen"]["fleet"]]}
    listen = {"fleet": f"127.0.0.1:{free_port()}"}
    return Replica(replica.folder.with_name("sibling"), listen=listen, fleet=fleet, **config)


def tags(keys):
    return set(map(key_tag, keys.dnskeys))


def signers(replica, name=ZONE):
    response = replica.ask(name, "SOA", want_dnssec=True)
    rrsets = response.answer + response.authority
    return {r.key_tag for each in rrsets if each.rdtype == dns.rdatatype.RRSIG for r in each}


def cds(*keys):
    return {ds_text(ZONE, key) for each in keys for key in each.dnskeys}


def expect_fault(replica, text):
    replica.wait_until(lambda: text in str(replica.system("info").get("faults")), text)


def expect_metric(replica, name, value):
    replica.wait_until(lambda: replica.metric(f"gslbdns_dnssec_{name}") == value, name)


@pytest.fixture
def parent(tmp_path):
    """It also plays the resolver, as a DS is its own data."""
    with dns_world(tmp_path / "world") as world:
        world.delegate(ZONE, {f"ns.{ZONE}": ["192.0.2.1"]})

        def set_ds(*keys, ttl=1):
            lines = [f"{ZONE}. {ttl} DS {record}" for record in cds(*keys)]
            world.parent.update("example.com", delete=[f"{ZONE}. DS"], add=lines)

        world.parent.set_ds, world.parent.world = set_ds, world
        set_ds(KEYS)
        yield world.parent


def test_a_broken_or_missing_file_keeps_the_last_keys_also_for_a_new_worker(tmp_path):
    with give(Replica(tmp_path, zones=SIGNED), KEYS) as replica:
        path = key_path(tmp_path / "keys", ZONE)
        path.write_bytes(path.read_bytes()[:-40])
        expect_fault(replica, "not a whole key file, so the last good keys sign")
        path.unlink()
        expect_fault(replica, "cannot be read")
        expect_metric(replica, "key_file_ignored", 1)
        replica.processes()[1].kill()
        replica.wait_until(lambda: replica.metric("gslbdns_dns_worker_restarts_total"))
        assert signers(replica, f"new.{ZONE}") == tags(KEYS)
        give(replica, ROLLING).wait_until(lambda: signers(replica) == tags(ROLLING))
        expect_metric(replica, "key_file_ignored", 0)


def test_a_reload_with_no_keys_leaves_an_unsigned_zone_as_it_was(tmp_path):
    with Replica(tmp_path, zones=UNSIGNED) as replica:
        assert "gslbdns_dnssec" not in replica.http("/metrics")[1]
        host = put(replica, "web", ROUND_ROBIN)
        replica.configure(zones=SIGNED)
        expect_fault(replica, "so the zone stays unsigned")
        replica.expect(host, {EU}, want_dnssec=True)
        assert replica.http("/readyz")[0] == 200
        give(replica, KEYS).wait_until(lambda: signers(replica) == tags(KEYS))


def test_a_start_with_no_keys_is_not_ready_and_gives_a_validator_no_unsigned_answer(tmp_path):
    replica = Replica(tmp_path, zones=[*SIGNED, {"name": "other.example.com"}])
    host = put(replica, "web", ROUND_ROBIN)
    try:
        replica.start(ready=False).expect(host, {EU})
        assert replica.answer(host, want_dnssec=True) == "SERVFAIL"
        assert replica.answer("x.other.example.com", want_dnssec=True) == "NXDOMAIN"
        assert replica.http("/readyz")[0] == 503
        give(replica, KEYS).wait_ready()
        replica.wait_until(lambda: signers(replica) == tags(KEYS))
    finally:
        replica.stop()


def test_the_key_under_the_parents_ds_outlasts_its_file_and_its_config(tmp_path, parent):
    with give(Replica(tmp_path, zones=SIGNED, resolvers=[f"{PARENT}:53"]), KEYS) as replica:
        expect_metric(replica, "parent_ds", 1)
        expect_fault(give(replica, OTHER), "no key of the parent's DS, so the last good keys sign")
        assert signers(replica) == tags(KEYS)
        parent.set_ds(KEYS, OTHER)
        replica.wait_until(lambda: signers(replica) == tags(OTHER))

        parent.set_ds(KEYS)
        expect_metric(replica, "ds_mismatch", 1)
        expect_fault(replica, "so validation fails")
        parent.set_ds(OTHER)
        expect_metric(replica, "ds_mismatch", 0)

        replica.configure(zones=UNSIGNED)
        expect_fault(replica, "dnssec is off, but caches hold a DS")
        replica.configure(resolvers=[f"127.0.0.1:{free_port()}"])
        expect_metric(replica, "parent_ds", None)
        assert signers(replica) == tags(OTHER)
        replica.configure(resolvers=[f"{PARENT}:53"])
        parent.set_ds()
        replica.wait_until(lambda: not signers(replica))


def test_signing_outlasts_a_removed_ds_for_as_long_as_caches_hold_it(tmp_path, parent):
    parent.set_ds(KEYS, ttl=3600)
    with give(Replica(tmp_path, zones=SIGNED, resolvers=[f"{PARENT}:53"]), KEYS) as replica:
        expect_metric(replica, "parent_ds", 1)
        parent.set_ds()
        expect_metric(replica, "parent_ds", 0)
        replica.configure(zones=UNSIGNED)
        expect_fault(replica, "dnssec is off, but caches hold a DS")
        assert signers(replica) == tags(KEYS)


@pytest.mark.parametrize(("is_guided", "until"), [(True, 600 + 50), (False, 600 + 600 + 50)])
def test_a_removed_ds_is_kept_no_longer_than_status_waits_unless_that_was_not_used(
    is_guided, until
):
    history, records = DsHistory(), ("a DS",)
    for now, answer in (0, (records, 600)), (590, (records, 10)), (595, None), (600, ((), 0)):
        history.record(answer, now, 50)
    assert history.in_caches(until - 1, is_guided=is_guided) == [records]
    assert history.in_caches(until, is_guided=is_guided) == []


def test_a_cluster_that_joins_a_secure_zone_with_no_keys_gives_nothing_unsigned(tmp_path, parent):
    each = {"eu": {"zones": SIGNED, "resolvers": [f"{PARENT}:53"]}}
    eu, us = fleet = Fleet(tmp_path, ["eu", "us"], each=each, zones=UNSIGNED)
    host = put(give(eu, KEYS), "web", ROUND_ROBIN)
    with fleet:
        us.expect(host, "SERVFAIL", want_dnssec=True)
        assert (us.answer(host), us.http("/readyz")[0]) == ({EU}, 200)
        expect_fault(us, "others sign it under a DS")
        assert served_keys(DnsClient(Endpoint(*us.endpoint()), 5), ZONE).lacks_keys
        parent.set_ds()
        us.expect(host, {EU}, want_dnssec=True)


def test_two_siblings_that_see_different_ds_records_both_stay_ready(tmp_path, parent):
    lagging = parent.world.authority(["198.51.100.3"], {"example.com": PARENT_ZONE})
    lines = [f"{ZONE}. 1 NS ns.example.com.", *(f"{ZONE}. 1 DS {each}" for each in cds(OTHER))]
    lagging.update("example.com", add=lines)
    fleet = Fleet(tmp_path, ["eu"], zones=SIGNED, resolvers=[f"{PARENT}:53"])
    old = give(fleet["eu"], KEYS)
    new = give(sibling(old, zones=SIGNED, resolvers=[f"{lagging.address}:53"]), OTHER)
    with fleet, new:
        for replica in old, new:
            expect_metric(replica, "parent_ds", 1)
            expect_metric(replica, "keys_differ", 1)
        give(new, ZoneKeys(ZONE, with_new_key(OTHER).pairs))
        expect_metric(new, "keys", 2)
        assert [replica.http("/readyz")[0] for replica in (old, new)] == [200, 200]


@pytest.mark.parametrize("zones", [SIGNED, UNSIGNED], ids=["other-keys", "unsigned"])
def test_a_new_pod_that_would_fail_validation_is_not_ready_beside_a_good_one(
    tmp_path, parent, zones
):
    fleet = Fleet(tmp_path, ["eu"], zones=SIGNED, resolvers=[f"{PARENT}:53"])
    old = give(fleet["eu"], KEYS)
    new = give(sibling(old, zones=zones, resolvers=[f"{PARENT}:53"]), OTHER)
    with fleet:
        expect_metric(old, "parent_ds", 1)
        try:
            new.start(ready=False).wait_until(lambda: "ready, with" in new.log())
            new.wait_until(lambda: new.http("/readyz")[0] == 503)
            assert old.http("/readyz")[0] == 200
            expect_fault(new, "so validation fails")
            old.stop()
            new.wait_ready()
        finally:
            new.stop()


def test_only_what_every_cluster_signs_with_is_offered(tmp_path):
    each = {"us": {"zones": UNSIGNED}}
    eu, us = fleet = Fleet(tmp_path, ["eu", "us"], each=each, proxied=True, zones=SIGNED)
    give(eu, KEYS), give(us, KEYS)
    with fleet:
        for replica in fleet:
            expect_metric(replica, "keys_differ", 1)
            assert replica.answer(ZONE, "CDS") == set()
        us.configure(zones=SIGNED)
        fleet.expect(ZONE, cds(KEYS), "CDS")
        expect_metric(eu, "keys_differ", 0)

        expect_metric(give(eu, ROLLING), "keys", 2)
        eu.wait_until(lambda: signers(eu) == tags(ROLLING))
        assert eu.answer(ZONE, "CDS") == cds(KEYS)
        fleet.cut("eu", "us")
        fleet.expect(ZONE, set(), "CDS")
        give(us, ROLLING)
        fleet.mend("eu", "us")
        fleet.expect(ZONE, cds(ROLLING), "CDS")

        leaving = ZoneKeys(ZONE, ROLLING.pairs, going_insecure=True)
        give(eu, leaving)
        fleet.expect(ZONE, set(), "CDS")
        give(us, leaving)
        fleet.expect(ZONE, {"0 0 0 00"}, "CDS")


def test_nothing_is_offered_beside_a_k8gb_peer(tmp_path):
    k8gb = {"peers": {"us": [f"127.0.0.1:{free_port()}"]}}
    with give(Replica(tmp_path, zones=SIGNED, k8gb=k8gb), KEYS) as replica:
        expect_metric(replica, "keys_differ", 1)
        assert (signers(replica), replica.answer(ZONE, "CDS")) == (tags(KEYS), set())
        replica.configure(k8gb={"peers": {}})
        replica.expect(ZONE, cds(KEYS), "CDS")


def test_a_clock_that_is_far_off_is_a_fault(tmp_path):
    each = {"us": {"env": skewed_clock(tmp_path, 7200)}}
    eu, us = fleet = Fleet(tmp_path, ["eu", "us"], each=each, zones=SIGNED)
    give(eu, KEYS), give(us, KEYS)
    with fleet:
        expect_fault(us, "minutes off the fleet's")
        assert us.metric("gslbdns_dnssec_clock_offset_seconds") == pytest.approx(7200, abs=60)
        assert eu.metric("gslbdns_dnssec_clock_offset_seconds") == pytest.approx(0, abs=60)
        assert "off the fleet's" not in eu.log()


def test_a_private_key_reaches_no_report_saved_state_log_or_bundle(tmp_path):
    settings = {"stateDirectory": "state", "log": {"level": "debug"}}
    eu, us = fleet = Fleet(tmp_path, ["eu", "us"], zones=SIGNED, **settings)
    give(eu, KEYS), give(us, KEYS)
    eu.configure(queryLog={"file": "queries.jsonl"})
    with fleet:
        fleet.expect(host := put(eu, "web", ROUND_ROBIN), {EU})
        fleet.expect(ZONE, cds(KEYS), "CDS")
        assert len(eu.answer(host, want_dnssec=True)) == 2
        path = key_path(eu.folder / "keys", ZONE)
        path.write_text(path.read_text().replace("ds", "sd"))
        expect_fault(eu, "not a whole key file")
        cli("supportbundle", "--server", eu.url, "--file", tmp_path / "bundle.tgz")
        bundle, commands = unpack(tmp_path / "bundle.tgz"), [p.cmdline() for p in eu.processes()]
    stored = [file for replica in fleet for file in (replica.folder / "state").iterdir()]
    shown = "".join([*bundle.values(), str(commands), eu.log(), *(f.read_text() for f in stored)])
    assert b64encode(KEYS.dnskeys[0]).decode() in bundle["reports/us.json"]
    assert "state.json" in {file.name for file in stored}
    pem = KEYS.pairs[0].private
    scalar = b64decode(b"".join(pem.splitlines()[1:-1]))[36:68]
    forms = (
        pem.splitlines()[1][-16:],
        b64encode(pem)[60:120],
        b64encode(scalar),
        scalar.hex().encode(),
    )
    assert not [form for form in forms if form.decode() in shown]
    lines = map(json.loads, (eu.folder / "queries.jsonl").read_text().splitlines())
    last = [line for line in lines if line["name"] == host][-1]
    assert (last["answer"], last["sites"], "unlisted" in last) == ([EU], ["eu"], False)
