"""Random histories keep the rules, and each rule is seen to fail on broken code.

Only the thorough profile runs all 1,000.
"""

import os
from itertools import chain

import pytest
from msgspec.structs import replace

from gslbdns.claims import gslbs
from gslbdns.dns import branches, selectors
from gslbdns.dns.network_map import NetworkMap
from gslbdns.dns.selector import Environment
from gslbdns.engine import decisions
from gslbdns.exclusive import assigner, leader, quorum
from gslbdns.exclusive.lease import AnswerLease, expiry_wait
from gslbdns.exclusive.voter import Voter
from gslbdns.model.exclusive import LEASE_SECONDS, VoterRecord
from gslbdns.policy import decide, views
from tests.exclusive import history
from tests.exclusive.fleet import VotingFleet
from tests.exclusive.history import CONVERGES, FENCE, ONE_SITE, PROMOTED, VIEW, BrokenRuleError

HISTORIES = 1000 if os.environ.get("HYPOTHESIS_PROFILE") == "thorough" else 30
BATCH = 10


@pytest.mark.parametrize("first", range(0, HISTORIES, BATCH))
def test_the_rules_hold(first):
    for seed in range(first, first + BATCH):
        history.History(seed).simulate()


def wait_only_for_the_ttl(patch):
    patch(assigner, "expiry_wait", lambda ttl: expiry_wait(ttl) - LEASE_SECONDS)


def wait_only_for_the_lease(patch):
    patch(assigner, "expiry_wait", lambda ttl: expiry_wait(0))


def leave_the_lease_to_the_main_process(patch):
    patch(selectors.LeaseSelector, "select", lambda *_: (0, 0))


def take_any_one_vote_for_a_majority(patch):
    patch(quorum, "_reached", lambda voters, values: max(values.get(v, -1e99) for v in voters))


def grant_leases_from_memory(patch):
    real = Voter.open

    def open_round(self):
        opened = real(self)
        if self.record is not None:
            self.cast(opened, self.record)
        return opened

    patch(Voter, "open", open_round)


def let_a_lost_store_keep_its_vote(patch):
    patch(VotingFleet, "new_store", lambda _, tag: VoterRecord(tag))


def let_a_majority_of_the_peers_found_the_voters(patch):
    def awaited(fleet, poll):
        return [] if fleet.is_majority(len({tag for tag, _ in poll.heard}) - 1) else ["more"]

    patch(leader, "awaited_founders", awaited)


def take_the_voters_from_the_config(patch):
    real = AnswerLease.renew

    def renew(self, committed):
        listed = tuple(store for store in committed.voters if store[0] in self._fleet.clusters)
        real(self, replace(committed, voters=listed or committed.voters, former_voters=()))

    patch(AnswerLease, "renew", renew)


def promote_a_manual_host_by_majority(patch):
    real = decisions.restricted

    def restricted(*arguments, **options):
        claim = real(*arguments, **options)
        mode = claim.policy.exclusive and "Majority"
        return replace(claim, policy=replace(claim.policy, exclusive=mode))

    patch(decisions, "restricted", restricted)


def never_admit_a_new_voter(patch):
    patch(leader, "next_voters", lambda state, poll: state.voters)
    patch(history.History, "lacks_quorum", lambda _: False)


def use_only_the_winning_claims_fences(patch):
    patch(decisions, "restricted", lambda claims, winner, **_: winner)


def drop_a_fence_that_has_a_mistake(patch):
    patch(gslbs, "with_salvaged_restrictions", lambda policy, spec: policy)


def give_a_strict_region_the_fallback(patch):
    def keep_fallback(value, **changes):
        return replace(value, **{k: v for k, v in changes.items() if not k.startswith("fallback")})

    patch(decide, "replace", keep_fallback)


def place_a_subnet_by_its_first_address(patch):
    patch(NetworkMap, "within", lambda self, packed, prefix: [self.find(packed)[0]])


def trust_every_resolver(patch):
    patch(Environment, "is_trusted", lambda *_: True)


def give_a_view_scope_zero(patch):
    real = selectors.ViewSelector.select
    patch(selectors.ViewSelector, "select", lambda *arguments: (real(*arguments)[0], 0))


def use_one_clusters_networks_for_every_view(patch):
    real = views._audiences

    def audiences(found):
        return real(tuple((site, replace(v, networks=found[0][1].networks)) for site, v in found))

    patch(views, "_audiences", audiences)


SABOTAGES = [
    (wait_only_for_the_ttl, ONE_SITE, 1),
    (wait_only_for_the_lease, ONE_SITE, 11),
    (leave_the_lease_to_the_main_process, ONE_SITE, 16),
    (take_any_one_vote_for_a_majority, ONE_SITE, 0),
    (grant_leases_from_memory, ONE_SITE, 151),
    (let_a_lost_store_keep_its_vote, ONE_SITE, 7),
    (let_a_majority_of_the_peers_found_the_voters, ONE_SITE, 10),
    (take_the_voters_from_the_config, ONE_SITE, 71),
    (promote_a_manual_host_by_majority, PROMOTED, 3),
    (never_admit_a_new_voter, CONVERGES, 0),
    (use_only_the_winning_claims_fences, FENCE, 13),
    (drop_a_fence_that_has_a_mistake, FENCE, 16),
    (give_a_strict_region_the_fallback, FENCE, 0),
    (place_a_subnet_by_its_first_address, FENCE, 0),
    (trust_every_resolver, VIEW, 0),
    (give_a_view_scope_zero, VIEW, 0),
    (use_one_clusters_networks_for_every_view, VIEW, 0),
]
"""Each with a history that is known to notice it."""


@pytest.fixture(autouse=True)
def no_cached_results():
    """These are cached for the whole process, so a sabotaged one would outlive its test."""
    yield
    history.claims_of.cache_clear()
    branches._shared.cache_clear()


@pytest.mark.parametrize(("sabotage", "rule", "known_seed"), SABOTAGES)
def test_the_histories_notice(sabotage, rule, known_seed, monkeypatch):
    history.claims_of.cache_clear()
    sabotage(monkeypatch.setattr)
    for seed in chain([known_seed], range(1000)):
        try:
            history.History(seed).simulate()
        except BrokenRuleError as error:
            if error.rule == rule:
                return
    pytest.fail(f"no history broke the rule that {rule}")
