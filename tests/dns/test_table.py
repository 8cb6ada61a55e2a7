from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from gslbdns.dns.records import wire_name
from gslbdns.dns.table import Table, encode_changes
from gslbdns.model.answer import Answer, Cut, Node, TableState
from tests.dns.zones import INNER, STATE, ZONE, Server, host, pool

LABELS = ["a", "b.a", "c.b.a", "*.a", "*.b.a", "deep", "in.deep", "x.in.deep"]
HOSTS = [f"{labels}.z.test" for labels in LABELS]
ASKED = [*HOSTS, *(f"q.{name}" for name in HOSTS), "z.test"]
NODES = st.sampled_from([None, None, host("192.0.2.1"), host("192.0.2.2")])
SLICES = st.lists(st.dictionaries(st.sampled_from(HOSTS), NODES, max_size=4), max_size=3)
ZONES = st.sampled_from([(ZONE,), (ZONE, INNER), (INNER,)])


def everything(server):
    return [server.responder.lookup.find(_wire(name), 1, bytes(4))[0] for name in ASKED]


def said(server):
    return [(reply.rcode, reply.body) for reply in everything(server)]


def _wire(name):
    return b"".join(bytes([len(x)]) + x.encode() for x in name.split(".")) + b"\0"


@given(st.lists(st.tuples(SLICES, ZONES, st.integers(0, 3)), max_size=6))
def test_an_update_is_unseen_until_its_commit_and_then_equals_a_fresh_table(history):
    server, nodes = Server({}), {}
    for slices, zones, swept in history:
        before = said(server)
        for changes in slices:
            server.table.stage(encode_changes(changes.items()))
            server.table.sweep(swept)
            nodes.update(changes)
            assert said(server) == before
        state = TableState(zones, ready=True, complete=True)
        server.table.commit(state)
        assert said(server) == said(Server(nodes, state))
    server.apply(dict.fromkeys(HOSTS), TableState())
    assert list(server.table.entries) == [b"\0"]
    assert not server.table._contents


def test_names_with_one_node_each_keep_their_own_rotation_count_and_zone():
    node = host("192.0.2.1", "192.0.2.2")
    server = Server(dict.fromkeys(["a.z.test", "b.z.test", "c.in.deep.z.test"], node))
    asked = ["a.z.test", "b.z.test", "a.z.test", "b.z.test", "a.z.test"]
    assert [server.addresses(name)[0][-1] for name in asked] == list("11221")
    counts = {served.host: n for served, n in server.responder.counters.take().answers}
    assert counts == {"a.z.test": 3, "b.z.test": 2}
    assert server.says("a.z.test", "MX")[1].startswith("z.test. ")
    assert server.says("c.in.deep.z.test", "MX")[1].startswith("in.deep.z.test. ")


def test_an_alias_that_the_apex_shares_is_refused_only_there():
    server = Server(dict.fromkeys(["z.test", "a.z.test"], Node(Answer(30, cname="x.example"))))
    assert [server.says(name)[0] for name in ("a.z.test", "z.test")] == ["NOERROR", "SERVFAIL"]


def test_names_with_one_weighted_node_do_not_all_start_at_one_site():
    node = Node(Answer(30, (pool("eu", "192.0.2.1", weight=3), pool("us", "192.0.2.2"))))
    names = [f"h{number}.z.test" for number in range(100)]
    server = Server(dict.fromkeys(names, node))
    assert 73 <= [server.addresses(name) for name in names].count(["192.0.2.1"]) <= 77


def test_a_suspended_table_is_servfail_until_the_next_commit(server):
    server.table.suspend()
    assert server.says("app.z.test") == ["SERVFAIL"]
    server.table.commit()
    assert server.table.state == STATE
    assert server.addresses("four.z.test") == ["192.0.2.4"]


def test_the_table_and_its_state_find_the_same_highest_cut_within_a_zone():
    high, low = (Cut(name, 60, ("ns.example.com",), ()) for name in ("b.z.test", "a.b.z.test"))
    zones = tuple(replace(ZONE, name=name) for name in ("z.test", "in.b.z.test"))
    table, state = Table(), TableState(zones=zones, cuts=(low, high))
    table.commit(state)
    cuts = dict.fromkeys(("b.z.test", "a.b.z.test", "x.a.b.z.test"), high)
    for name in *cuts, "z.test", "xb.z.test", "in.b.z.test", "x.in.b.z.test", "other.test":
        assert table.cut_above(wire_name(name)) == state.cut_above(name) == cuts.get(name)
