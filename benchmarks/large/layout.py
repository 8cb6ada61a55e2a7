"""What each of ten clusters runs."""

from tests.lab import objects
from tests.lab.replica import ZONE

TAGS = tuple(f"c{number}" for number in range(10))
PRIMARY, MEASURED, *OTHERS = TAGS
ADDRESS = {tag: f"127.0.1.{number}" for number, tag in enumerate(TAGS, 1)}
ENDPOINTS = 10
CHANGES_PER_SECOND = 200
QUERIES_PER_SECOND = 10_000
QUICK = 1
"""The least `lostAfterSeconds`."""
CANARY = "canary"
"""The one application whose primary is the measured cluster."""


def host(name: str) -> str:
    return f"{name}.{ZONE}"


def names(count: int) -> list[str]:
    return [f"app-{number}" for number in range(count)]


def application(name: str, tag: str) -> list[dict]:
    order = [MEASURED, OTHERS[0]] if name == CANARY else [PRIMARY, MEASURED]
    strategy = {"type": "failover", "tiers": [[site] for site in order]}
    gslb, ingress, service, endpoints = objects.application(
        name, host(name), [ADDRESS[tag]], ready=ENDPOINTS, strategy=strategy
    )
    service["spec"]["clusterIP"] = "None"
    del service["status"]
    return [gslb, ingress, service, endpoints]
