"""Histories on real replicas, while a client asks every one of them without pause."""

import signal
import threading
import time
from contextlib import contextmanager, suppress

import dns.exception
import pytest

from tests.cli.running import ADDRESSES, at, cli, put
from tests.lab.preloads import skewed_clock
from tests.lab.replica import ZONE, Fleet

TTL = 2
HOST, FENCED, VIEWED = (f"{name}.{ZONE}" for name in ("db", "fenced", "viewed"))
SITE_AT = {address: tag for tag, address in ADDRESSES.items()}
BARRED = {FENCED: set(SITE_AT) - {ADDRESSES["eu"]}, VIEWED: {"10.9.0.1"}}


def exclusive(promotion):
    tiers = [["eu"], ["us"]]
    return {
        "type": "failover",
        "tiers": tiers,
        "dnsTtlSeconds": TTL,
        "exclusive": {"promotion": promotion},
    }


@contextmanager
def watched(fleet):
    """Asserts the rules afterwards. Yields HOST's answers, and when each was asked and given."""
    answers, wrong, stop = [], [], threading.Event()

    def ask(replica):
        while not stop.wait(0.02):
            with suppress(OSError, dns.exception.DNSException):
                asked, found = time.monotonic(), replica.answer(HOST, timeout=0.3)
                if isinstance(found, set):
                    answers.extend((asked, time.monotonic(), SITE_AT[each]) for each in found)
                for host, barred in BARRED.items():
                    if barred.intersection(replica.answer(host, timeout=0.3)):
                        wrong.append(host)

    threads = [threading.Thread(target=ask, args=(replica,)) for replica in fleet]
    for thread in threads:
        thread.start()
    try:
        yield answers
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert not wrong
    last_asked = {}
    for asked, given, site in sorted(answers):
        assert all(given - then > TTL for other, then in last_asked.items() if other != site)
        last_asked[site] = asked


def populate(replica, promotion, ready=1):
    put(replica, "db", exclusive(promotion), ready=ready)
    region = {"networks": ["127.0.0.0/8"], "sites": ["eu"], "strict": True}
    put(replica, "fenced", {"type": "geoip", "regions": [region]}, ready=ready)
    view = {"name": "inside", "networks": ["10.0.0.0/8"], "addresses": ["10.9.0.1"]}
    put(replica, "viewed", None, views=[view], ready=ready)


@pytest.mark.parametrize("number", range(3))
def test_a_history(tmp_path, number):
    """Each fault hits the active site's cluster, and lasts until the others have moved on."""
    each = {"us": {"env": skewed_clock(tmp_path, 600)}}
    fleet = Fleet(tmp_path, proxied=True, stateDirectory="state", each=each)

    @contextmanager
    def parted(replica):
        links = [(replica.cluster, other.cluster) for other in fleet if other is not replica]
        for one, other in links:
            fleet.proxies[one, other].freeze()
            fleet.proxies[other, one].freeze()
        yield
        replica.expect(HOST, "SERVFAIL")
        for link in links:
            fleet.mend(*link)

    @contextmanager
    def main_process_frozen(replica):
        replica.processes()[0].send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            replica.processes()[0].send_signal(signal.SIGCONT)

    @contextmanager
    def replaced_without_state(replica):
        replica.kill()
        yield
        (replica.folder / "state/vote.json").unlink()
        replica.start()

    @contextmanager
    def unready(replica):
        populate(replica, "Majority", ready=0)
        yield
        populate(replica, "Majority")

    faults = [
        parted,
        main_process_frozen,
        replaced_without_state,
        unready,
        main_process_frozen,
        parted,
    ]
    for replica in fleet:
        populate(replica, "Majority")
    with fleet, watched(fleet) as answers:
        active = "eu"
        for fault in faults[2 * number : 2 * number + 2]:
            fleet.expect(HOST, {ADDRESSES[active]})
            following = "us" if active == "eu" else "eu"
            fleet["ap"].wait_until(lambda: fleet["ap"].metric("gslbdns_voter_heard") == 3, "votes")
            with fault(fleet[active]):
                fleet["ap"].expect(HOST, {ADDRESSES[following]})
            active = following
        fleet.expect(HOST, {ADDRESSES[active]})
        assert fleet["ap"].metric("gslbdns_active_site_epoch", site=active) == 3
    assert {site for _, _, site in answers} == {"eu", "us"}


def test_two_clusters_and_a_witness_are_promoted_by_hand(tmp_path):
    fleet = Fleet(tmp_path, ("eu", "us", "vm"), stateDirectory="state")
    for replica in fleet:
        replica.configure(fleet=replica.config["fleet"] | {"witnesses": ["vm"]})
    eu, us = fleet["eu"], fleet["us"]
    for replica in (eu, us):
        populate(replica, "Manual")
    with fleet, watched(fleet):
        fleet.expect(HOST, {ADDRESSES["eu"]})
        assert us.answer(ZONE, "NS") == {f"ns-eu.{ZONE}.", f"ns-us.{ZONE}."}
        assert "is not exclusive" in cli("promote", FENCED, "us", *at(us), code=1).err
        assert "use one of eu, us" in cli("promote", HOST, "vm", *at(us), code=1).err
        assert (
            "never split" in cli("drain", "eu", "--host", HOST, "--percent=5", *at(us), code=1).err
        )
        assert "no healthy site" in cli("drain", "eu", "--host", HOST, *at(us), code=1).err

        eu.kill()
        us.expect(HOST, "SERVFAIL")
        assert "its active site, eu, is not usable" in cli("explain", HOST, "--server", us.url).out
        assert "in epoch 2" in cli("promote", HOST, "us", *at(us)).out
        us.expect(HOST, {ADDRESSES["us"]})
        assert not [path for path in us.manifests.rglob("*") if path.name.startswith("promotion")]

        fleet["vm"].kill()
        us.expect(HOST, "SERVFAIL")
        us.wait_until(lambda: us.metric("gslbdns_lease_seconds") == 0, "the lease's end")
        assert "does not hear a majority" in cli("promote", HOST, "us", *at(us), code=1).err
        cli("promote", HOST, "us", "--force", *at(us))
        us.expect(HOST, {ADDRESSES["us"]})

        eu.start()
        fleet["vm"].start()
        eu.expect(HOST, {ADDRESSES["us"]})
        cli("promote", HOST, "eu", "--wait", *at(eu))
        assert eu.answer(HOST) == us.answer(HOST) == {ADDRESSES["eu"]}


def test_without_a_store_the_host_says_why_it_is_not_answered(tmp_path):
    fleet = Fleet(tmp_path, ("eu", "us"))
    put(fleet["eu"], "db", exclusive("Manual"))
    with fleet:
        explained = cli("explain", HOST, "--server", fleet["us"].url).out
        assert fleet["us"].answer(HOST) == "SERVFAIL"
    assert "eu, us cannot store a vote" in explained
