"""The feeder's end of an answering process."""

from types import SimpleNamespace

from gslbdns.model.answer import Answer, Node
from gslbdns.nameserver import feed as module


def test_thousands_of_changes_do_not_each_wait_for_a_turn_of_a_busy_loop(monkeypatch):
    monkeypatch.setattr(module, "_TURN_SECONDS", 3600)
    feed, frames = module.Feed(print), []
    feed.push(7, {f"app-{n}.example.com": Node(Answer(30)) for n in range(1000)}, None, None)
    sending = feed._send(SimpleNamespace(is_closing=lambda: False, write=frames.append))
    turns = sum(1 for _ in sending.__await__())
    assert (turns, len(frames)) == (0, 4)
