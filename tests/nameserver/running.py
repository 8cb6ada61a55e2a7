"""A Nameserver with real processes, and clients for it."""

import asyncio
from contextlib import asynccontextmanager, suppress

import dns.asyncquery
import dns.message

from gslbdns.config.section import Endpoint
from gslbdns.config.serving import DnsConfig
from gslbdns.model.answer import TableUpdate
from gslbdns.nameserver.pool import Nameserver
from tests.dns.zones import NODES, STATE
from tests.lab.ports import free_port

TIMEOUT = 60


@asynccontextmanager
async def running(hosts=("127.0.0.1",), *, state=STATE, geoip=None, internal=False, **settings):
    port = free_port()
    endpoints = [Endpoint(host, port) for host in hosts]
    nameserver = Nameserver(endpoints, DnsConfig(**settings), geoip, internal=internal)
    nameserver.bind()
    nameserver.update(TableUpdate(NODES, state))
    task = asyncio.create_task(nameserver.run())
    try:
        await nameserver.flushed()
        yield nameserver
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


def port_of(nameserver):
    return nameserver.endpoints[0].port


def pids_of(nameserver):
    return [worker.pid for worker in nameserver._workers if worker.pid]


async def ask(nameserver, name, qtype="A", *, at="127.0.0.1", tcp=False, source=None, **edns):
    """dnspython accepts a response only from the address that it asked."""
    send = dns.asyncquery.tcp if tcp else dns.asyncquery.udp
    query = dns.message.make_query(name, qtype, **edns)
    return await send(query, at, TIMEOUT, port_of(nameserver), source)
