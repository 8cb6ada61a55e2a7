"""Looks up a hostname's addresses, or a zone's DS. Importing this module imports dnspython."""

import asyncio
import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import dns.asyncresolver
import dns.exception
import dns.nameserver
import dns.resolver

from gslbdns.config.section import Endpoint
from gslbdns.health.probes.addresses import FamilyAddresses

HOSTS = Path("/etc/hosts")
RESOLV_CONF = Path("/etc/resolv.conf")
SERVER_SECONDS = 1.0
LOOKUP_SECONDS = 3.0


class Resolver:
    """Uses the given servers or, with none, the system's settings. The constructor blocks."""

    def __init__(self, servers: Sequence[Endpoint]) -> None:
        self._hosts = {} if servers else _read_hosts()
        self._dns = dns.asyncresolver.Resolver(configure=False)
        if servers:
            self._dns.nameservers = [
                found for server in servers for found in _nameservers_at(server)
            ]
        else:
            with suppress(dns.exception.DNSException, ValueError):  # Then every query fails.
                self._dns.read_resolv_conf(str(RESOLV_CONF))
        self._dns.timeout, self._dns.lifetime = SERVER_SECONDS, LOOKUP_SECONDS
        self._dns.use_edns(0, payload=1232)

    async def ask(self, name: str) -> Sequence[FamilyAddresses]:
        """The IPv4 result, then the IPv6 one."""
        if listed := self._hosts.get(name.lower().removesuffix(".")):
            ipv6 = frozenset(address for address in listed if ":" in address)
            return FamilyAddresses(frozenset(listed) - ipv6), FamilyAddresses(ipv6)
        return await asyncio.gather(self._query(name, "A"), self._query(name, "AAAA"))

    async def find_ds(self, zone: str) -> tuple[tuple[str, ...], int] | None:
        """The records as in a zone file, in lower case, and their TTL. None if the lookup fails."""
        try:
            answer = await self._dns.resolve(zone, "DS", search=False, raise_on_no_answer=False)
        except dns.resolver.NXDOMAIN:
            return (), 0
        except (dns.exception.DNSException, OSError, ValueError):
            return None
        records = tuple(sorted(str(record).lower() for record in answer))
        return records, answer.chaining_result.minimum_ttl

    async def _query(self, name: str, rdtype: str) -> FamilyAddresses:
        try:
            answer = await self._dns.resolve(name, rdtype, search=False, raise_on_no_answer=False)
        except dns.resolver.NXDOMAIN:
            return FamilyAddresses(frozenset())
        except (dns.exception.DNSException, OSError, ValueError):
            return FamilyAddresses(None)
        addresses = frozenset(str(ip_address(record.address)) for record in answer)
        return FamilyAddresses(addresses, answer.chaining_result.minimum_ttl)


def _nameservers_at(server: Endpoint) -> list[dns.nameserver.Nameserver]:
    try:
        found = socket.getaddrinfo(*server, type=socket.SOCK_DGRAM)
    except (OSError, UnicodeError):
        return []
    return [dns.nameserver.Do53Nameserver(str(entry[4][0]), server.port) for entry in found]


def _read_hosts() -> dict[str, list[str]]:
    hosts: dict[str, list[str]] = {}
    with suppress(OSError):
        for line in HOSTS.read_text("utf-8-sig", "replace").splitlines():
            with suppress(ValueError):
                text, *names = line.partition("#")[0].lower().split()
                address = str(ip_address(text))
                for name in names if "%" not in address else ():
                    hosts.setdefault(name.removesuffix("."), []).append(address)
    return hosts
