"""Log lines."""

import logging

from gslbdns.config.schema import LogConfig
from gslbdns.runtime.logs import configure_logs


def test_a_users_text_cannot_pass_for_a_line_of_the_log(capsys, monkeypatch):
    logger = logging.getLogger("gslbdns")
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logger, "level", logger.level)
    configure_logs(LogConfig())
    logger.error("%s", "one\nerror two\x1b[2J")
    [line] = capsys.readouterr().err.splitlines()
    assert "\x1b" not in line
