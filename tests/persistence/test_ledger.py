import pytest
from msgspec.structs import replace

from gslbdns.model.entries import Drain, Hold, Incumbent
from gslbdns.persistence.format.ledger import LedgerHeader, pack_ledger, unpack_ledger
from tests.persistence.documents import finish

DRAIN = Drain("eu", "gslbdns", "patching", "eu", uid="1", epoch=2, changed=5.0, last_resort=True)
HOLD = Hold("web.example.com", ("eu",), 1, "Manual", changed=6.0)
HEADER = LedgerHeader("eu", (str(DRAIN.key),), (Incumbent("us", "uid", 1),))


def test_the_ledger_comes_back_whole_with_the_same_digest():
    entries = [DRAIN, replace(DRAIN, name="old", state="deleted"), replace(HOLD, state="released")]
    document = finish(pack_ledger(HEADER, reversed(entries)))
    assert finish(unpack_ledger(document.data, "eu")) == (HEADER, [entries], document.digest)


def test_replicas_that_ended_a_drain_at_different_moments_agree():
    def digest(**changes):
        return finish(pack_ledger(HEADER, [replace(DRAIN, **changes)])).digest

    assert digest(changed=7.0) == digest() != digest(state="lifted")
    assert digest(expires=99.0, changed=7.0) != digest(expires=99.0)


def test_drains_outlast_holds_and_ended_entries_go_first():
    kinds = [(DRAIN, "active"), (DRAIN, "lifted"), (HOLD, "active")]
    kinds += [(DRAIN, "deleted"), (HOLD, "released")]
    entries = [
        replace(entry, state=state, host=f"{state}-{n}.example.com", **name)
        for entry, state in reversed(kinds)
        for n in range(250)
        for name in [{"name": f"{state}-{n}"} if entry is DRAIN else {}]
    ]
    limit = 10**6
    for count in range(5, 0, -1):
        document = finish(pack_ledger(HEADER, entries, limit))
        _, batches, _ = finish(unpack_ledger(document.data, "eu"))
        kept = {(type(entry), entry.state) for batch in batches for entry in batch}
        assert kept == {(type(entry), state) for entry, state in kinds[:count]}
        assert document.omitted == 250 * (5 - count)
        limit = len(document.data) - 1


def test_a_ledger_restored_into_another_cluster_is_refused():
    with pytest.raises(ValueError, match="written by the cluster 'eu'"):
        finish(unpack_ledger(finish(pack_ledger(HEADER, [DRAIN])).data, "us"))
