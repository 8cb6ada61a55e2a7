"""What must hold for anything stored: it is set aside, or a replica starts with it and answers.

An input's first byte chooses the format. Each three bytes then put an odd value somewhere in a
good document, whose digest or compression is made afresh. After a newline comes one more odd
value, or, with no edits, the stored bytes themselves.
"""

import asyncio
import hashlib
import json
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

from gslbdns.acme.stores import ConfigMapTokenStore, FileTokenStore
from gslbdns.acme.tokens import Tokens
from gslbdns.engine.engine import Engine
from gslbdns.kube.store import StoreError
from gslbdns.persistence.format import document
from gslbdns.persistence.format.document import DECODE_ERRORS
from gslbdns.persistence.format.hosts import check_hosts, pack_hosts, unpack_hosts
from gslbdns.persistence.format.ledger import pack_ledger, unpack_ledger
from gslbdns.persistence.state_file import SavedState
from gslbdns.persistence.vote_stores import ConfigMapVoteStore, FileVoteStore
from tests.dns.zones import Server
from tests.fleet.frames import ODD, OURS, _places
from tests.lab.virtual import ADDRESS, SYNCED, WALL, claim, config_for, parts_of
from tests.persistence.documents import finish
from tests.shipping.formats import KEY, OneConfigMap, stored

TAGS = "eu", "us"
_NEVER_OLD = 2**40


def _check_start(restore):
    """What is stored may drain our site, but do nothing else to a host that it does not name."""
    engine, server = Engine(config_for("eu", TAGS), "a", 0), Server({})
    restore(engine)
    for now in (0, 3, 4, 35):  # Before and after the restore, with objects, and with no wait left.
        if now == 4:
            engine.publish({(ours := claim("eu", OURS)).key: ours})
            engine.set_source(SYNCED)
        parts_of(engine).fleet.now = now
        effects = engine.step(now, WALL + now)
        assert not effects.failures
        if effects.table:
            server.table.apply(effects.table)
    assert server.addresses(OURS) == [ADDRESS["eu"]] or engine.view.decisions[OURS].sites[0].drains
    assert not server.responder.lookup.problems
    clusters = engine.view.snapshot().clusters
    finish(pack_hosts("eu", {tag: saved.entries for tag, saved in clusters.items()}))


def state(data, folder):
    saved = SavedState(folder)
    saved.path.write_bytes(data)
    if snapshot := saved.load("eu"):
        _check_start(lambda engine: engine.restore(snapshot, WALL))
    return snapshot


def ledger(data, _):
    try:
        header, batches, _ = finish(unpack_ledger(data, "eu"))
    except DECODE_ERRORS:
        return None
    entries = [entry for batch in batches for entry in batch]
    _, again, _ = finish(unpack_ledger(finish(pack_ledger(header, entries)).data, "eu"))
    assert {each.key for batch in again for each in batch} == {each.key for each in entries}
    _check_start(lambda e: e.restore_ledger(entries, header.drain_objects, header.incumbents))
    return entries


def hosts(data, _):
    def entries(tag):
        with suppress(*DECODE_ERRORS):
            yield from unpack_hosts(data, tag)

    try:
        finish(check_hosts(data, "eu"))
    except DECODE_ERRORS:
        return None
    _check_start(lambda engine: engine.restore_hosts({t: partial(entries, t) for t in TAGS}))
    return list(entries("us"))


def _config_map(**fields):
    return OneConfigMap({"metadata": {"resourceVersion": "2", "uid": "uid"}, **fields})


async def _read_vote(store):
    """A vote that cannot be read is a fault each time, and never taken for a blank one."""
    results = []
    for _ in range(2):
        try:
            results.append(await store.read())
        except StoreError:
            results.append(None)
    assert results[0] == results[1]
    return results[0]


def vote(data, folder):
    (folder / "vote.json").write_bytes(data)
    in_file = asyncio.run(_read_vote(FileVoteStore(folder)))
    assert (folder / "vote.json").read_bytes() == data
    config_map = _config_map(**document.to_config_map(document.compress(data)))
    in_map = asyncio.run(_read_vote(ConfigMapVoteStore(config_map, KEY)))
    if b"\n" not in data:
        assert (in_file and (in_file.promised, in_file.accepted)) == (
            in_map and (in_map.promised, in_map.accepted)
        )
    return in_file


def tokens(data, folder):
    (folder / "tokens.json").write_bytes(data)
    config_map = _config_map(data={"tokens.json": data.decode(errors="replace")})
    for store in ConfigMapTokenStore(config_map, KEY), FileTokenStore(folder / "tokens.json"):
        merged = Tokens().merge(asyncio.run(store.read()), WALL)
        assert all(token.name.startswith("_acme-challenge.") for token in merged)
    return merged


def _lines(name):
    return [json.loads(line) for line in document.lines(document.from_config_map(stored(name)))]


def _json(value):
    return json.dumps(value).encode()


def _gzipped(lines):
    return b"".join(document.compress(_json(line)) for line in lines)


def _state_file(state):
    digest = hashlib.sha256(_json(state)).hexdigest()
    return _json({"version": 1, "written": _NEVER_OLD, "state": state, "sha256": digest})


_FORMATS = [
    (state, _json(stored("state.json")["state"]), _state_file),
    (ledger, _json(_lines("ledger.configmap.json")), _gzipped),
    (hosts, _json(_lines("hosts.configmap.json")), _gzipped),
    (vote, _json(stored("vote.json")), _json),
    (tokens, _json(stored("tokens.json")), _json),
]
SEEDS = [
    seed
    for number, (_, good, write) in enumerate(_FORMATS)
    for seed in (bytes([number]), bytes([number]) + b"\n" + write(json.loads(good)))
]


def check(data):
    """Returns what was read."""
    read, good, write = _FORMATS[int.from_bytes(data[:1]) % len(_FORMATS)]
    edits, _, raw = data[1:].partition(b"\n")
    value = json.loads(good)
    places, odd = list(_places(value)), [*ODD, raw.decode(errors="replace")]
    for at in range(0, min(len(edits), 18) - 2, 3):
        holder, key = places[int.from_bytes(edits[at : at + 2]) % len(places)]
        holder[key] = odd[edits[at + 2] % len(odd)]
    with tempfile.TemporaryDirectory() as folder:
        return read(raw if raw and not edits else write(value), Path(folder))
