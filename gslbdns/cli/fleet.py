"""`gslbdns fleet`: creates the certificates with which clusters authenticate each other."""

from pathlib import Path

import click

from gslbdns.cli.output import say
from gslbdns.fleet.transport.authority import init_fleet


@click.group("fleet")
def command() -> None:
    """Manage the credentials of a fleet."""


@command.command()
@click.option(
    "--out",
    required=True,
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The fleet's folder. Give the same one to add clusters later.",
)
@click.option("--renew", is_flag=True, help="Replace the key and certificate of each TAG.")
@click.argument("tags", metavar="TAG...", nargs=-1, required=True)
def init(out: Path, renew: bool, tags: tuple[str, ...]) -> None:
    """Write DIR/TAG/{ca.crt,tls.crt,tls.key} for each cluster's TAG.

    The first run also makes the fleet's certificate authority, DIR/ca.key.
    """
    for tag, result in init_fleet(out, tags, renew=renew).items():
        hint = " (it has credentials already; --renew replaces them)" if result == "kept" else ""
        say(f"{result} {out / tag}{hint}")
    say(f"Keep {out / 'ca.key'} secret: it adds clusters, and none needs it.")
