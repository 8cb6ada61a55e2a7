"""The log of decisions."""

from gslbdns.engine.effects import Effects
from gslbdns.web import journal as module
from gslbdns.web.journal import Journal
from tests.lab.virtual import HOST, VirtualFleet


def decisions(*readiness):
    fleet = VirtualFleet.serving()
    for ready in readiness:
        fleet.set_ready("eu", ready)
        fleet.advance()
        yield fleet["us"].engine.view.decisions[HOST]


def test_a_failover_is_counted_and_a_change_of_endpoints_is_not_news():
    journal, (one, two, none) = Journal(), decisions(1, 2, 0)
    journal.record(Effects(decisions=[(None, one)]), ready=False)
    journal.record(Effects(decisions=[(one, two), (two, none)]), ready=True)
    assert not journal.write(hurried=False)
    assert [(c.before, c.after) for c in journal.history(HOST)] == [(("eu",), ("us",))]
    assert journal.failovers == {HOST: 1}


def test_the_log_waits_for_the_answers_but_not_for_ever(monkeypatch):
    journal = Journal()
    journal.record(Effects(decisions=[tuple(decisions(1, 0))]), ready=True)
    monkeypatch.setattr(module, "MAX_DELAY", 3600)
    assert journal.write(hurried=True)
    assert not journal.recent
    monkeypatch.setattr(module, "MAX_DELAY", 0)
    assert not journal.write(hurried=True)
    assert journal.recent
