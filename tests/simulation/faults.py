"""What can go wrong. Each fault takes the history, a cluster, and another cluster."""

from dataclasses import dataclass, replace

from gslbdns.fleet.transport.link import SILENCE_SECONDS
from gslbdns.model.entries import Drain, Lift
from tests.lab.virtual import WALL
from tests.simulation.clusters import DRAINED, REFUSED, TIMEOUT, nth_address

BALANCERS = (TIMEOUT, TIMEOUT, REFUSED, 301, 403, 404, 500, 502, 503, 503, 504)
UNREAD = ("no API", "still listing", "unread endpoints", "unread Gslbs")


@dataclass(eq=False)
class MadeDrain:
    entry: Drain
    backup: object = None
    """Its cluster's ConfigMaps, in a backup that has the object too."""
    lift: Lift | None = None
    ended: bool = False


# The site.


def flap(history, cluster, _):
    cluster.pods = not cluster.pods


def ingress(history, cluster, _):
    cluster.ingress = not cluster.ingress
    cluster.without_ingress = history.random.choice(BALANCERS)


def lose_cluster(history, cluster, other):
    """Its load balancer outlives it."""
    stop_gslbdns(history, cluster, other)
    cluster.ingress, cluster.without_ingress = False, history.random.choice(BALANCERS)


def recover_unheard(history, cluster, other):
    """It last reports unready pods. Then they recover, and the other cluster's fail."""
    cluster.pods = False
    history.run(1)
    stop_gslbdns(history, cluster, other)
    cluster.pods, other.pods = True, False


def throttle(history, cluster, _):
    cluster.throttles = not cluster.throttles


def blank_status(history, cluster, _):
    cluster.blank = not cluster.blank


def lookups(history, cluster, _):
    cluster.resolves = not cluster.resolves


def move(history, cluster, _):
    """To a load balancer whose name may not exist yet. The old one is deleted."""
    left = history.left_addresses[cluster.tag]
    left.append(cluster.address)
    cluster.address = nth_address(cluster.tag, len(left))
    cluster.balancer_name = f"lb{len(left)}.{cluster.tag}.example.net"
    cluster.resolves = history.random.random() < 0.4


# Replicas.


def crash(history, cluster, _):
    if replicas := history.fleet.replicas_of(cluster):
        history.end(history.random.choice(replicas))


def stop_gslbdns(history, cluster, _):
    for replica in history.fleet.replicas_of(cluster):
        history.end(replica)


def restart(history, cluster, other):
    """In the same pod, with its saved state, or in a new one."""
    crash(history, cluster, other)
    source = history.random.choice(["current"] * 3 + list(UNREAD))
    history.boot(cluster, source, same_pod=history.random.random() < 0.5)


def roll(history, cluster, _):
    old = history.fleet.replicas_of(cluster)
    history.boot(cluster, history.random.choice(["current", "still listing"]))
    history.run(history.random.choice([0.25, 1, 2]))
    for replica in old:
        history.end(replica)


def replace_every_pod(history, *_):
    running = [c for c in history.fleet.clusters.values() if history.fleet.replicas_of(c)]
    for cluster in running:
        stop_gslbdns(history, cluster, None)
    for cluster in running:
        history.boot(cluster)


def api(history, cluster, other):
    """One replica or all lose the API, or find it again."""
    replicas = history.fleet.replicas_of(cluster)
    for replica in history.random.sample(
        replicas, min(len(replicas), history.random.randint(1, 2))
    ):
        history.fleet.set_source(replica, "stale" if replica.source == "current" else "current")
    if history.random.random() < 0.5:
        history.random.choice([flap, flap, ingress])(history, cluster, other)


def clone(history, *_):
    """A backup is restored beside the original, with its Secret, objects and ConfigMaps."""
    fleet = history.fleet
    if fleet.clone is None:
        original = fleet.clusters[history.cloned_tag]
        fleet.clone = replace(
            original,
            identity=history.random.choice("az") + "-clone",
            address=nth_address(original.tag, 200),
            is_clone=True,
            pods=True,
            ingress=True,
            blank=False,
            balancer_name="",
            objects=dict(original.objects),
        )
        history.boot(fleet.clone)


# The network.


def one_way(history, cluster, other):
    history.fleet.blocked.add((cluster.tag, other.tag))
    history.fleet.half_open_until = history.fleet.now + SILENCE_SECONDS


def cut(history, cluster, other):
    history.fleet.cut(cluster.tag, other.tag)


def isolate(history, cluster, _):
    """Its links, and its probes in both directions."""
    for other in set(history.fleet.tags) - {cluster.tag}:
        history.fleet.cut(cluster.tag, other)
        history.fleet.unreachable |= {(cluster.tag, other), (other, cluster.tag)}


def delay(history, cluster, other):
    """A fleet with slow links does not choose a short `lostAfterSeconds`."""
    shortest = min(each.lost_after for each in history.fleet.clusters.values())
    seconds = history.random.choice([0.25, 0.5]) * min(shortest / 4, 1)
    history.fleet.delays[cluster.tag, other.tag] = seconds


def block_probes(history, cluster, other):
    history.fleet.cannot_probe ^= {history.random.choice([cluster, other]).tag}


def heal(history, *_):
    for broken in (history.fleet.blocked, history.fleet.unreachable, history.fleet.delays):
        broken.clear()


# Drains.


def drain(history, _, maker):
    random, name = history.random, f"work-{len(history.drains)}"
    lasts = random.choice([None, 8, 7200]) if history.clocks_mostly_agree else None
    entry = Drain(
        maker.tag,
        "shop",
        name,
        random.choice(["eu", "eu", "eu", "us"]),
        DRAINED,
        expires=lasts and WALL + history.fleet.now + lasts,
        uid=f"uid-{name}",
        last_resort=random.random() < 0.4,
    )
    if len(history.drains) < 2:
        maker.objects[entry.key] = entry
        history.drains.append(made := MadeDrain(entry))
        history.run(random.choice([0, 1]))
        made.backup = maker.config_maps
        if entry.last_resort and random.random() < 0.5:
            for cluster in history.fleet.clusters.values():
                cluster.pods &= cluster.tag == entry.site


def lift(history, cluster, _):
    """As `gslbdns undrain` does it, from any cluster, with an object that soon goes."""
    for made in history.drains[-1:]:
        if not made.ended:
            made.ended, made.lift = True, Lift("shop", "undrain", (f"{made.entry.key}@1",))
            cluster.objects[made.lift.key] = made.lift
            history.run(2)
            del cluster.objects[made.lift.key]


def delete_drain(history, *_):
    for made in history.drains[:1]:
        made.ended = True
        history.fleet.clusters[made.entry.cluster].objects.pop(made.entry.key, None)


def restore_backup(history, *_):
    """A Drain is deleted, and then is back with its uid, and the ConfigMaps are as old."""
    for made in history.drains[:1]:
        cluster = history.fleet.clusters[made.entry.cluster]
        delete_drain(history)
        history.run(history.random.choice([1, 4]))
        stop_gslbdns(history, cluster, None)
        cluster.objects[made.entry.key], cluster.config_maps = made.entry, made.backup
        history.boot(cluster)


FAULT_GROUPS = {
    "sites": (flap, flap, ingress, lose_cluster, stop_gslbdns, restart, recover_unheard),
    "sources": (api, api, restart, restart, crash, flap, ingress),
    "links": (one_way, cut, cut, isolate, delay, heal, flap),
    "addresses": (blank_status, blank_status, lookups, lookups, move, restart, roll),
    "probes": (block_probes, block_probes, throttle, ingress, flap),
    "persistence": (replace_every_pod, roll, restart, lose_cluster, stop_gslbdns, flap),
    "drains": (drain, drain, drain, lift, delete_drain, restore_backup, replace_every_pod, roll),
    "clones": (clone, clone, roll, roll, restart),
}
"""A history draws on a few, so that faults which bear on each other often meet."""
