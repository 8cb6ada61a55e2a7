"""Which step of signing a zone, rolling its key or going insecure is safe now.

Every key signs everything, and the DS of each is offered at once (RFC 7583, 3.3.3). So only three
steps wait for caches: adding the first DS, retiring a key, and ceasing to sign.
"""

import math
from collections.abc import Mapping
from typing import Literal, NamedTuple

from gslbdns.delegation.records import listed
from gslbdns.delegation.served_keys import KeysByServer, NoOfferError, offered_ds
from gslbdns.dns.dnskey import DELETE_CDNSKEY, ds_text, key_tag, matching_ds
from gslbdns.dnssec.key_file import ZoneKeys
from gslbdns.model.explanation import timestamp
from gslbdns.model.value import Value

UNSEEN_DS_TTL = 2 * 86_400
"""Assumed for a DS that was removed before it was ever seen."""
MAX_CACHE_TTL = 7 * 86_400
"""Resolvers keep no record for longer (RFC 8767, 4)."""
_ROUNDING = 2
"""Caches count whole seconds, so a record can last into the second after its TTL."""

StepName = Literal[
    "repair",
    "unknown",
    "distribute",
    "wait",
    "update-ds",
    "retire",
    "signed",
    "unconfigure",
    "unsigned",
]
_NAME_PARENTS = "name the parent's servers with --parent-server"
_APPLY = "with `gslbdns delegation apply` or `print`"
_PUBLISH = "with `gslbdns dnssec serve-ds`, once the outer zone is signed"


class ParentDs(Value, frozen=True):
    records: frozenset[str] = frozenset()
    ttl: int = 0
    error: str = ""


class Survey(Value, frozen=True):
    zone: str
    nameservers: KeysByServer
    parents: Mapping[str, ParentDs]
    longest_ttl: int = 0
    """Of the parent's NS records, and of the zone's own records where those are known."""
    is_nested: bool = False
    """The fleet serves the parent zone too."""


class Waits(Value, frozen=True):
    """The Unix times since which each condition has held on every server. A key goes by its DS."""

    signing: dict[str, int] = {}  # noqa: RUF012
    in_parent: dict[str, int] = {}  # noqa: RUF012
    no_ds: int | None = None
    ds_ttl: int | None = None
    dnskey_ttl: int = 0
    longest_ttl: int = 0
    """Each TTL is the longest that was ever seen, since caches keep one that was lowered."""

    def signing_ends(self, ds: str) -> float:
        """From then on, whatever a cache holds of the zone has this key's signature."""
        ttl = min(max(self.longest_ttl, self.dnskey_ttl), MAX_CACHE_TTL)
        return self.signing.get(ds, math.inf) + ttl + _ROUNDING

    def in_parent_ends(self, ds: str) -> float:
        return self.in_parent.get(ds, math.inf) + (self.ds_ttl or 0) + _ROUNDING

    def no_ds_ends(self) -> float:
        """A resolver that validates the DNSKEY in the DS's last second trusts it for its TTL."""
        ds_ttl = UNSEEN_DS_TTL if self.ds_ttl is None else self.ds_ttl
        return (self.no_ds or math.inf) + ds_ttl + self.dnskey_ttl + 2 * _ROUNDING


class Step(NamedTuple):
    name: StepName
    advice: str
    not_before: float | None = None


def observe(waits: Waits, survey: Survey, keys: ZoneKeys, now: float) -> Waits:
    """A wait begins once every server confirms its condition, and is cancelled when one denies it.

    A server that cannot be asked does neither, and no step is safe meanwhile.
    """
    servers = [each for each in survey.nameservers.values() if not each.error]
    parents = [each for each in survey.parents.values() if not each.error]
    all_parents = len(parents) == len(survey.parents)
    all_servers = all_parents and 0 < len(servers) == len(survey.nameservers)

    def since(earlier: int | None, is_denied: bool, is_confirmed: bool) -> int | None:
        return None if is_denied else earlier or (int(now) if is_confirmed else None)

    signing, in_parent = {}, {}
    for key in keys.dnskeys:
        ds = ds_text(survey.zone, key)
        is_denied = any(key not in each.signing & (each.offered or {key}) for each in servers)
        is_offered = all_servers and all(key in each.offered for each in servers)
        if time := since(waits.signing.get(ds), is_denied, is_offered):
            signing[ds] = time
        is_denied = not all(matching_ds(survey.zone, [key], each.records) for each in parents)
        if time := since(waits.in_parent.get(ds), is_denied, all_parents):
            in_parent[ds] = time
    offers_a_key = any(each.offered - {DELETE_CDNSKEY} for each in servers)
    is_denied = offers_a_key or not keys.going_insecure or any(each.records for each in parents)
    # Only the CDS shows that every replica has the marked file. Until then one may keep a removed
    # DS for longer than this wait, or as the parent, still serve it.
    is_marked = all(DELETE_CDNSKEY in each.offered for each in servers)
    # A fleet that is partly unsigned publishes no CDS, and must be able to finish too. A
    # nested zone's DS is served by the same replicas, so it lasts until none of them signs.
    unsigned = [not (each.published or each.lacks_keys) for each in servers]
    is_unsigned = all(unsigned) if survey.is_nested else any(unsigned)
    has_ended = all_servers and (is_marked or is_unsigned)
    ds_ttls = (waits.ds_ttl, *(parent.ttl for parent in parents if parent.records))
    return Waits(
        signing,
        in_parent,
        since(waits.no_ds, is_denied, has_ended),
        max((ttl for ttl in ds_ttls if ttl is not None), default=None),
        max([waits.dnskey_ttl, *(each.ttl for each in servers)]),
        max(waits.longest_ttl, survey.longest_ttl),
    )


def next_step(survey: Survey, keys: ZoneKeys, waits: Waits, now: float) -> Step:
    """`waits` has observed this survey."""
    if step := _repair(survey) or _unknown(survey.parents, _NAME_PARENTS):
        return step
    if keys.going_insecure:
        return _going_insecure(survey, waits, now)
    if step := _unknown(survey.nameservers) or _distribute(survey, keys):
        return step
    zone, parents = survey.zone, survey.parents.values()
    wanted = [ds_text(zone, key) for key in keys.dnskeys]
    how = _PUBLISH if survey.is_nested else _APPLY
    if not any(parent.records for parent in parents):
        add = Step("update-ds", f"give the parent the DS, {how}")
        ready = max(map(waits.signing_ends, wanted))
        return _after(ready, now, "caches may hold unsigned answers", add)
    for parent in parents:
        has_newest = matching_ds(zone, keys.dnskeys[-1:], parent.records)
        if not has_newest or parent.records - matching_ds(zone, keys.dnskeys, parent.records):
            return Step(
                "update-ds", f"make the DS match the keys on each server of the parent, {how}"
            )
    if len(wanted) == 1:
        return Step("signed", "every nameserver signs under the parent's DS; nothing is left to do")
    return retiring(survey, keys, keys.dnskeys[0], waits, now)


def retiring(survey: Survey, keys: ZoneKeys, key: bytes, waits: Waits, now: float) -> Step:
    """Whether one of two keys may go, which it may once every cache trusts the other."""
    if (
        step := _repair(survey)
        or _unknown(survey.parents, _NAME_PARENTS)
        or _unknown(survey.nameservers)
    ):
        return step
    [other] = set(keys.dnskeys) - {key}
    ds = ds_text(survey.zone, other)
    if not all(other in each.signing & each.offered for each in survey.nameservers.values()):
        return Step("distribute", f"not every nameserver offers the key {key_tag(other)}")
    if ds not in waits.in_parent:
        problem = f"the parent lacks the DS of the key {key_tag(other)}"
        return Step("update-ds", f"{problem}; follow `gslbdns dnssec status`")
    retire = Step("retire", f"remove the key {key_tag(key)}, with `gslbdns dnssec retire`")
    ready = max(waits.signing_ends(ds), waits.in_parent_ends(ds))
    return _after(ready, now, f"caches may know only the key {key_tag(key)}", retire)


def _repair(survey: Survey) -> Step | None:
    failing = {
        place
        for parent in survey.parents.values()
        for place, keys in survey.nameservers.items()
        if parent.records and not (keys.error or keys.signs_under(survey.zone, parent.records))
    }
    if not failing:
        return None
    problem = f"validating resolvers reject {listed(failing)}, for no valid signature under the DS"
    return Step("repair", f"{problem}; give it the key file and the right time, or remove the DS")


def _unknown(
    servers: KeysByServer | Mapping[str, ParentDs], remedy: str = "end its delegation"
) -> Step | None:
    errors = [f"{place} cannot be asked ({s.error})" for place, s in servers.items() if s.error]
    if servers and not errors:
        return None
    problem = listed(errors) if errors else "no nameserver is known"
    return Step("unknown", f"{problem}, so no step is safe; mend that, or {remedy}")


def _distribute(survey: Survey, keys: ZoneKeys) -> Step | None:
    zone, wanted = survey.zone, frozenset(keys.dnskeys)
    if behind := [place for place, each in survey.nameservers.items() if each.signing != wanted]:
        return _set_dnssec(behind)
    try:
        if set(offered_ds(zone, survey.nameservers)) == {ds_text(zone, key) for key in wanted}:
            return None
        problem = "some replica has an earlier key file"
    except NoOfferError as error:
        problem = str(error)
    return Step("distribute", f"{problem}; give this key file to every cluster")


def _set_dnssec(places: list[str]) -> Step:
    return Step("distribute", f"set dnssec, with this key file, for {listed(places)}")


def _going_insecure(survey: Survey, waits: Waits, now: float) -> Step:
    if waits.no_ds is None:
        if step := _unknown(survey.nameservers):
            return step
        unsigned = [place for place, each in survey.nameservers.items() if not each.published]
        if survey.is_nested and unsigned:
            return _set_dnssec(unsigned)
        try:
            if not offered_ds(survey.zone, survey.nameservers):
                return Step("update-ds", f"go on signing, and remove the parent's DS, {_APPLY}")
        except NoOfferError:
            pass
        return Step("distribute", "give this key file to every cluster")
    servers, ends = survey.nameservers, waits.no_ds_ends()
    unsigned = [place for place, each in servers.items() if not (each.error or each.signing)]
    if unsigned and ends > now and waits.ds_ttl is not None:
        problem = f"caches may hold the DS until {timestamp(ends)}, and reject {listed(unsigned)}"
        return Step("repair", f"{problem}; set dnssec again")
    is_configured = any(each.lacks_keys for each in servers.values())
    if ends <= now and len(unsigned) == len(servers) and not is_configured:
        return Step("unsigned", "the zone has no DS and no signatures; nothing is left to do")
    unconfigure = Step("unconfigure", "remove dnssec from the zone in every cluster's config")
    return _after(ends, now, "caches may hold the DS, so go on signing", unconfigure)


def _after(ready: float, now: float, why: str, step: Step) -> Step:
    if ready <= now:
        return step
    return Step("wait", f"{why}; from {timestamp(ready)}, {step.advice}", ready)
