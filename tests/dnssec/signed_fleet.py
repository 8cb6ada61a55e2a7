"""Three real replicas on port 53 below a signed example.com, and what their operator does."""

import json
import shutil
from contextlib import contextmanager

import dns.dnssec
from click.testing import CliRunner
from msgspec.structs import replace

from gslbdns.cli.main import cli
from gslbdns.dnssec.key_file import read_keys, write_keys
from tests.lab.dnsworld import PARENT, dns_world
from tests.lab.replica import ZONE, Fleet
from tests.lab.validators import spread
from tests.lab.waiting import wait_for

NAMESERVERS = {"eu": "192.0.2.1", "us": "192.0.2.2", "ap": "192.0.2.3"}
SITES = {"eu": "203.0.113.1", "us": "203.0.113.2", "ap": "203.0.113.3"}


def gslbdns(*arguments, check=True):
    """Run a command on this thread. A new process takes long enough to hide a missing wait."""
    result = CliRunner().invoke(cli, list(map(str, arguments)))
    assert not (check and result.exit_code), f"{result.output}{result.exception!r}"
    return result


class SignedFleet(Fleet):
    """It starts unsigned. `keys` is the operator's folder, of which each cluster gets a copy."""

    def __init__(self, world, folder, zones, **config):
        world.network.add(*NAMESERVERS.values())
        each = {
            tag: {"listen": {"dns": f"{address}:53"}, "nameserver": {"addresses": [address]}}
            for tag, address in NAMESERVERS.items()
        }
        super().__init__(folder, tuple(each), each=each, proxied=True, zones=zones, **config)
        self.world, self.zones, self.keys = world, zones, folder / "keys"
        nameservers = {f"ns-{tag}.{ZONE}": [address] for tag, address in NAMESERVERS.items()}
        world.delegate(ZONE, nameservers, ttl=zones[0]["ttl"])
        self.spread()

    def spread(self, *tags):
        """Send the validators' queries to these clusters, or to all."""
        spread(list(NAMESERVERS.values()), [NAMESERVERS[tag] for tag in tags])

    def init(self, *zones):
        for zone in zones or [ZONE]:
            gslbdns("dnssec", "init", "--out", self.keys, zone)

    def copy_keys(self, *tags, source=None):
        for tag in tags or NAMESERVERS:
            folder = self[tag].folder / "keys"
            folder.mkdir(exist_ok=True)
            for file in (source or self.keys).glob("*.keys"):
                shutil.copy(file, folder / ".new")
                (folder / ".new").replace(folder / file.name)

    def sign(self, *tags):
        """Give these clusters, or all, the keys, and configure each zone that has some."""
        self.copy_keys(*tags)
        signed = {file.stem for file in self.keys.glob("*.keys")}
        zones = [z | {"dnssec": {"keys": "keys"}} if z["name"] in signed else z for z in self.zones]
        for tag in tags or NAMESERVERS:
            self[tag].configure(zones=zones)

    def unconfigure(self):
        for replica in self:
            replica.configure(zones=self.zones)

    def dnskeys(self, tag):
        return {key for rrset in self[tag].ask(ZONE, "DNSKEY").answer for key in rrset}

    def wait_for_cds(self, count=1):
        for replica in self:
            replica.wait_until(
                lambda r=replica: sum(map(len, r.ask(ZONE, "CDS").answer)) == count, "the CDS"
            )

    def put_ds(self, *keys, ttl=None):
        """Replace the parent's DS without gslbdns's help."""
        ttl = ttl or self.zones[0]["ttl"]
        lines = [f"{ZONE}. {ttl} DS {dns.dnssec.make_ds(f'{ZONE}.', k, 'SHA256')}" for k in keys]
        self.world.parent.update("example.com", delete=[f"{ZONE}. DS"], add=lines)

    def parent_ds(self):
        """The key tags in the parent's DS."""
        return {ds.key_tag for rrset in self.world.parent.ask(ZONE, "DS").answer for ds in rrset}

    def dnssec(self, command, *more, zone=ZONE, check=True):
        """Run a command that takes the options of `dnssec status`."""
        parent = PARENT if zone == ZONE else NAMESERVERS["eu"]
        options = "--keys", self.keys, "--server", self["eu"].url, "--parent-server", parent
        return gslbdns("dnssec", command, "--zone", zone, *options, *more, check=check)

    def step(self, zone=ZONE):
        """What `dnssec status` says to do. It is never to repair something."""
        [item] = json.loads(self.dnssec("status", "-o", "json", zone=zone).stdout)["items"]
        return item["step"]

    def next_step(self, zone=ZONE):
        """Ask until the step is neither to wait nor to distribute, which the caller has done."""

        def step():
            step = self.step(zone)
            return step not in ("distribute", "wait") and step

        return wait_for(step, "a step to take", interval=0.1)

    def update_ds(self):
        parent = "--primary", PARENT, "--key-file", self.world.key_file, "--yes"
        gslbdns("delegation", "apply", "--server", self["eu"].url, "--keys", self.keys, *parent)

    @contextmanager
    def cut_off(self, tag):
        """The cluster hears no other, and still answers queries."""
        others = [other for other in NAMESERVERS if other != tag]
        for other in others:
            self.cut(tag, other)
        try:
            yield
        finally:
            for other in others:
                self.mend(tag, other)

    def query_counts(self):
        return {r.cluster: r.metric("gslbdns_dns_queries_total") or 0 for r in self}


@contextmanager
def signed_fleet(folder, zones, objects, *, signed=(), **config):
    """A running fleet. `objects(tag)` gives a cluster's manifests.

    The zones in `signed` have keys from the start, and each has its DS in its parent.
    """
    with dns_world(folder / "world", signed=True) as world:
        fleet = SignedFleet(world, folder, zones, **config)
        for replica in fleet:
            replica.write("objects", *objects(replica.cluster))
        if signed:
            fleet.init(*signed)
            for inner in set(signed) - {ZONE}:
                write_keys(fleet.keys, replace(read_keys(fleet.keys, inner), serves_ds=True))
            fleet.sign()
        with fleet:
            if signed:
                fleet.wait_for_cds()
                fleet.put_ds(*fleet.dnskeys("eu"))
            yield fleet
            for replica in fleet:
                replica.kill()  # An orderly stop takes seconds.


def data(response):
    """The answer section less its signatures, as a set of `type data` lines."""
    return {
        f"{rrset.rdtype.name} {record}"
        for rrset in response.answer
        for record in rrset
        if rrset.rdtype.name != "RRSIG"
    }
