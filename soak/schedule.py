"""Chooses the next step. The same seed gives the same steps."""

import random
from collections.abc import Iterator
from itertools import combinations

from soak.model import Model
from soak.script import HOSTS, REPLICAS, SITES, SURVIVOR, Drain, Step, replicas_of

MOST_AT_ONCE = 4
MOST_DRAINS = 2
FAULTS = (
    *("kill", "kill-replica", "lose", "lose-behind-balancer", "freeze"),
    *("cut", "cut", "stop-api", "fill-disk"),
)
ROUTINE = "replace", "replace", "drain", "drain", "rest", "rest"
"""These need no repair, and so happen during the faults."""


def steps(model: Model, seed: int) -> Iterator[Step]:
    """The model must take each step before the next is asked for."""
    chance, deck = random.Random(seed), FAULTS + ROUTINE
    while True:
        # A shuffled deck, so that even a short run meets every fault.
        for action in chance.sample(deck, len(deck)):
            while action in FAULTS and len(_repairs(model)) >= chance.randint(1, MOST_AT_ONCE):
                yield from _repair(model, chance)
            if possible := _drains(model, chance) if action == "drain" else _choices(model, action):
                yield chance.choice(possible)
            for _ in range(chance.randint(1, 2) if action in FAULTS else 0):
                yield _flip(model, chance)


def all_repairs(model: Model) -> Iterator[Step]:
    """Ends every fault. The model must take each step before the next is asked for."""
    while repairs := _repairs(model):
        yield repairs[0]


def _choices(model: Model, action: str) -> list[Step]:
    running = model.running
    mortal = sorted(model.running_sites - {REPLICAS[SURVIVOR]})
    match action:
        case "rest":
            return [Step(action)]
        case "cut":
            pairs = combinations(SITES, 2)
            return [Step(action, *pair) for pair in pairs if frozenset(pair) not in model.cut]
        case "lose-behind-balancer":
            return [Step(action, site, status=each) for site in mortal for each in ("404", "503")]
        case "kill-replica" | "replace":
            sites = {
                "kill-replica": [site for site in SITES if replicas_of(site) <= running],
                "replace": SITES.keys() - model.no_api,
            }
            replicas = sorted(replicas_of(*sites[action]) & running - {SURVIVOR})
            return [Step(action, REPLICAS[replica], replica=replica) for replica in replicas]
    sites = {
        "kill": mortal,
        "lose": mortal,
        "freeze": model.running_sites,
        # What a frozen replica's socket holds of a dead server's last events cannot be foreseen.
        "stop-api": SITES.keys() - model.no_api - model.frozen,
        "fill-disk": SITES.keys() - model.full,
    }
    return [Step(action, site) for site in sorted(sites[action])]


def _drains(model: Model, chance: random.Random) -> list[Step]:
    """Makes or lifts one, in a cluster whose replicas are reading their API."""
    drains, clusters = model.drains, sorted(model.running_sites - model.no_api)
    if len(drains.in_force) >= MOST_DRAINS or (drains.in_force and chance.random() < 0.7):
        return [
            Step("undrain", cluster, drain=drain)
            for drain in sorted(drains.in_force)
            for cluster in clusters
            if all(drains.knows(each, drain) for each in replicas_of(cluster) & model.running)
        ]
    last_resort = chance.random() < 0.3
    return [
        Step("drain", cluster, drain=Drain(drains.made, site, cluster, last_resort))
        for cluster in clusters
        for site in SITES
    ]


def _repairs(model: Model) -> list[Step]:
    broken = {
        "start": [site for site in SITES if replicas_of(site) <= model.dead],
        "restore-ingress": model.dark,
        "thaw": model.frozen,
        "start-api": model.no_api,
        "free-disk": model.full,
    }
    alone = sorted(model.dead & replicas_of(*model.running_sites))
    return [
        *(Step(action, site) for action, sites in broken.items() for site in sorted(sites)),
        *(Step("start-replica", REPLICAS[replica], replica=replica) for replica in alone),
        *(Step("mend", *pair) for pair in sorted(map(sorted, model.cut))),
    ]


def _repair(model: Model, chance: random.Random) -> Iterator[Step]:
    step = chance.choice(_repairs(model))
    if step.action in ("start", "start-replica") and chance.random() < 0.5:
        yield Step("corrupt", step.site, replica=step.replica)
    yield step


def _flip(model: Model, chance: random.Random) -> Step:
    """Draws afresh which of some hosts are down at one site."""
    site = chance.choice(list(SITES))
    if site in model.no_api or chance.random() < 0.3:
        action, hosts, was, share = "flip-routes", HOSTS, model.unrouted[site], 0.2
    else:
        probed = chance.random() < 0.4
        hosts = [host for host in HOSTS if host.probed == probed]
        action, was, share = "flip-pods", model.unready[site], 0.4
    flipped = (host for host in hosts if (chance.random() < share) != (host in was))
    return Step(action, site, hosts=frozenset(flipped))
