"""Which addresses may be probed. Tenants choose them, but the probe leaves from this pod."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network

from gslbdns.config.schema import ProbesConfig

# Cloud metadata services outside the link-local ranges: AWS, Google and Alibaba.
_METADATA = ("fd00:ec2::254/128", "fd20:ce::254/128", "100.100.100.200/32")
_NAT64 = IPv6Network("64:ff9b::/96")
_network = lru_cache(maxsize=4096)(ip_network)


def refusal(
    address: str,
    config: ProbesConfig,
    api_addresses: Collection[str] = (),
    tenant_networks: Iterable[str] | None = None,
) -> str:
    """Why `address` must not be probed, with the remedy; empty if it may be."""
    target = _destination(address)
    if is_outside(address, tenant_networks):
        return "outside the networks that a HostPolicy allows; add it to probeNetworks"
    if config.networks and not _within(target, config.networks):
        return "outside probes.networks; the operator can add it there"
    is_api = any(target == _destination(api) for api in api_addresses)
    restricted = _reserved_kind(target) or ("the cluster's own API" if is_api else "")
    if restricted and not _within(target, config.allow):
        return f"{restricted}; the operator can list it in probes.allow"
    return ""


def is_outside(address: str, tenant_networks: Iterable[str] | None) -> bool:
    """Whether the address is outside a HostPolicy's `probeNetworks`. None allows every address."""
    return tenant_networks is not None and not _within(_destination(address), tenant_networks)


@lru_cache(maxsize=4096)
def _reserved_kind(target: IPv4Address | IPv6Address) -> str:
    # A connection to 0.0.0.0 or :: reaches this machine.
    if target.is_loopback or target.is_unspecified or _within(target, ["0.0.0.0/8"]):
        return "a loopback address"
    if target.is_link_local:
        return "a link-local address"
    if target.is_multicast:
        return "a multicast address"
    if _within(target, _METADATA):
        return "a cloud metadata address"
    return ""


@lru_cache(maxsize=4096)
def _destination(address: str) -> IPv4Address | IPv6Address:
    """The address that a connection reaches: NAT64 and IPv4-mapped addresses wrap an IPv4 one."""
    parsed = ip_address(address.partition("%")[0])
    if isinstance(parsed, IPv4Address):
        return parsed
    if parsed in _NAT64:
        return IPv4Address(parsed.packed[-4:])
    return parsed.ipv4_mapped or parsed


def _within(target: IPv4Address | IPv6Address, networks: Iterable[str]) -> bool:
    return any(target in _network(network) for network in networks)
