"""What `explain` says of probes, lost peers, holds and k8gb, on engines in virtual time."""

import re

from msgspec.structs import replace

from gslbdns.cli.explain import format_explanation
from gslbdns.model.policy import Failback, Policy
from gslbdns.policy.explain import explain
from tests.lab.virtual import ADDRESS, FAILOVER, HOST, HTTP, STALE, VirtualFleet


def explained(fleet, polled=()):
    engine = fleet["us"].engine
    contacts = {tag: engine.view.cluster(tag).contact for tag in fleet.tags}
    return "\n".join(
        format_explanation(
            explain(
                engine.view.decisions[HOST], engine.view.evidence(HOST), contacts, polled=polled
            )
        )
    )


def test_a_failed_probe_is_shown_with_each_vote_and_no_secret():
    probe = replace(HTTP, path="/up?key=hunter2", headers=(("X-Key", "hunter2"),))
    fleet = VirtualFleet.serving(replace(FAILOVER, probe=probe))
    fleet.status[ADDRESS["eu"]] = 503
    fleet.run(5)
    text = explained(fleet)
    assert "eu is out: its probes fail." in text
    assert "from us: fail, HTTP 503" in text
    assert re.search(
        r"from eu: fail, HTTP 503, [^;]* ago, not counted, as the address is its own", text
    )
    assert "on port 80 at /up, every 1 s." in text
    assert "hunter2" not in text


def test_a_lost_link_reads_differently_from_a_lost_site():
    fleet = VirtualFleet.serving()
    fleet.kill("eu")
    fleet.run(6)
    assert "eu is in: it is healthy.\n    Nobody hears its cluster." in explained(fleet)
    assert f"{ADDRESS['eu']} is shown to be alive (from ap: pass, HTTP 200" in explained(fleet)
    fleet.lose("eu")
    fleet.run(10)
    assert "eu is out: its cluster is lost, and no probe shows" in explained(fleet)


def test_last_known_readiness_and_failing_open_are_named():
    fleet = VirtualFleet.serving()
    for tag in fleet.tags:
        fleet.set_ready(tag, 0)
    fleet.set_source(fleet["eu"], STALE)
    fleet.run(2)
    text = explained(fleet)
    assert text.startswith(f"{HOST} answers {ADDRESS['eu']} (eu), failing open")
    assert "its readiness is the last known" in text


def test_a_manual_hold_names_the_command_that_ends_it():
    fleet = VirtualFleet.serving(replace(FAILOVER, failback=Failback("Manual")))
    for ready in (0, 1):
        fleet.set_ready("eu", ready)
        fleet.run(3)
    assert f"eu failed, and is held out until `gslbdns failback {HOST}` is run." in explained(fleet)


def test_weights_are_shown_as_shares():
    text = explained(VirtualFleet.serving(Policy(weights=(("eu", 3), ("us", 1)))))
    assert "(eu) in 75% of answers" in text
    assert "ap is out: it is healthy, but its weight is 0." in text


def test_nothing_is_said_of_the_pods_of_a_cluster_that_runs_k8gb():
    fleet = VirtualFleet.serving()
    assert f"gives {ADDRESS['eu']} for localtargets-{HOST}." in explained(fleet, ["eu"])
    fleet.set_ready("eu", 0)
    fleet.run(1)
    text = explained(fleet, ["eu"])
    assert "eu is out: it is down, or lacks the host.\n    It runs k8gb" in text
    assert "gives no address" in text
    assert "pods" not in text
