"""Claims and holds to store, and the documents that they make."""

import random
import string
from datetime import UTC, datetime

from gslbdns.model.entries import Claim, Hold, Site
from gslbdns.model.objects import Key
from gslbdns.model.policy import Check, Failback, Policy
from gslbdns.persistence.format.hosts import pack_hosts, unpack_hosts

TAGS = tuple(f"region-{n}" for n in range(10))
INGRESS_CHECK = Check("HTTPS", 443)


def finish(work):
    while True:
        try:
            next(work)
        except StopIteration as done:
            return done.value


def packed(clusters, **options):
    return finish(pack_hosts("eu", clusters, **options))


def round_trip(clusters, **options):
    data = packed(clusters, **options).data
    return {tag: list(unpack_hosts(data, tag)) for tag in clusters}


def claim(tag="eu", host="web.example.com", namespace="shop", *, site=(), **fields):
    site = {"addresses": ("192.0.2.1",), "ready": True, "endpoints": 1, **dict(site)}
    fields = {"created": "2024-05-01T10:00:00Z", "liveness_probe": INGRESS_CHECK, **fields}
    owner = Key("core.gslbdns.io", "Gslb", namespace, "web")
    return Claim(host, owner, Site(tag, **site), **fields)


def random_text(chance, length):
    return "".join(chance.choices(string.ascii_lowercase + string.digits, k=length))


def large_fleet(hosts, tags=TAGS):
    """Every cluster claims every host, at a time of its own, behind one of 20 load balancers.
    Hosts, Gslbs and paths have unrelated random names, and one host in ten has settings that
    differ between clusters."""
    chance = random.Random(1)
    namespaces = [random_text(chance, 12) for _ in range(500)]
    manual = Failback("Manual")
    policies = [
        Policy("failover", ttl, tiers=((tag,),), failback=manual)
        for ttl in (5, 30, 60)
        for tag in tags
    ]
    sites = {
        tag: [Site(tag, (f"198.51.{n}.{last}",), True, 3) for last in range(20)]
        for n, tag in enumerate(tags)
    }
    clusters = {tag: [] for tag in tags}
    for number in range(hosts):
        host = f"{random_text(chance, 24)}.cloud.example.com"
        owner = Key("core.gslbdns.io", "Gslb", chance.choice(namespaces), random_text(chance, 16))
        policy, check = chance.choice(policies), Check("HTTPS", 443, f"/{random_text(chance, 6)}")
        for tag in tags:
            at = datetime.fromtimestamp(1_600_000_000 + chance.randrange(10**8), UTC)
            policy = policy if number % 10 else chance.choice(policies)
            site, created = chance.choice(sites[tag]), at.strftime("%Y-%m-%dT%H:%M:%SZ")
            clusters[tag].append(
                Claim(host, owner, site, policy, created=created, liveness_probe=check)
            )
    return clusters


def holds_on(claims):
    chance = random.Random(2)
    boots = tuple(random_text(chance, 16) for _ in range(2))
    return [
        Hold(
            each.host,
            each.policy.tiers[0],
            chance.randrange(1, 9),
            "Manual",
            state="provisional",
            boots=boots,
            changed=1_700_000_000 + chance.random() * 10**6,
        )
        for each in claims
    ]
