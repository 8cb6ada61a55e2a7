"""Stands in for k8gb's nameserver: real CoreDNS, serving the records that k8gb would write."""

import dns.exception
import dns.message
import dns.query
import dns.rcode

from tests.lab.ports import free_port
from tests.lab.processes import Process, StartsOnEntry
from tests.lab.replica import ZONE


class K8gbDns(StartsOnEntry):
    """`zones` maps each zone to its A records, by full name. Any other zone is REFUSED."""

    def __init__(self, folder, zones=None, *, address="127.0.0.1", port=None, plugins=""):
        self.folder = folder
        self.address, self.port = address, port or free_port()
        self.zones = {zone: dict(records) for zone, records in (zones or {ZONE: {}}).items()}
        self.process = None
        self._plugins = plugins
        self._serial = 0
        folder.mkdir(parents=True, exist_ok=True)

    def __str__(self):
        return f"{self.address}:{self.port}"

    def start(self, rcode=None):
        """With `rcode`, that is its reply to everything."""
        self.stop()
        self._write()
        blocks = [
            f"{zone}:{self.port} {{\n bind {self.address}\n log\n {self._plugins}\n"
            + (f" template ANY ANY {{\n rcode {rcode}\n }}\n" if rcode else "")
            + f" file {self.folder / zone} {{\n reload 100ms\n }}\n}}\n"
            for zone in self.zones
        ]
        (self.folder / "Corefile").write_text("".join(blocks))
        command = ["coredns", "-conf", self.folder / "Corefile"]
        self.process = Process(command, self.folder / "coredns.log")
        query = dns.message.make_query(next(iter(self.zones)), "SOA")
        self.process.wait_until(
            lambda: dns.query.udp(query, self.address, 0.2, self.port),
            ignore=(OSError, dns.exception.Timeout),
        )
        return self

    def stop(self):
        if self.process:
            self.process.kill()

    def set_site(self, host, *addresses, zone=ZONE):
        """With no address the site is unhealthy, and k8gb has no record for it."""
        self.zones[zone][f"localtargets-{host}"] = addresses
        self._write()

    def asked(self, name):
        return self.process.output().count(f'"A IN {name}. ')

    def _write(self):
        self._serial += 1
        for zone, records in self.zones.items():
            lines = [f"{zone}. 30 SOA dns.{zone}. hostmaster.{zone}. {self._serial} 1 1 1 30"]
            lines += (f"{name}. 30 A {each}" for name, found in records.items() for each in found)
            temporary = self.folder / "zone.new"
            temporary.write_text("\n".join(lines) + "\n")
            temporary.replace(self.folder / zone)
