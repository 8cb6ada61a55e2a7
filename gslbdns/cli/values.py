"""The types of arguments that several commands take. Each function raises ValueError."""

import re
import socket
from collections.abc import Callable
from datetime import UTC, datetime
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import urlsplit

import click

from gslbdns.config.section import Endpoint, namespace_mistake
from gslbdns.model.fault import BadValueError
from gslbdns.model.names import canonical_name
from gslbdns.model.text import printable

MAX_SECONDS = 3650 * 86400
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"([0-9]{1,10}(?:\.[0-9]{1,9})?)([smhd])"


def host_name(text: str) -> str:
    return canonical_name(text, wildcard=True)


def namespace_name(text: str) -> str:
    if mistake := namespace_mistake(text):
        raise BadValueError(*mistake)
    return text


def address(text: str) -> str:
    return str(ip_address(text.partition("%")[0]))


def duration(text: str) -> float:
    """Seconds, from kubectl's notation with days added."""
    if re.fullmatch(f"(?:{_PART})+", text):
        seconds = sum(float(count) * _UNITS[unit] for count, unit in re.findall(_PART, text))
        if 0 < seconds <= MAX_SECONDS:
            return seconds
    raise ValueError(f"{text!r} is not a duration above 0 and up to 3650d, such as 90s or 1h30m")


def expiry(text: str) -> float:
    """Unix time, from a duration or a time with its offset."""
    now = datetime.now(UTC)
    if ":" not in text and "-" not in text[1:]:
        return now.timestamp() + duration(text)
    moment = datetime.fromisoformat(text.upper())
    if moment.tzinfo is None:
        raise BadValueError(f"{text!r} has no time zone", "write it like 2030-01-31T18:00:00Z")
    if moment <= now:
        raise ValueError(f"{text!r} has passed")
    return moment.timestamp()


class _Parsed(click.ParamType):  # type: ignore[type-arg]
    """An option's value, through a function that raises ValueError."""

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value)
        except ValueError as error:
            self.fail(printable(str(error)), param, ctx)


def _dns_server(text: str) -> Endpoint:
    bare_ipv6 = text.count(":") > 1 and "[" not in text
    parts = urlsplit(f"//[{text}]" if bare_ipv6 else f"//{text}")
    if not parts.hostname or parts.path:
        raise ValueError(f"{text!r} is not HOST or HOST:PORT")
    try:
        found = socket.getaddrinfo(parts.hostname, None, type=socket.SOCK_STREAM)
    except socket.gaierror as error:
        raise ValueError(f"cannot look up {parts.hostname!r} ({error.strerror})") from None
    return Endpoint(str(found[0][4][0]), parts.port or 53)


NAME = _Parsed("name", canonical_name)
DNS_SERVER = _Parsed("host[:port]", _dns_server)
SUBNET = _Parsed("cidr", lambda text: str(ip_network(text, strict=False)))
