"""The log of decisions."""

import logging

from gslbdns.config.schema import LogConfig
from gslbdns.engine.effects import Effects
from gslbdns.runtime import journal as module
from gslbdns.runtime.journal import Journal
from gslbdns.runtime.logs import configure_logs
from tests.lab.virtual import HOST, VirtualFleet


def decisions(*readiness):
    fleet = VirtualFleet.serving()
    for ready in readiness:
        fleet.set_ready("eu", ready)
        fleet.advance()
        yield fleet["us"].engine.decisions[HOST]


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


def test_a_users_text_cannot_pass_for_a_line_of_the_log(capsys, monkeypatch):
    logger = logging.getLogger("gslbdns")
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logger, "level", logger.level)
    configure_logs(LogConfig())
    logger.error("%s", "one\nerror two\x1b[2J")
    [line] = capsys.readouterr().err.splitlines()
    assert "\x1b" not in line
