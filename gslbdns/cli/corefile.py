"""`gslbdns corefile`. The blocks come from `gslbdns.multicluster.corefile`."""

from ipaddress import ip_address
from typing import BinaryIO

import click

from gslbdns.cli.output import say
from gslbdns.config.section import Endpoint
from gslbdns.documents.encoding import decode
from gslbdns.model.fault import BadValueError, Fault, FaultError
from gslbdns.model.names import canonical_name
from gslbdns.multicluster.corefile import add_blocks

MAX_BYTES = 2**20
"""The size limit of a ConfigMap, which is where a Corefile is kept."""


def _upstream(text: str) -> str:
    try:
        try:
            return str(Endpoint(str(ip_address(text)), 53))
        except ValueError:
            host, port = Endpoint.from_text(text)
            return str(Endpoint(str(ip_address(host)), port))
    except ValueError:
        raise BadValueError(
            f"{text!r} is not IP or IP:PORT", "CoreDNS forwards to no names"
        ) from None


@click.command("corefile")
@click.argument("corefile", type=click.File("rb"))
@click.option(
    "--address",
    required=True,
    type=_upstream,
    metavar="IP[:PORT]",
    help="Where CoreDNS reaches listen.clusterDns: the cluster IP of its Service.",
)
@click.option(
    "--cluster-domain",
    default="cluster.local",
    type=canonical_name,
    metavar="NAME",
    show_default=True,
    help="As multicluster.clusterDomain.",
)
@click.option(
    "--fallback-port",
    default=5399,
    type=click.IntRange(1, 65535),
    show_default=True,
    help="A free port in CoreDNS's pod, for the block that answers while gslbdns does not.",
)
def command(corefile: BinaryIO, address: str, cluster_domain: str, fallback_port: int) -> None:
    """Print a Corefile with the blocks for multi-cluster services added.

    COREFILE is a file, or - for standard input:

    \b
      kubectl -n kube-system get configmap coredns -o jsonpath='{.data.Corefile}' |
        gslbdns corefile --address 10.96.0.53 -
    """
    place, data = str(getattr(corefile, "name", "<stdin>")), corefile.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise FaultError(Fault(place, "it is larger than 1 MiB", "give CoreDNS's Corefile"))
    text, warnings = add_blocks(decode(data, place), place, address, cluster_domain, fallback_port)
    click.echo(text, nl=False)
    for warning in warnings:
        say(f"warning: {warning}", err=True)
