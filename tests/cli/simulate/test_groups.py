"""Simulating one of each group of equivalent hosts gives the same report as simulating all."""

import random

import pytest

from gslbdns.cli.simulate import run as run_module
from tests.cli.simulate.git import ZONE, config, report, write
from tests.lab import objects


def cluster(tag, address, chance):
    for number in range(48):
        name, namespace = f"h{number}", ("red", "blue")[number % 2]
        # The clusters disagree, so the age decides.
        strategy = {"type": "failover", "primaryGeoTag": tag}
        created = {"creationTimestamp": f"{chance.randrange(2000, 2030)}-01-01T00:00:00Z"}
        yield from objects.application(
            name,
            f"{name}.{ZONE}",
            [address],
            namespace,
            ready=int(chance.random() < 0.9),
            strategy=strategy,
            metadata=created,
            probe={"protocol": "HTTP"} if number % 3 else None,
        )
    yield objects.drain("tenant", "red", site="us")
    yield objects.drain("one", site="eu", host=f"h5.{ZONE}")


@pytest.mark.parametrize("limit", [50_000, 20])
def test_the_report_is_the_same(monkeypatch, limit):
    chance = random.Random(7)
    for tag, peer, address in (("eu", "us", "192.0.2.1"), ("us", "eu", "192.0.2.2")):
        settings = config(tag, peer, probes={"limit": limit})
        write(**{tag: settings, f"{tag}-apps": list(cluster(tag, address, chance))})
    words = "eu.yaml us.yaml eu=eu-apps.yaml us=us-apps.yaml --each lose --each isolate"
    words += f" --drain eu:h7.{ZONE} --cut eu:us"
    find, skipped = run_module.equivalent_hosts, []

    def counted(*arguments):
        skipped.append(len(equivalents := find(*arguments)))
        return equivalents

    monkeypatch.setattr(run_module, "equivalent_hosts", counted)
    quick = report(words)
    monkeypatch.setattr(run_module, "equivalent_hosts", lambda *_: {})
    assert quick == report(words)
    assert (min(skipped) > 20) == (limit > 20)
