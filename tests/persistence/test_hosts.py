import gzip
import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gslbdns.model.answer import Record
from gslbdns.model.entries import Backend, Glue, Site, StaticRecords, Votes
from gslbdns.model.keys import ClaimKey
from gslbdns.model.policy import Check, Failback, Policy
from gslbdns.persistence.format.claims import Omission
from gslbdns.persistence.format.document import DECODE_ERRORS
from gslbdns.persistence.format.hosts import check_hosts, unpack_hosts
from tests.persistence.documents import (
    INGRESS_CHECK,
    claim,
    finish,
    large_fleet,
    packed,
    random_text,
    round_trip,
)

TEXT = StaticRecords("txt.example.com", (Record("TXT", 60, "hello"),), ("shop",))


def test_claims_records_and_glue_come_back_to_their_own_clusters():
    balancer = {"hostnames": ("lb.example.net",), "blank": True, "kept_until": 1_700_000_000.0}
    target = Site("cdn", ("203.0.113.1", "203.0.113.2"), ready=True, endpoints=2)
    other_text = replace(TEXT, records=(Record("TXT", 60, "other"),))
    clusters = {
        "ap": [],
        "eu": [
            Glue(("192.0.2.53",)),
            claim("eu", "*.example.com", site=balancer, probe_networks=("192.0.2.0/24",)),
            claim("eu", policy=Policy(probe=Check("HTTP", 80, "/healthz")), targets=(target,)),
            TEXT,
        ],
        "us": [
            replace(claim("us", "only.example.com", created=""), site=None),
            claim("us", namespace="other", created="2025-01-02T03:04:05Z", valid=False),
            other_text,
        ],
        "za": [claim("za", site={"podless": True}), TEXT],
    }
    assert round_trip(clusters) == clusters


def test_a_site_comes_back_with_enough_endpoints_for_its_policy():
    down = claim(policy=Policy("failover", min_ready=3), site={"ready": False, "endpoints": 0})
    [restored] = round_trip({"eu": [down]})["eu"]
    assert (restored.site.ready, restored.site.endpoints) == (True, 3)


def test_pods_votes_and_order_do_not_change_the_document():
    other = claim(host="other.example.com")
    down = {"ready": False, "endpoints": 0, "incomplete": True, "unread_since": 5.0}
    down["backends"] = (Backend("shop", "web", 0, 7),)
    later = {"eu": [other, Votes("web.example.com", ()), claim(site=down)]}
    assert packed(later) == packed({"eu": [claim(), other]})


def test_a_default_that_is_spelt_out_does_not_change_the_document():
    spelt = Policy(failback=Failback(), probe=Check("HTTP", 80, interval=float("10")))
    plain = Policy(probe=Check("HTTP", 80))
    assert packed({"eu": [claim(policy=spelt)]}) == packed({"eu": [claim(policy=plain)]})


@pytest.mark.parametrize(
    "probe",
    [Check("HTTP", 80, headers=(("X-Key", "s3cret"),)), Check("HTTP", 80, "/up?key=s3cret")],
)
def test_a_probe_that_may_hold_a_secret_is_left_out(probe):
    targets = (Site("vms", ("198.51.100.1",), True, 1),)
    clusters = {
        "eu": [claim(policy=Policy(ttl=5, probe=probe), liveness_probe=probe, targets=targets)]
    }
    assert b"s3cret" not in gzip.decompress(packed(clusters).data)
    [restored] = round_trip(clusters)["eu"]
    assert (restored.policy, restored.valid, restored.targets) == (Policy(ttl=5), False, ())
    assert (restored.liveness_probe.protocol, restored.liveness_probe.port) == ("HTTP", 80)


def test_the_stable_hash_ignores_only_what_a_name_resolves_to():
    def stable_hash(*addresses, hostnames=("lb.example.net",)):
        target = Site("cdn", addresses, True, len(addresses), hostnames=hostnames)
        site = {"addresses": addresses, "hostnames": hostnames}
        return packed({"eu": [claim(site=site, targets=(target,))]}).stable_hash

    assert stable_hash("192.0.2.1") == stable_hash("192.0.2.2", "192.0.2.3")
    assert stable_hash("192.0.2.1") != stable_hash()
    assert stable_hash("192.0.2.1") != stable_hash("192.0.2.1", hostnames=("new.example.net",))
    assert stable_hash("192.0.2.1", hostnames=()) != stable_hash("192.0.2.2", hostnames=())


def winner(claims):
    return min((not c.valid, not c.created, c.created, c.site.name) for c in claims)[-1]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["", *(f"2024-01-01T00:00:0{n}Z" for n in (0, 1, 2, 9))]),
            st.sampled_from(["shop", "shop", "other"]),
            st.sampled_from([5, 5, 30]),
            st.sampled_from([True, True, False]),
        ),
        min_size=1,
        max_size=4,
    )
)
def test_the_same_settings_win_and_nothing_differs_whichever_clusters_are_restored(drawn):
    live = {
        tag: claim(tag, namespace=namespace, created=created, policy=Policy(ttl=ttl), valid=valid)
        for tag, (created, namespace, ttl, valid) in zip("abcd", drawn, strict=False)
    }
    clusters = {tag: [each] for tag, each in live.items()}
    stored = round_trip(clusters)
    for choice in itertools.product((clusters, stored), repeat=len(live)):
        mixed = {tag: source[tag] for tag, source in zip(live, choice, strict=True)}
        assert winner(itertools.chain(*mixed.values())) == winner(live.values())
        assert packed(mixed).digest == packed(clusters).digest


def test_what_does_not_fit_is_left_out_in_order_and_names_go_last():
    clusters = large_fleet(300, ("eu", "us"))
    bundle = Check("HTTPS", 443, ca_bundle=random_text(random.Random(1), 5000))
    clusters["eu"] += [claim(policy=Policy(probe=bundle)), TEXT]
    hosts = {each.key for each in clusters["eu"]}
    first = min(clusters["eu"][:300], key=lambda each: each.host)
    limit, seen = 10**6, []
    for omission in Omission:
        document = packed(clusters, limit=limit)
        assert (document.omission, len(document.data) <= limit) == (omission, True)
        kept = {each.key: each for each in unpack_hosts(document.data, "eu")}
        one, large = kept[first.key], kept.get(ClaimKey("web.example.com"))
        seen.append(
            [
                one.owner == first.owner,
                bool(large and large.policy.probe),
                one.site.addresses == first.site.addresses,
                one.policy == first.policy and one.valid and kept[TEXT.key] == TEXT,
                kept.keys() == hosts,
            ]
        )
        limit = len(document.data) - 1
    assert seen == [[step >= omission for step in range(5)] for omission in Omission]


def test_entries_that_this_version_cannot_use_spoil_no_others():
    wrong = claim(host="a.example.com", site={"addresses": ("no address",)})
    newer = claim(host="b.example.com", policy=Policy(strategy="newer"))
    a, b, web = round_trip({"eu": [Glue(("nonsense",)), wrong, newer, claim()]})["eu"]
    assert (a.site, b.valid, b.site, web) == (None, False, claim().site, claim())
    assert web.liveness_probe == INGRESS_CHECK


def test_damage_is_noticed_before_any_cluster_is_needed():
    document = packed({"eu": [claim(), TEXT]})
    assert finish(check_hosts(document.data, "eu"))[1] == document.digest
    flipped = document.data[:-20] + bytes([document.data[-20] ^ 1]) + document.data[-19:]
    for data in b"", b"text", document.data[:-3], flipped, gzip.compress(b"[]\n"):
        with pytest.raises(DECODE_ERRORS):
            finish(check_hosts(data, "eu"))
    with pytest.raises(ValueError, match="written by the cluster 'eu'"):
        finish(check_hosts(document.data, "us"))
