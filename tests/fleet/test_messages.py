"""What a replica makes of a peer that is newer, or wrong."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gslbdns.engine.decisions import Decisions
from gslbdns.engine.engine import Engine
from gslbdns.fleet import protocol as link_module
from gslbdns.model.keys import ClaimKey
from gslbdns.model.report import ProtocolError, SelfLinkError
from tests.fleet.frames import POLICIES, check, conversation, mutated
from tests.lab.virtual import HOST, SYNCED, ZONE, VirtualFleet, answer, claim, config_for, parts_of

HELD, SPLIT, NEAR, LAST = POLICIES


def frames(messages):
    return [json.dumps(message).encode() for message in messages]


def engine_after(messages):
    """An engine in `eu`, after it has been sent these."""
    engine = Engine(config_for("eu", ("eu", "us", "ap")), "a", 0)
    link = engine.open_link("us")
    for frame in frames(messages):
        link.receive(frame, 0)
    engine.step(0, 0)
    return engine


@given(st.binary(min_size=3, max_size=18))
def test_no_message_harms_more_than_its_own_link_or_entry(data):
    check(mutated(data))


def test_unknown_fields_entries_and_messages_are_ignored_and_relayed():
    hello, want, changes, beat = conversation()
    changes["entries"][f"host/{HELD}"]["site"]["carbon"] = 12
    changes["entries"]["weather/"] = {"type": "weather", "sunny": True}
    engine = engine_after(
        [hello | {"motto": ""}, {"type": "gossip"}, want, changes | {"zip": 1}, beat]
    )
    assert engine.view.decisions[HELD].claim.policy == POLICIES[HELD]

    onward = engine.open_link("ap")
    asking = [hello | {"cluster": "ap"}, want | {"cluster": "us", "boot": "b"}]
    for frame in frames(asking):
        onward.receive(frame, 0)
    sent = [json.loads(frame) for frame in iter(onward.next_frame, None)]
    assert [m["entries"] for m in sent if m["type"] == "changes"] == [changes["entries"]]


@pytest.mark.parametrize(
    "settings",
    [
        {"policy": {"strategy": "astrology"}},
        {"policy": {"ttl": -1}},
        {"policy": {"weights": [["us", 10**400]]}},
        {"policy": {"fallbackCname": "a..b"}},
        {"policy": {"regions": [{"sites": ["us"], "networks": ["10.0.0.1/99"]}]}},
        {"policy": {"probe": {"protocol": "TCP", "port": 80, "interval": 0}}},
        {"lifesign": {"protocol": "TCP", "port": 65536}},
    ],
)
def test_settings_that_cannot_be_used_lose_to_others_and_the_site_stays(settings):
    messages = conversation()
    messages[2]["entries"][f"host/{NEAR}"] |= settings
    decision = check(frames(messages)).view.decisions[NEAR]
    assert (decision.cluster, [site.name for site in decision.sites]) == ("eu", ["eu", "us"])


@pytest.mark.parametrize("address", ["300.1.1.1", "fe80::1%eth0", ""])
def test_a_claim_with_a_bad_address_harms_no_other(address):
    messages = conversation()
    messages[2]["entries"][f"host/{NEAR}"]["site"]["addresses"] = [address]
    assert set(engine_after(messages).view.decisions) == {HELD, SPLIT, LAST}


def test_a_cluster_may_report_only_its_own_site():
    messages = conversation()
    messages[2]["entries"][f"host/{LAST}"]["site"]["name"] = "ap"
    assert [site.name for site in engine_after(messages).view.decisions[LAST].sites] == ["vms"]


@pytest.mark.parametrize(
    ("index", "change", "message"),
    [
        (0, {"protocol": 2}, "speaks fleet protocol 2"),
        (0, {"cluster": "ap"}, "the certificate names us"),
        (0, {"type": "beat", "heads": []}, "did not begin with a hello"),
        (2, {"since": "yesterday"}, "unreadable message"),
        (
            3,
            {"heads": [{"cluster": "us", "boot": "b", "number": 9, "revision": 2, "age": -9}]},
            "no duration",
        ),
        (
            3,
            {
                "heads": [
                    {"cluster": "x", "boot": f"{n}", "number": 1, "revision": 1}
                    for n in range(5000)
                ]
            },
            "more than 4096 replicas",
        ),
    ],
)
def test_a_broken_protocol_closes_the_link_and_says_why(index, change, message):
    messages = conversation()
    messages[index] |= change
    with pytest.raises(ProtocolError, match=message):
        engine_after(messages)


def test_a_replica_knows_itself_when_it_dials_its_siblings():
    engine = Engine(config_for("eu", ("eu",)), "a", 0)
    with pytest.raises(SelfLinkError):
        engine.open_link("eu").receive(engine.open_link("eu").next_frame(), 0)


def test_a_report_past_the_limit_is_refused_as_it_arrives(monkeypatch):
    monkeypatch.setattr(link_module, "MAX_REPORT_BYTES", 1 << 20)
    hello, _, changes, _ = conversation()
    with pytest.raises(ProtocolError, match="over 1 MiB"):
        engine_after([hello, *[changes | {"more": True, "padding": "x" * 200_000}] * 6])


def test_a_report_of_several_frames_takes_effect_whole():
    hello, _, changes, _ = conversation()
    assert not engine_after([hello, changes | {"more": True}]).view.decisions
    whole = engine_after([hello, changes | {"more": True}, changes | {"entries": {}}])
    assert set(whole.view.decisions) == set(POLICIES)


def test_a_new_replica_waits_for_a_report_that_is_still_arriving():
    hello, _, changes, beat = conversation()
    engine = Engine(config_for("eu", ("eu", "us", "ap")), "a", 0)
    engine.publish({ClaimKey(HELD): claim("eu", HELD)})
    engine.set_source(SYNCED)
    link = engine.open_link("us")
    link.receive(json.dumps(hello).encode(), 0)
    for tick in range(1, 30):
        beat["heads"][0]["number"] += 1
        for frame in frames([beat, changes | {"more": True}]):
            link.receive(frame, tick / 4)
        engine.step(tick / 4, 0)
        assert not engine.view.state.ready
    link.receive(json.dumps(changes).encode(), 7.5)
    engine.step(7.5, 0)
    assert engine.view.state.ready
    assert engine.view.decisions[HELD].cluster == "us"


def test_one_hosts_change_goes_ahead_of_bulk_work():
    fleet = VirtualFleet(1)
    hosts = [f"app-{number}.{ZONE}" for number in range(1000)]
    fleet.put("eu", *(claim("eu", host) for host in hosts))
    engine = fleet.boot("eu").engine
    fleet.advance()
    engine.configure(engine.view.config)
    fleet.set_ready("eu", 0, hosts[-1])
    effects = engine.step(fleet.now, 0)
    assert effects.busy
    assert [after.host for _, after in effects.decisions] == [hosts[-1]]


def test_a_bug_on_one_host_keeps_its_last_answer_and_harms_no_other(monkeypatch):
    fleet, real = VirtualFleet.serving(), Decisions._decide

    def decide(self, name, *rest):
        return real(self, name, *rest) if name == NEAR else 1 / 0

    monkeypatch.setattr(Decisions, "_decide", decide)
    fleet.set_ready("eu", 0)
    fleet.put("eu", claim("eu", NEAR), claim("eu", LAST))
    assert set(fleet["eu"].engine.step(fleet.now, 0).failures) == {HOST, LAST}
    fleet.advance()
    assert [answer(fleet["us"], host) for host in (HOST, NEAR, LAST)] == ["eu", "eu", "SERVFAIL"]


def test_a_report_that_was_long_on_its_way_does_not_make_its_cluster_lost():
    hello, _, changes, beat = conversation()
    changes["head"] = changes["head"] | {"age": 6}
    assert engine_after([hello, beat, changes]).view.cluster("us").contact == "heard"


def test_a_report_that_is_announced_and_never_sent_delays_the_start_only_so_long():
    hello, _, _, beat = conversation()
    assert check(frames([hello, beat])).view.state.ready


@pytest.mark.parametrize("order", [1, -1])
def test_a_head_that_version_0_1_has_relayed_erases_none_of_the_newer_fields(order):
    hello, _, changes, _ = conversation()
    relayed = changes["head"]
    direct = relayed | {"lostAfter": 16, "uptime": 9, "installation": "real", "clock": 5}
    first, second = (direct, relayed)[::order]
    later = [{"type": "beat", "heads": [head]} for head in (second, relayed | {"number": 3})]
    engine = engine_after([hello, changes | {"head": first}, *later])
    report = parts_of(engine).fleet.clusters["us"].active_report
    assert (report.timing.lost, report.head.installation, report.head.clock) == (16, "real", 5)
    assert report.started_at == pytest.approx(-9.1)
