import secrets
from itertools import permutations

import pytest

from gslbdns.acme import tokens
from gslbdns.acme.tokens import TokenChange, Tokens, TooManyTokensError

NAME = "_acme-challenge.example.com"


def update(held, unix_time, *changes, signer="key"):
    made = held.versions_for(changes, signer, secrets.token_hex(8), unix_time, 3600)
    return held.merge(made, unix_time)


def test_every_order_of_arrival_gives_the_last_update_even_from_a_slow_clock():
    held, versions = Tokens(), []
    for unix_time, removes in ((1000, False), (900, True), (800, False), (800, True)):
        versions += update(held, unix_time, TokenChange(NAME, "t", removes))
        for order in permutations(versions):
            other = Tokens()
            other.merge(order, 1000)
            assert other.texts_by_name() == ({} if removes else {NAME: ("t",)})


def test_a_removal_that_overtakes_its_token_still_removes_it():
    away, added = Tokens(), update(Tokens(), 1000, TokenChange(NAME, "t", False))
    update(away, 1001, TokenChange(NAME, "t", True))
    away.merge(added, 1002)
    assert away.texts_by_name() == {}


def test_a_key_that_is_full_can_still_remove_and_leaves_room_for_another():
    held = Tokens()
    update(held, 0, *(TokenChange(f"{NAME}.{n}", "t", False) for n in range(tokens.MAX_FOR_KEY)))
    with pytest.raises(TooManyTokensError, match="the key"):
        update(held, 0, TokenChange(NAME, "t", False))
    assert update(held, 0, TokenChange(f"{NAME}.0", "t", True))
    assert update(held, 0, TokenChange(NAME, "t", False), signer="another")


def test_a_removal_outlasts_its_token_and_a_wrong_clocks_token_is_not_taken():
    held = Tokens()
    added = update(held, 1000, TokenChange(NAME, "t", False))
    update(held, 1010, TokenChange(NAME, "t", True))
    held.expire(4000)
    held.merge([*added, *update(Tokens(), 10**9, TokenChange(NAME, "future", False))], 4000)
    assert held.texts_by_name() == {}


def test_a_replay_of_any_recent_update_changes_nothing():
    held, sent = Tokens(), []
    for number, removes in enumerate((False, False, True, False)):
        sent.append(([TokenChange(NAME, "t", removes)], "key", f"signature {number}"))
        for each in reversed(sent):
            held.merge(held.versions_for(*each, 1000, 3600), 1000)
            assert held.texts_by_name() == ({} if removes else {NAME: ("t",)})
