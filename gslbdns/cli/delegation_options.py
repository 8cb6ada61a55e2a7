"""The options that describe a fleet's zones, and say how to find their parents."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from gslbdns.cli.dns_options import dns_server, dns_timeout_option
from gslbdns.cli.replicas.http_client import ReplicaClient
from gslbdns.config.reader import read_config
from gslbdns.config.section import Endpoint
from gslbdns.delegation import sources
from gslbdns.delegation.records import Delegation
from gslbdns.delegation.referrals import ParentLookup
from gslbdns.model.names import canonical_name

Command = Callable[..., None]
PATH = click.Path(path_type=Path)
name_option = functools.partial(click.option, type=canonical_name, metavar="NAME")
server_option = functools.partial(click.option, type=dns_server, metavar="HOST[:PORT]")
keys_option = click.option(
    "--keys", type=PATH, metavar="DIR", help="The folder of DNSSEC keys.  [default: the config's]"
)


def with_fleet(function: Command) -> Command:
    """Add the options that describe the fleet, and pass the command `known` and `zones`."""

    @click.option("--config", "configs", type=PATH, multiple=True, help="A cluster's config file.")
    @click.option("--server", metavar="URL", help="A running replica, instead of --config.")
    @click.option(
        "--address",
        "addresses",
        metavar="TAG=IP",
        multiple=True,
        help="The address of a cluster's nameserver, by tag or by name.",
    )
    @name_option("--zone", "zones", multiple=True, help="Only this zone.")
    @functools.wraps(function)
    def read(
        configs: Sequence[Path], server: str | None, addresses: Sequence[str], **options: Any
    ) -> None:
        if configs and server:
            raise click.UsageError("Give --config or --server, not both.")
        if configs:
            known = sources.from_configs({str(path): read_config(path) for path in configs})
        elif server:
            reply = ReplicaClient(server).get("delegation", sources.DelegationList)
            known = sources.from_replica(reply, server)
        else:
            known = [Delegation(zone, 0, {}) for zone in options["zones"]]
        if not (configs or server or known or options.get("keys")):
            raise click.UsageError("Give --config FILE or --server URL.")
        function(sources.with_addresses(known, addresses), **options)

    return read


def with_delegations(function: Command) -> Command:
    """As `with_fleet`, but pass the command only the `delegations` that were chosen."""

    @with_fleet
    @name_option("--parent", help="The zone that is to hold the records.")
    @functools.wraps(function)
    def choose(
        known: list[Delegation], zones: Sequence[str], parent: str | None, **options: Any
    ) -> None:
        function(sources.select(known, zones, parent), **options)

    return choose


def with_parent_lookup(function: Command) -> Command:
    """Add the options that find the parent's servers, and pass the command `lookup` instead."""

    @server_option(
        "--resolver",
        "resolvers",
        multiple=True,
        help="Finds the parent's servers.  [default: the system's]",
    )
    @server_option(
        "--parent-server",
        "parent_servers",
        multiple=True,
        help="Start from this server of the parent.",
    )
    @dns_timeout_option
    @functools.wraps(function)
    def read(
        *arguments: object,
        resolvers: Sequence[Endpoint],
        parent_servers: Sequence[Endpoint],
        timeout: float,
        **options: Any,
    ) -> None:
        function(*arguments, lookup=ParentLookup(resolvers, parent_servers, timeout), **options)

    return read
