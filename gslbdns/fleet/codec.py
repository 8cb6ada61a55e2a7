"""Decodes and validates entries from other replicas, which may be of a newer version, or buggy."""

from functools import lru_cache
from ipaddress import ip_address, ip_network

import msgspec
from msgspec.structs import replace

from gslbdns.model.entries import Claim, Drain, Glue, Ramp, RoundTrips, StaticRecords
from gslbdns.model.exclusive import Assignments, Proposal, Voting
from gslbdns.model.names import canonical_name
from gslbdns.model.policy import CLOSED_FENCE, Check, Policy
from gslbdns.model.report import Entry
from gslbdns.model.token import Token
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
        except ValueError:
            entry = _claim_without_settings(raw)
        if isinstance(entry, Claim):
            entry = _checked_claim(entry)
        elif isinstance(entry, Glue):
            _check_addresses(entry.addresses)
        elif isinstance(entry, StaticRecords):
            _check_name(entry.name)
            for record in entry.records:
                if record.type == "NS":
                    canonical_name(record.data)
        elif isinstance(entry, Drain):
            _check_drain(entry)
        elif isinstance(entry, Token):
            entry.check()
        elif isinstance(entry, RoundTrips):
            _check_networks(tuple([n for each in entry.measured for n in each.networks]))
        elif isinstance(entry, Proposal):
            _check_assignments(entry.assignments)
        elif isinstance(entry, Voting):
            _check_assignments(entry.committed, entry.record.accepted if entry.record else None)
    except (ValueError, RecursionError):
        return None
    return entry


def _claim_without_settings(raw: bytes | msgspec.Raw) -> Claim:
    """Keeps a claim's site when its settings are unusable, such as a newer version's strategy."""
    fields = msgspec.json.decode(raw, type=dict[str, object])
    claim = msgspec.convert({**fields, "policy": {}, "lifesign": None, "valid": False}, Claim)
    settings = fields.get("policy")
    return replace(claim, policy=_restrictions(settings)) if isinstance(settings, dict) else claim


def _restrictions(settings: dict[str, object]) -> Policy:
    """A fence that cannot be read is closed, and an unknown kind of promotion is manual."""
    try:
        policy = msgspec.convert({"fences": settings.get("fences", ())}, Policy)
        policy.check_steering()
    except ValueError:
        policy = Policy(fences=(CLOSED_FENCE,))
    if given := settings.get("exclusive"):
        return replace(policy, exclusive="Majority" if given == "Majority" else "Manual")
    return policy


def _check_drain(drain: Drain) -> None:
    earlier, ramp = drain.displaced, drain.ramp or Ramp(0, 0, 1)
    if earlier and (earlier.key != drain.key or earlier.displaced):
        raise ValueError(drain)
    percents = drain.percent, ramp.from_percent
    if not all(0 <= each <= 100 for each in percents) or ramp.steps <= 0 or drain.step < 0:
        raise ValueError(drain)
    if earlier:
        _check_drain(earlier)


def _check_assignments(*states: Assignments | None) -> None:
    for state in filter(None, states):
        if not (state.voters and all(0 <= each.ttl < 2**31 for each in state.hosts)):
            raise ValueError(state)


@lru_cache(maxsize=256)
def _check_networks(networks: tuple[str, ...]) -> None:
    for network in networks:
        ip_network(network)


def _checked_claim(claim: Claim) -> Claim:
    """Validate a claim, and intern the parts that most claims have in common, to save memory."""
    _check_name(claim.host)
    for each in claim.sites:
        _check_addresses(each.addresses)
        for view in each.views:
            _check_addresses(view.addresses)
            _check_networks(view.networks)
        if each.cname:
            canonical_name(each.cname)
    if claim.probe_networks:
        _check_networks(claim.probe_networks)
    site = claim.site and replace(
        claim.site,
        name=shared(claim.site.name),
        addresses=shared(claim.site.addresses),
        backends=shared(claim.site.backends),
        hostnames=shared(claim.site.hostnames),
        views=shared(claim.site.views),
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
