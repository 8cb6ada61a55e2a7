"""The state file: what opens, what is set aside, and what a failed write leaves."""

import errno
import json
import os
import stat
import time
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from gslbdns.engine.snapshot import SavedCluster, Snapshot, entries_of
from gslbdns.model.entries import Drain, Ramp
from gslbdns.model.keys import ClaimKey
from gslbdns.persistence.state_file import SavedState
from tests.fleet.frames import POLICIES, check, mutated
from tests.lab.virtual import ZONE, claim

FORMAT_1 = Path(__file__).with_name("state-format-1.json")
SNAPSHOT = check(mutated(b"")).view.snapshot()


def loaded(saved):
    snapshot = saved.load("eu")
    clusters = {
        tag: replace(each, entries=tuple(entries_of(each).values()))
        for tag, each in snapshot.clusters.items()
    }
    return replace(snapshot, clusters=clusters)


@pytest.fixture
async def saved(tmp_path):
    saved = SavedState(tmp_path / "state")
    await saved.save(SNAPSHOT)
    return saved


async def test_a_drain_that_a_peer_could_not_send_is_left_out_and_the_rest_opens(saved):
    drain = next(entry for entry in SNAPSHOT.ledger if isinstance(entry, Drain))
    broken = replace(drain, name="broken", ramp=Ramp(0, 0, 0))
    await saved.save(replace(SNAPSHOT, ledger=(broken, *SNAPSHOT.ledger)))
    assert loaded(saved).ledger == SNAPSHOT.ledger


def test_it_comes_back_whole_and_only_its_owner_can_read_it(saved):
    assert loaded(saved) == SNAPSHOT
    assert stat.S_IMODE(saved.path.stat().st_mode) == 0o600


def test_a_file_of_format_1_opens_whole(saved, monkeypatch):
    """The file is a released one's, and must never be regenerated."""
    file = json.loads(FORMAT_1.read_bytes())
    monkeypatch.setattr(time, "time", lambda: file["written"])
    saved.path.write_bytes(FORMAT_1.read_bytes())
    snapshot = loaded(saved)
    assert json.loads(msgspec.json.encode(snapshot)) == file["state"]
    claims = [entry for entry in snapshot.clusters["us"].entries if isinstance(entry.key, ClaimKey)]
    assert {claim.host: claim.policy for claim in claims} == POLICIES


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        (lambda data: b"", "truncated"),
        (lambda data: data[: len(data) // 2], "truncated"),
        (lambda data: data.replace(b"192.0.2.1", b"192.0.2.7"), "digest"),
        (lambda data: b'{"version": 2, "shape": "new"}', "its format is 2"),
        (lambda data: json.dumps({"version": 1, "state": 1}).encode(), "missing"),
        (lambda data: b'{"x":' + b"[" * 100_000, "recursion"),
    ],
)
def test_a_damaged_or_newer_file_is_set_aside_with_a_reason(saved, damage, why, caplog):
    saved.path.write_bytes(damage(saved.path.read_bytes()))
    assert saved.load("eu") is None
    assert why in caplog.text


def test_another_clusters_file_or_an_old_one_is_not_used(saved, monkeypatch, caplog):
    assert saved.load("us") is None
    tomorrow = time.time() + 86401
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert saved.load("eu") is None
    assert "saved by the cluster 'eu'" in caplog.text
    assert "more than a day old" in caplog.text


async def test_a_full_disk_keeps_the_last_copy_and_is_a_fault_until_it_passes(saved, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    empty = Snapshot("eu", {})
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        await saved.save(empty)
    assert "No space left" in str(*saved.faults())
    assert (loaded(saved), list(saved.path.parent.iterdir())) == (SNAPSHOT, [saved.path])
    await saved.save(empty)
    assert (loaded(saved), saved.faults()) == (empty, ())


async def test_a_state_of_many_pieces_comes_back_less_only_what_a_newer_release_added(saved):
    claims = tuple(claim("eu", f"app-{number}.{ZONE}") for number in range(1001))
    clusters = {"eu": SavedCluster(1.5, claims), "us": SavedCluster(2.0, ())}
    newer = clusters | {"us": SavedCluster(2.0, ({"type": "weather"},))}
    await saved.save(Snapshot("eu", newer))
    assert loaded(saved) == Snapshot("eu", clusters)
