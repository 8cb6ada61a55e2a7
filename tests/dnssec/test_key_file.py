"""The key file, and the commands that change it without asking anyone."""

import json
import os
from pathlib import Path

import pytest

from gslbdns.dnssec.key_file import ZoneKeys, key_path, read_keys, with_new_key, write_keys
from gslbdns.model.fault import FaultError
from tests.cli.running import cli
from tests.lab.replica import ZONE


@pytest.fixture
def path(tmp_path):
    cli("dnssec", "init", "--out", tmp_path / "keys", ZONE.upper() + ".")
    return key_path(tmp_path / "keys", ZONE)


def test_init_writes_for_the_owner_alone_and_never_replaces_a_file(path):
    before = path.read_bytes()
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    again = cli("dnssec", "init", "--out", path.parent, ZONE, "other.example.com")
    assert [row[0] for row in again.rows[:2]] == ["kept", "created"]
    assert path.read_bytes() == before
    path.write_bytes(before[:100])
    assert "not a whole key file" in cli("dnssec", "init", "--out", path.parent, ZONE, code=1).err
    assert path.read_bytes() == before[:100]
    cli("dnssec", "init", "--out", path.parent, "../x", code=2)


def test_roll_adds_one_key_after_the_old_one(path):
    old = read_keys(path.parent, ZONE)
    assert "only one key" in cli("dnssec", "retire", "--keys", path.parent, code=1).err
    cli("dnssec", "roll", "--keys", path.parent)
    first, _ = read_keys(path.parent, ZONE).pairs
    assert (first,) == old.pairs
    undo = "dnssec", "off", "--undo", "--keys", path.parent, "--parent-server=127.0.0.1:9"
    assert "not turned off" in cli(*undo, code=1).err
    assert "two keys already" in cli("dnssec", "roll", "--keys", path.parent, code=1).err
    assert "no key 0" in cli("dnssec", "retire", "--keys", path.parent, "--key=0", code=1).err


def test_a_folder_of_several_zones_is_not_rolled_at_once(path):
    cli("dnssec", "init", "--out", path.parent, "other.example.com")
    assert "one --zone" in cli("dnssec", "roll", "--keys", path.parent, code=2).err
    cli("dnssec", "roll", "--keys", path.parent, "--zone", "other.example.com")
    assert len(read_keys(path.parent, ZONE).pairs) == 1
    assert "no zone's keys" in cli("dnssec", "status", "--keys", path.parent / "no", code=1).err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_that_windows_saved_has_the_same_keys(path, encoding):
    keys = read_keys(path.parent, ZONE)
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert read_keys(path.parent, ZONE) == keys


def test_any_damage_is_a_fault_that_quotes_no_key_or_else_changes_nothing(path):
    keys, data = read_keys(path.parent, ZONE), path.read_bytes()
    secret = keys.pairs[0].private.decode().splitlines()[1][-16:]
    assert secret not in repr(keys)
    cuts = [data[:at] for at in range(len(data) - 1)]
    flips = [data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :] for at in range(len(data))]
    for damaged in (*cuts, *flips, keys.pairs[0].private, b"[" * 60_000, data + b" " * 70_000):
        path.write_bytes(damaged)
        try:
            assert read_keys(path.parent, ZONE) == keys
            assert damaged in flips
        except FaultError as error:
            assert secret not in str(error)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda file: {"version": 2}, "its format is 2"),
        (lambda file: file | {"zone": "other.example.com"}, "another zone's"),
        (lambda file: file | {"keys": []}, "one key, or two"),
        (lambda file: file | {"keys": file["keys"] * 2}, "different tags"),
        (lambda file: file | {"goinginsecure": True}, "not a whole key file"),
    ],
)
def test_a_wrong_file_says_what_is_wrong(path, change, problem):
    path.write_text(json.dumps(change(json.loads(path.read_text()))))
    with pytest.raises(FaultError, match=problem):
        read_keys(path.parent, ZONE)


def test_a_pipe_in_its_place_does_not_block(path):
    path.unlink()
    os.mkfifo(path)
    with pytest.raises(FaultError):
        read_keys(path.parent, ZONE)


def test_format_1_opens_and_is_still_what_is_written(tmp_path):
    """The fixture's keys were made for this test, and have never signed a real zone."""
    stored = Path(__file__).with_name("format-1.test.keys")
    keys = read_keys(stored.parent, "format-1.test")
    assert (len(keys.pairs), keys.going_insecure) == (2, True)
    write_keys(tmp_path, keys)
    assert (tmp_path / stored.name).read_bytes() == stored.read_bytes()


def test_a_link_is_followed_and_not_replaced(path, tmp_path):
    key_path(tmp_path, ZONE).symlink_to(path)
    write_keys(tmp_path, keys := with_new_key(ZoneKeys(ZONE, ())))
    assert read_keys(path.parent, ZONE) == keys
