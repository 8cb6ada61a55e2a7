"""From the evidence on one site to its rank."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gslbdns.health.evidence import gather, liveness_check
from gslbdns.health.rank import assess, under_drains
from gslbdns.model.entries import Drain, Site, Vote
from gslbdns.model.evidence import Subject
from gslbdns.model.policy import Check

A, B = "192.0.2.1", "192.0.2.2"
INGRESS, PROBE, TCP = Check("HTTP", 80), Check("HTTP", 80, "/healthz"), Check("TCP", 5432)
READY, UNREADY = Site("eu", (A,), ready=True), Site("eu", (A,))
PODLESS = replace(READY, podless=True)
UNREAD = replace(UNREADY, incomplete=True, unread_since=0.0)
CAUSES = ["Rejected", "Gateway", "Proxy", "Refused", "NoReply"]


def vote(found, address=A, **fields):
    if found in ("pass", "refused"):
        return Vote(address, found, **fields)
    return Vote(address, "fail", cause=found, **fields)


def judged(site, freshness="current", *, probe=None, liveness=None, cluster="eu", others=()):
    """`probe` and `liveness` are what us has found."""
    subject = Subject(site, cluster, freshness, PROBE if probe or others else None)
    heard = freshness == "lastKnown"
    subject = replace(subject, liveness=liveness_check(subject, INGRESS, heard=heard))
    votes = [("us", vote(probe))] if probe and probe != "pending" else []
    votes += [("us", vote(liveness, is_liveness=True))] if liveness else []
    return assess(gather(subject, [*votes, *others], {}))


@pytest.mark.parametrize(
    ("site", "probe", "rank"),
    [
        (READY, None, "Healthy"),
        (READY, "pass", "Healthy"),
        (READY, "refused", "Healthy"),
        (READY, "Rejected", "Doubted"),
        (UNREADY, "pass", "Doubted"),
        (UNREADY, None, "Down"),
        (UNREADY, "Gateway", "Down"),
        (PODLESS, None, "Healthy"),
        (PODLESS, "Rejected", "Down"),
    ],
)
def test_readiness_and_a_probe(site, probe, rank):
    health = judged(site, probe=probe)
    assert (health.rank, health.addresses) == (rank, (A,))


@pytest.mark.parametrize(("probe", "rank"), [(None, "Healthy"), ("NoReply", "Down")])
def test_a_target_has_no_readiness(probe, rank):
    assert judged(READY, probe=probe, cluster="").rank == rank


@pytest.mark.parametrize("found", [None, "pass", *CAUSES])
def test_only_a_gateway_error_overrules_the_last_known_readiness(found):
    rank = "Doubted" if found == "Gateway" else "Healthy"
    assert judged(READY, "lastKnown", liveness=found).rank == rank


@pytest.mark.parametrize(
    ("found", "rank"), [("pass", "Healthy"), ("NoReply", "Unproven"), ("Gateway", "Down")]
)
def test_a_site_that_was_never_read_goes_by_its_liveness_probe(found, rank):
    assert judged(UNREAD, "lastKnown", liveness=found).rank == rank


@pytest.mark.parametrize("found", [None, "refused", *CAUSES])
@pytest.mark.parametrize("site", [READY, UNREADY, PODLESS, UNREAD])
def test_a_lost_site_that_is_not_shown_alive_has_no_address_even_to_fail_open_to(site, found):
    health = judged(site, "lost", liveness=found)
    assert (health.health, health.addresses) == ("Lost", ())


@pytest.mark.parametrize("freshness", ["lost", "interrupted"])
@pytest.mark.parametrize(("site", "rank"), [(READY, "Healthy"), (UNREADY, "LastResort")])
def test_a_lost_site_that_is_shown_alive(site, rank, freshness):
    assert judged(site, freshness, liveness="pass").rank == rank


@pytest.mark.parametrize(("found", "rank"), [("NoReply", "Unproven"), ("refused", "Healthy")])
def test_readiness_from_before_a_loss_counts_only_where_nothing_can_be_tried(found, rank):
    assert judged(READY, "interrupted", liveness=found).rank == rank


def test_an_open_port_does_not_revive_a_site_that_was_last_unready():
    assert liveness_check(Subject(READY, "eu", "lost"), TCP, heard=False) == TCP
    assert liveness_check(Subject(UNREADY, "eu", "lost"), TCP, heard=False) is None


def test_a_new_address_waits_for_its_first_probe():
    health = judged(READY, probe="pending")
    assert (health.health, health.addresses) == ("ProbePending", ())


def test_only_a_sites_best_addresses_are_answered():
    site, others = (
        replace(READY, addresses=(A, B)),
        [("us", vote("NoReply")), ("us", vote("pass", B))],
    )
    assert judged(site, others=others).usable == (B,)


def test_a_result_beats_an_assumption_and_another_clusters_beats_its_own():
    assumed, own = ("us", vote("pass", assumed=True)), ("eu", vote("Rejected"))
    assert judged(READY, others=[assumed]).rank == "Healthy"
    assert judged(READY, others=[own, assumed]).rank == "Doubted"
    assert judged(READY, others=[own, ("us", vote("pass"))]).rank == "Healthy"


@given(
    st.sampled_from(["Healthy", "LastResort", "Unproven", "Doubted", "Down"]),
    st.lists(st.booleans(), min_size=1),
)
def test_a_drain_yields_only_to_a_healthy_site_and_only_if_every_drain_does(rank, last_resorts):
    drains = [Drain("eu", "shop", "work", "eu", last_resort=each) for each in last_resorts]
    yields = all(last_resorts) and rank in ("Healthy", "LastResort")
    assert under_drains(rank, drains) == ("LastResort" if yields else None)
