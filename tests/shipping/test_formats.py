"""What 0.2 stores and sends opens whole: encoding what was read gives every value back."""

import json
import shutil
import time

import msgspec
import pytest
from msgspec.structs import replace

from gslbdns.acme.stores import ConfigMapTokenStore, FileTokenStore
from gslbdns.engine.snapshot import entries_of
from gslbdns.fleet.codec import decode_entry, encode
from gslbdns.model.report import Message
from gslbdns.model.value import _first_seen
from gslbdns.persistence.format.document import from_config_map
from gslbdns.persistence.format.hosts import unpack_hosts
from gslbdns.persistence.format.ledger import unpack_ledger
from gslbdns.persistence.state_file import SavedState
from gslbdns.persistence.vote_stores import ConfigMapVoteStore, FileVoteStore
from tests.lab.kubeclient import load_manifests
from tests.lab.programs import ROOT
from tests.lab.replica import gslbdns
from tests.persistence.documents import finish
from tests.shipping.formats import FORMATS, KEY, OneConfigMap, stored

STATE = stored("state.json")["state"]


@pytest.fixture(autouse=True)
def nothing_interned():
    """An equal policy from another test would be reused, and may spell out a default."""
    _first_seen.cache_clear()


def as_json(value):
    return json.loads(encode(value))


def test_saved_state(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: stored("state.json")["written"])
    snapshot = SavedState(FORMATS).load("eu")
    clusters = {
        tag: replace(saved, entries=tuple(entries_of(saved).values()))
        for tag, saved in snapshot.clusters.items()
    }
    assert as_json(replace(snapshot, clusters=clusters)) == STATE


def test_the_ledger_config_map():
    data = from_config_map(stored("ledger.configmap.json"))
    header, [entries], _ = finish(unpack_ledger(data, "eu"))
    assert as_json(header) == {key: STATE[key] for key in ("cluster", "drainObjects", "incumbents")}
    assert as_json(entries) == STATE["ledger"]


@pytest.mark.parametrize("tag", ["eu", "us"])
def test_the_hosts_config_map_gives_all_but_readiness(tag):
    def without_readiness(entries):
        readiness = "ready", "endpoints", "incomplete", "unreadSince"
        for entry in entries:
            site = {k: v for k, v in entry.get("site", {}).items() if k not in readiness}
            yield json.dumps(
                entry | {"site": site, "policy": entry.get("policy", {})}, sort_keys=True
            )

    found = as_json(list(unpack_hosts(from_config_map(stored("hosts.configmap.json")), tag)))
    assert set(without_readiness(found)) == set(
        without_readiness(STATE["clusters"][tag]["entries"])
    )


async def test_the_vote_in_a_config_map_and_a_file(tmp_path):
    shutil.copy(FORMATS / "vote.json", tmp_path)
    config_map = OneConfigMap(stored("vote.configmap.json"))
    for store in ConfigMapVoteStore(config_map, KEY), FileVoteStore(tmp_path):
        assert as_json(await store.read()) == stored("vote.json")


async def test_the_tokens_in_a_config_map_and_a_file():
    config_map = OneConfigMap(stored("acme.configmap.json"))
    for store in ConfigMapTokenStore(config_map, KEY), FileTokenStore(FORMATS / "tokens.json"):
        assert as_json(await store.read()) == stored("tokens.json")


def test_a_report_with_every_new_kind_of_entry():
    changes = msgspec.json.decode((FORMATS / "changes.json").read_bytes(), type=Message)
    entries = {str(entry.key): entry for entry in map(decode_entry, changes.entries.values())}
    assert as_json(replace(changes, entries=entries)) == stored("changes.json")


def test_the_resources_pass_check():
    gslbdns("check", FORMATS / "resources.yaml")


def test_the_crds_accept_every_field_of_the_resources(cluster):
    cluster.client.install_crds(ROOT / "config/crds")
    for obj in load_manifests(FORMATS / "resources.yaml"):
        cluster.client.apply(obj, dryRun="All", fieldValidation="Strict")
