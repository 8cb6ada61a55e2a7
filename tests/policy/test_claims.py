"""Whose settings count, where clusters differ."""

import pytest

from gslbdns.model.entries import Site
from gslbdns.model.policy import Policy
from gslbdns.policy.claims import by_precedence, notices
from tests.lab.virtual import claim

OLD, NEW = "2020-01-01T00:00:00Z", "2024-01-01T00:00:00Z"


@pytest.mark.parametrize(
    ("eu", "us", "won"),
    [
        ({"created": NEW}, {"created": OLD}, "us"),
        ({"created": OLD}, {"created": OLD}, "eu"),
        ({}, {"created": NEW}, "us"),
        ({"created": OLD, "valid": False}, {}, "us"),
    ],
)
def test_the_oldest_valid_claim_wins_and_then_the_lowest_tag(eu, us, won):
    assert by_precedence({"us": claim("us", **us), "eu": claim("eu", **eu)})[0] == won


@pytest.mark.parametrize(
    ("eu", "us", "reasons"),
    [
        ({}, {}, []),
        ({}, {"policy": Policy()}, ["ClustersDisagree"]),
        ({}, {"policy": Policy(), "valid": False}, []),
        ({"policy": Policy(weights=(("mars", 1),))}, {"valid": False}, ["UnknownSite"]),
        ({"targets": (Site("us"),)}, {"valid": False}, ["TargetNameTaken"]),
    ],
)
def test_what_is_noticed(eu, us, reasons):
    claims = {"eu": claim("eu", **eu), "us": claim("us", **us)}
    assert [notice.reason for notice in notices(claims, "eu", ["eu", "us"])] == reasons
