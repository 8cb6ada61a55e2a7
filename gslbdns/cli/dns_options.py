"""The options of the commands that send DNS queries."""

from ipaddress import ip_network
from urllib.parse import urlsplit

import click

from gslbdns.config.section import Endpoint
from gslbdns.delegation.client import resolved
from gslbdns.model.fault import FaultError

dns_timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0.05, 300),
    default=5.0,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for each reply.",
)


def named_dns_server(text: str) -> Endpoint:
    bare_ipv6 = text.count(":") > 1 and "[" not in text
    parts = urlsplit(f"//[{text}]" if bare_ipv6 else f"//{text}")
    if not parts.hostname or parts.path:
        raise ValueError(f"{text!r} is not HOST or HOST:PORT")
    return Endpoint(parts.hostname, parts.port or 53)


def dns_server(text: str) -> Endpoint:
    try:
        return resolved(named_dns_server(text))
    except FaultError as error:
        raise ValueError(str(error)) from None


def cidr(text: str) -> str:
    return str(ip_network(text, strict=False))
