"""Decodes and validates entries from other replicas, which may be of a newer version, or buggy."""

from functools import lru_cache
from ipaddress import ip_address, ip_network

import msgspec
from msgspec.structs import replace

from gslbdns.model.entries import Claim, Drain, Glue, StaticRecords
from gslbdns.model.names import canonical_name
from gslbdns.model.policy import Check, Policy
from gslbdns.model.report import Entry
from gslbdns.model.value import shared

encode = msgspec.json.Encoder().encode
_ENTRY: msgspec.json.Decoder[Entry] = msgspec.json.Decoder(Entry)


def decode_entry(raw: bytes | msgspec.Raw) -> Entry | None:
    """None for an entry that this version cannot use. It is still relayed."""
    try:
        try:
            entry = _ENTRY.decode(raw)
            if isinstance(entry, Claim):
                _check_settings(entry.policy, entry.liveness_probe)
        except (ValueError, msgspec.ValidationError):
            entry = _claim_without_settings(raw)
        if isinstance(entry, Claim):
            entry = _checked_claim(entry)
        elif isinstance(entry, Glue):
            _check_addresses(entry.addresses)
        elif isinstance(entry, StaticRecords):
            _check_name(entry.name)
        elif isinstance(entry, Drain) and (earlier := entry.displaced):
            return entry if earlier.key == entry.key and not earlier.displaced else None
    except (ValueError, msgspec.MsgspecError, RecursionError):
        return None
    return entry


def _claim_without_settings(raw: bytes | msgspec.Raw) -> Claim:
    """Keeps a claim's site when its settings are unusable, such as a newer version's strategy."""
    fields = msgspec.json.decode(raw, type=dict[str, object])
    return msgspec.convert({**fields, "policy": {}, "lifesign": None, "valid": False}, Claim)


def _checked_claim(claim: Claim) -> Claim:
    """Validate a claim, and intern the parts that most claims have in common, to save memory."""
    _check_name(claim.host)
    for each in claim.sites:
        _check_addresses(each.addresses)
    for network in claim.probe_networks or ():
        ip_network(network)
    site = claim.site and replace(
        claim.site,
        name=shared(claim.site.name),
        addresses=shared(claim.site.addresses),
        backends=shared(claim.site.backends),
        hostnames=shared(claim.site.hostnames),
    )
    return replace(
        claim,
        host=shared(claim.host),
        owner=shared(claim.owner),
        site=site,
        policy=shared(claim.policy),
        liveness_probe=shared(claim.liveness_probe),
    )


@lru_cache(maxsize=16384)
def _check_settings(policy: Policy, liveness_probe: Check | None) -> None:
    """These bounds are wider than the Gslb CRD's, which a later version may relax."""
    policy.check_steering()
    _check_addresses(policy.fallback_addresses)
    if policy.fallback_cname:
        canonical_name(policy.fallback_cname)
    for check in filter(None, (policy.probe, liveness_probe)):
        if not (0 < check.port < 65536 and min(check.interval, check.timeout) >= 0.01):
            raise ValueError(check)


@lru_cache(maxsize=16384)
def _check_addresses(addresses: tuple[str, ...]) -> None:
    for address in addresses:
        if getattr(ip_address(address), "scope_id", None):
            raise ValueError(address)


@lru_cache(maxsize=16384)
def _check_name(name: str) -> None:
    if canonical_name(name, wildcard=True) != name:
        raise ValueError(name)
