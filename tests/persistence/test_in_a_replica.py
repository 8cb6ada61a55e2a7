"""When a replica writes the ledger and hosts ConfigMaps, and what it does if it cannot."""

import asyncio
import base64
import json

import pytest

from gslbdns.config.reader import read_config
from gslbdns.model.entries import Drain
from gslbdns.model.keys import ClaimKey, parse_key
from gslbdns.persistence.format.document import DATA_KEY, to_config_map
from gslbdns.persistence.format.ledger import LedgerHeader, pack_ledger
from gslbdns.runtime.replica import Replica
from gslbdns.runtime.serve import open_store
from tests.controller.plane import CRDS, HOME
from tests.lab import objects
from tests.lab.virtual import parts_of
from tests.lab.waiting import async_wait_for, wait_for
from tests.persistence.documents import finish
from tests.persistence.stored import StoredConfigMaps

HERE, THERE = "127.0.1.1", "127.0.2.1"
QUICK = {"leaseSeconds": 3, "heartbeatSeconds": 1}


@pytest.fixture(scope="module")
def plane(bare_plane):
    bare_plane.start(CRDS)
    return bare_plane


@pytest.fixture
def config_maps(plane):
    stored = StoredConfigMaps(plane.client, HOME)
    stored.delete()
    return stored


def serve(plane, app, **fields):
    return plane.apply(*objects.application("web", app.host, [HERE], app.namespace, **fields))[0]


def drain(plane, app, name="patching"):
    """Returns its key in the ledger."""
    plane.apply(objects.drain(name, app.namespace, site="eu"))
    return parse_key(f"drain/eu/{app.namespace}/{name}")


def last_time(plane, resource, stage="RequestReceived"):
    events = (each for each in plane.audit(stage) if each["objectRef"]["resource"] == resource)
    return max(each["stageTimestamp"] for each in events)


def config_map_writes(plane, since):
    return [name for kind, name in plane.writes()[since:] if kind == "configmaps"]


def test_it_holds_no_header_and_is_not_written_for_pods_or_a_new_leader(plane, config_maps, app):
    probe = {"protocol": "HTTP", "headers": {"X-Key": "s3cret"}}
    serve(plane, app, probe=probe)
    with plane.replica(controller=QUICK) as first:
        key = drain(plane, app)
        config_maps.until_state("eu", key, "active")
        config_maps.until_hosts("eu", app.host)
        assert app.host in config_maps.text("hosts")
        stored = [json.dumps(plane.client.get(obj)) for obj in config_maps.objects.values()]
        assert "s3cret" not in str([*stored, config_maps.text("hosts"), config_maps.text("ledger")])
        assert not config_maps.entries("eu")[ClaimKey(app.host)].valid

        since = len(plane.writes())
        for ready in 3, 0, 2, 0:
            plane.apply(objects.endpoint_slice("web", ready, 1, app.namespace))
            first.wait_until(lambda r=ready: endpoints(first, app.host) == r)
        plane.writes_during_renewals(5)
    with plane.replica(controller=QUICK) as second:
        wait_for(lambda: plane.leader() == second.folder.name)
        plane.writes_during_renewals(2)
        assert second.faults() == []
    assert config_map_writes(plane, since) == []


def endpoints(replica, host):
    [row] = [row for row in replica.system("hosts")["items"] if row["host"] == host]
    return row["sites"][0]["endpoints"]


def test_a_drain_overtakes_the_statuses_and_all_is_written_before_the_lease_goes(
    plane, config_maps, app
):
    gslb = serve(plane, app)
    waiting = plane.apply(*(objects.gslb(f"idle-{n}", app.namespace) for n in range(60)))
    with plane.replica(controller=QUICK | {"writesPerSecond": 1}) as replica:
        config_maps.until_state("eu", drain(plane, app), "active")
        assert not all(plane.client.get(each).get("status") for each in waiting)
        config_maps.until_hosts("eu", app.host)

        # The second change comes while the writer pauses after the first.
        plane.give_address(objects.ingress("web", app.host, namespace=app.namespace), THERE)
        wait_for(lambda: config_maps.entries("eu")[ClaimKey(app.host)].site.addresses == (THERE,))
        plane.client.delete(gslb)
        key = drain(plane, app, "last")
        replica.expect(app.host, "NXDOMAIN")
        replica.wait_until(lambda: str(key) in str(replica.system("drains")))
    assert ClaimKey(app.host) not in config_maps.entries("eu")
    assert config_maps.states("eu")[key] == "active"
    assert last_time(plane, "configmaps", "ResponseComplete") < last_time(plane, "leases")
    for each in waiting:
        plane.client.delete(each)


def test_a_damaged_object_is_replaced_and_a_newer_one_is_left_alone(plane, config_maps, app):
    serve(plane, app)
    damaged = {"data": {"format": "1"}, "binaryData": {DATA_KEY: base64.b64encode(b"?").decode()}}
    _, newer = plane.apply(
        config_maps.objects["hosts"] | damaged,
        config_maps.objects["ledger"] | {"data": {"format": "2"}},
    )
    key = drain(plane, app)
    with plane.replica(controller=QUICK) as replica:
        config_maps.until_hosts("eu", app.host)
        assert "gslbdns-hosts-default: it cannot be used" in replica.log()
        [fault] = replica.wait_until(lambda: len(found := replica.faults()) == 1 and found)
        assert "its format is 2" in fault["problem"]
        assert plane.client.get(newer) == newer

        plane.client.delete(newer)
        config_maps.until_state("eu", key, "active")
        replica.wait_until(lambda: replica.faults() == [])


def test_without_the_permission_there_is_one_fault_and_nothing_stored_is_lost(
    plane, config_maps, app
):
    gslb = serve(plane, app)
    foreign = Drain("us", HOME, "elsewhere", "eu", app.host, operator=True, uid="1", epoch=1)
    document = finish(pack_ledger(LedgerHeader("eu"), [foreign]))
    plane.apply(config_maps.objects["ledger"] | to_config_map(document.data))
    plane.grant("controller", without="configmaps")
    try:
        with plane.replica(controller=QUICK) as replica:
            plane.until_reason(gslb, "Serving")
            assert replica.answer(f"no.{app.host}") == "NXDOMAIN"
            [fault] = replica.faults()
            assert "[gslbdns-ledger-default, gslbdns-hosts-default]" in fault["remedy"]
            key = drain(plane, app)

            plane.grant("controller")
            config_maps.until_state("eu", key, "active")
            assert config_maps.states("eu")[foreign.key] == "active"
            replica.wait_until(lambda: replica.faults() == [])
            assert replica.log().count("may not keep them") == 1
    finally:
        plane.grant("controller")


@pytest.mark.parametrize("slow", ["gslbdns-ledger-default", "gslbdns-hosts-default", "kube-system"])
async def test_a_replica_waits_for_its_config_maps_and_its_identity(plane, config_maps, app, slow):
    path, key = plane.replica().config_file, drain(plane, app)
    config, answered = read_config(path), asyncio.Event()
    store = open_store(config.source)
    get = store.get

    async def delayed(kind, key):
        if key.name == slow:
            await answered.wait()
        return await get(kind, key)

    store.get = delayed
    replica = Replica(path, config, store)
    engine, features = replica.engine, replica.features

    async def watch():
        await store.watch(replica.kinds, replica.inputs)

    for job in replica.drive, watch, features["memory"].run, features["identity"].run:
        replica.supervisor.restarting(job.__qualname__, job)
    try:
        await async_wait_for(lambda: replica.source.synced)
        beats = parts_of(engine).fleet.heartbeats
        await async_wait_for(lambda: parts_of(engine).fleet.heartbeats >= beats + 2)
        assert (engine.view.state.ready, engine.view.source.synced, engine.view.drains) == (
            False,
            False,
            {},
        )
        answered.set()
        await async_wait_for(lambda: engine.view.state.ready and key in engine.view.drains)
        assert parts_of(engine).fleet.installation
    finally:
        await replica.supervisor.stop()
        await store.close()
