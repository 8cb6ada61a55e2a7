"""The options of the commands that send DNS queries."""

import socket
from ipaddress import ip_network
from urllib.parse import urlsplit

import click

from gslbdns.config.section import Endpoint

dns_timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0.05, 300),
    default=5.0,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for each reply.",
)


def dns_server(text: str) -> Endpoint:
    bare_ipv6 = text.count(":") > 1 and "[" not in text
    parts = urlsplit(f"//[{text}]" if bare_ipv6 else f"//{text}")
    if not parts.hostname or parts.path:
        raise ValueError(f"{text!r} is not HOST or HOST:PORT")
    try:
        found = socket.getaddrinfo(parts.hostname, None, type=socket.SOCK_STREAM)
    except socket.gaierror as error:
        raise ValueError(f"cannot look up {parts.hostname!r} ({error.strerror})") from None
    return Endpoint(str(found[0][4][0]), parts.port or 53)


def cidr(text: str) -> str:
    return str(ip_network(text, strict=False))
