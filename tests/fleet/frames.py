"""What must hold whatever a peer sends. The property test and the fuzzer both check it."""

import json
import math
from functools import lru_cache

import dns.message
import msgspec

from gslbdns.engine.engine import Engine
from gslbdns.engine.snapshot import entries_of
from gslbdns.model.answer import Record
from gslbdns.model.entries import Drain, Glue, Hold, Site, StaticRecords, Vote, Votes
from gslbdns.model.export import Export, Member, Slice
from gslbdns.model.policy import Damping, Failback, Location, Policy, Region
from gslbdns.model.report import ProtocolError
from tests.dns.zones import Server
from tests.lab.virtual import ADDRESS, HTTP, SYNCED, WALL, ZONE, claim, config_for, parts_of, reread

TIERS = (("us",), ("eu",))
POLICIES = {
    f"held.{ZONE}": Policy(
        "failover", 5, tiers=TIERS, min_ready=2, failback=Failback("Delayed", 9, Damping(2, 3, 4))
    ),
    f"split.{ZONE}": Policy(weights=(("eu", 1), ("us", 2)), weigh_by_endpoints=True, probe=HTTP),
    f"near.{ZONE}": Policy(
        "geoip",
        regions=(Region(("us",), ("10.0.0.0/8",), ("US",)),),
        locations=(("eu", Location(50, 8)),),
    ),
    f"last.{ZONE}": Policy(all_down="Fallback", fallback_cname="sorry.example.com"),
}
OURS = f"ours.{ZONE}"
TEXT = f"text.{ZONE}"
ODD = [None, True, 0, -1, 2**31, 2**63 - 1, 10**400, 1e308, -1e308, 5e-324, [], {}, [[]], [""]]
ODD += ["", ".", "*", "eu", "us", "ap", "a/b", "\0", "x" * 300, "::", "::1%lo", "0.0.0.0/0", TEXT]


def conversation():
    """The frames with which `us` introduces itself and sends one entry of every kind."""
    held, split = list(POLICIES)[:2]
    targets = (Site("vms", ("198.51.100.1",), True, 1),)
    entries = [
        *(claim("us", h, p, created="2001", targets=targets) for h, p in POLICIES.items()),
        StaticRecords(TEXT, (Record("TXT", 5, "a"), Record("MX", 5, "1 mx.example.com"))),
        Glue(("192.0.2.53",)),
        Votes(split, (Vote(ADDRESS["eu"], "pass", "HTTP 200", True, True),)),
        Drain("us", "shop", "work", "vms", split, True, "why", WALL + 3, "uid", 1, changed=WALL),
        Hold(held, ("us",), 1, "Delayed", 2.0, "provisional", ("gone",), WALL),
        Export("shop", "db", slices=(Slice("a", "us", endpoints=(Member("10.0.0.1"),)),)),
    ]
    head = {"cluster": "us", "boot": "b", "number": 2, "revision": 2, "synced": True}
    head |= {"age": 0.1, "hops": 0, "staleFor": 0.1}
    written = {str(entry.key): json.loads(msgspec.json.encode(entry)) for entry in entries}
    return [
        {"type": "hello", "protocol": 1, "cluster": "us", "boot": "b"},
        {"type": "want", "cluster": "eu", "boot": "a", "since": 0},
        {"type": "changes", "head": head, "since": 0, "entries": written, "removed": ["x"]},
        {"type": "beat", "heads": [head | {"number": 3, "answers": "AAAA"}]},
    ]


_CONVERSATION = json.dumps(conversation())


def _places(value):
    keys = list(value) if isinstance(value, dict) else range(len(value))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


def mutated(data):
    """Each three bytes put an odd value somewhere. After a newline comes a frame as it is."""
    edits, _, raw = data.partition(b"\n")
    messages = json.loads(_CONVERSATION)
    places = list(_places(messages))
    odd = [*ODD, raw.decode("utf-8", "replace")]
    for at in range(0, min(len(edits), 18) - 2, 3):
        holder, key = places[int.from_bytes(edits[at : at + 2]) % len(places)]
        holder[key] = odd[edits[at + 2] % len(odd)]
    return [json.dumps(message).encode() for message in messages] + [raw] * bool(raw)


@lru_cache(maxsize=1024)
def _query(name, kind):
    return dns.message.make_query(name, kind).to_wire()


def check(frames):
    """Returns the engine. The link may close; nothing else may go wrong."""
    engine, server = Engine(config_for("eu", ("eu", "us", "ap")), "a", 0), Server({})
    engine.publish({c.key: c for c in (claim("eu", host) for host in (OURS, *POLICIES))})
    engine.set_source(SYNCED)
    link = engine.open_link("us")
    try:
        for frame in frames:
            link.receive(frame, 0)
    except ProtocolError:
        pass
    for now in (0, 2, 31):  # The peer is heard, silent, and no longer waited for.
        parts_of(engine).fleet.now = now  # Or the leap would be taken for a freeze.
        effects = engine.step(now, WALL + now)
        assert not effects.failures
        for probe in effects.start:
            assert 0 < probe.check.port < 65536
            assert 0.01 <= min(probe.check.interval, probe.check.timeout) < math.inf
        if effects.table:
            server.table.apply(effects.table)
            for name in effects.table.nodes:
                for kind in ("A", "AAAA"):
                    assert server.responder.respond(_query(name, kind), bytes([10, 0, 0, 1]), False)
        while link.next_frame():
            pass
    # A peer may drain our site, but do nothing else to a host that it does not claim.
    assert server.addresses(OURS) == [ADDRESS["eu"]] or engine.view.decisions[OURS].sites[0].drains
    assert not server.responder.lookup.problems
    snapshot = engine.view.snapshot()
    for tag, saved in reread(snapshot).clusters.items():
        assert tuple(entries_of(saved).values()) == snapshot.clusters[tag].entries
    return engine
