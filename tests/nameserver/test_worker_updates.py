"""How the main process sends the table's changes to a worker."""

from types import SimpleNamespace

from gslbdns.model.answer import Answer, Node
from gslbdns.nameserver import process


def test_thousands_of_changes_do_not_each_yield_to_a_busy_loop(monkeypatch):
    monkeypatch.setattr(process, "_YIELD_SECONDS", 3600)
    worker, frames = process.WorkerProcess(print), []
    worker.push(7, {f"app-{n}.example.com": Node(Answer(30)) for n in range(1000)}, None, None)
    sending = worker._send(SimpleNamespace(is_closing=lambda: False, write=frames.append))
    yields = sum(1 for _ in sending.__await__())
    assert (yields, len(frames)) == (0, 4)
