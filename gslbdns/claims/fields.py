"""The types of single values in our own resources. The CRDs state the same rules."""

import re
from ipaddress import ip_network
from typing import Annotated

from msgspec import Meta

from gslbdns.claims.addresses import canonical_address
from gslbdns.documents.fields import quote
from gslbdns.model.fault import BadValueError
from gslbdns.model.names import canonical_name, canonical_tag


def canonical_host(text: str) -> str:
    return canonical_name(text, wildcard=True)


def tag_or_nothing(text: str) -> str:
    return text and canonical_tag(text)


def _network(text: str) -> str:
    try:
        network = ip_network(text, strict=False) if "/" in text and "%" not in text else None
    except ValueError:
        network = None
    if network is None:
        raise BadValueError(f"{quote(text)} is not a CIDR", "write one such as 192.0.2.0/24")
    if ip_network(text.partition("/")[0]).network_address != network.network_address:
        raise BadValueError(
            f"{quote(text)} has bits set beyond its prefix", f"did you mean {network}?"
        )
    return str(network)


def _country(text: str) -> str:
    if re.fullmatch("[A-Za-z]{2}", text):
        return text.upper()
    raise BadValueError(
        f"{quote(text)} is not a country code", "write ISO 3166's two letters, as in DE"
    )


Tag = Annotated[str, Meta(extra={"parse": canonical_tag})]
Name = Annotated[str, Meta(extra={"parse": canonical_name})]
Host = Annotated[str, Meta(extra={"parse": canonical_host})]
Address = Annotated[str, Meta(extra={"parse": canonical_address})]
Network = Annotated[str, Meta(extra={"parse": _network})]
Country = Annotated[str, Meta(extra={"parse": _country})]
