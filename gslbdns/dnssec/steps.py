"""Which step of signing a zone, rolling its key or going insecure is safe now.

Every key signs everything, and the DS of each is offered at once (RFC 7583, 3.3.3). So only three
steps wait for caches: adding the first DS, retiring a key, and ceasing to sign.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from gslbdns.delegation.records import listed
from gslbdns.delegation.served_keys import KeysByServer, NoOfferError, offered_ds
from gslbdns.dns.dnskey import ds_text, key_tag, matching_ds
from gslbdns.dnssec.key_file import ZoneKeys
from gslbdns.model.explanation import timestamp
from gslbdns.model.value import Value

UNSEEN_DS_TTL = 2 * 86_400
"""Assumed for a DS that was removed before it was ever seen."""
MAX_CACHE_TTL = 7 * 86_400
"""Resolvers keep no record for longer (RFC 8767, 4)."""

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
_APPLY = "with `gslbdns delegation apply` or `print`"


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


class Waits(Value, frozen=True):
    """Unix times from which no cache holds an earlier state. A key goes by its DS."""

    signing: dict[str, float] = {}  # noqa: RUF012
    """For each key that every nameserver signs with."""
    ds: dict[str, float] = {}  # noqa: RUF012
    """For each key whose DS every server of the parent has."""
    no_ds: float | None = None
    ds_ttl: int | None = None
    """The longest that was ever seen."""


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
    all_servers = bool(servers) and len(servers) == len(survey.nameservers)
    all_parents = len(parents) == len(survey.parents)
    ttls = (waits.ds_ttl, *(parent.ttl for parent in parents if parent.records))
    ds_ttl = max((ttl for ttl in ttls if ttl is not None), default=None)
    zone_ttl = min(max(survey.longest_ttl, 0, *(each.ttl for each in servers)), MAX_CACHE_TTL)

    def until(earlier: float | None, is_denied: bool, is_confirmed: bool, ttl: int) -> float | None:
        return None if is_denied else earlier or (now + ttl if is_confirmed else None)

    signing, in_parent = {}, {}
    for key in keys.dnskeys:
        ds = ds_text(survey.zone, key)
        is_denied = any(key not in each.signing & (each.offered or {key}) for each in servers)
        is_offered = all_servers and all(key in each.offered for each in servers)
        if time := until(waits.signing.get(ds), is_denied, is_offered, zone_ttl):
            signing[ds] = time
        is_denied = not all(matching_ds(survey.zone, [key], each.records) for each in parents)
        if time := until(waits.ds.get(ds), is_denied, all_parents, ds_ttl or 0):
            in_parent[ds] = time
    is_denied = not keys.going_insecure or any(each.records for each in parents)
    no_ds = until(waits.no_ds, is_denied, all_parents, UNSEEN_DS_TTL if ds_ttl is None else ds_ttl)
    return Waits(signing, in_parent, no_ds, ds_ttl)


def next_step(survey: Survey, keys: ZoneKeys, waits: Waits, now: float) -> Step:
    """`waits` has observed this survey."""
    if step := _repair(survey) or _unknown(survey.parents):
        return step
    if keys.going_insecure:
        return _going_insecure(survey, waits, now)
    if step := _unknown(survey.nameservers) or _distribute(survey, keys):
        return step
    zone, parents = survey.zone, survey.parents.values()
    wanted = [ds_text(zone, key) for key in keys.dnskeys]
    if not any(parent.records for parent in parents):
        ready = max(waits.signing[ds] for ds in wanted)
        add = Step("update-ds", f"give the parent the DS, {_APPLY}")
        return _after(ready, now, "caches may hold unsigned answers", add)
    for parent in parents:
        has_newest = matching_ds(zone, keys.dnskeys[-1:], parent.records)
        if not has_newest or parent.records - matching_ds(zone, keys.dnskeys, parent.records):
            return Step(
                "update-ds", f"make the DS match the keys on each server of the parent, {_APPLY}"
            )
    if len(wanted) == 1:
        return Step("signed", "every nameserver signs under the parent's DS; nothing is left to do")
    return retiring(survey, keys, keys.dnskeys[0], waits, now)


def retiring(survey: Survey, keys: ZoneKeys, key: bytes, waits: Waits, now: float) -> Step:
    """Whether one of two keys may go, which it may once every cache trusts the other."""
    if step := _repair(survey) or _unknown(survey.parents) or _unknown(survey.nameservers):
        return step
    [other] = set(keys.dnskeys) - {key}
    ds = ds_text(survey.zone, other)
    if not all(other in each.signing & each.offered for each in survey.nameservers.values()):
        return Step("distribute", f"not every nameserver offers the key {key_tag(other)}")
    if ds not in waits.ds:
        return Step("update-ds", f"give the parent the DS of the key {key_tag(other)}, {_APPLY}")
    retire = Step("retire", f"remove the key {key_tag(key)}, with `gslbdns dnssec retire`")
    ready = max(waits.signing[ds], waits.ds[ds])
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


def _unknown(servers: KeysByServer | Mapping[str, ParentDs]) -> Step | None:
    errors = [f"{place} cannot be asked ({s.error})" for place, s in servers.items() if s.error]
    if servers and not errors:
        return None
    problem = listed(errors) if errors else "no nameserver is known"
    return Step("unknown", f"{problem}, so no step is safe; mend that, or end its delegation")


def _distribute(survey: Survey, keys: ZoneKeys) -> Step | None:
    zone, wanted = survey.zone, frozenset(keys.dnskeys)
    if behind := [place for place, each in survey.nameservers.items() if each.signing != wanted]:
        return Step("distribute", f"set dnssec, with this key file, for {listed(behind)}")
    try:
        if set(offered_ds(zone, survey.nameservers)) == {ds_text(zone, key) for key in wanted}:
            return None
        problem = "some replica has an earlier key file"
    except NoOfferError as error:
        problem = str(error)
    return Step("distribute", f"{problem}; give this key file to every cluster")


def _going_insecure(survey: Survey, waits: Waits, now: float) -> Step:
    if waits.no_ds is None:
        try:
            if not offered_ds(survey.zone, survey.nameservers):
                return Step("update-ds", f"go on signing, and remove the parent's DS, {_APPLY}")
        except NoOfferError:
            pass
        return Step("distribute", "give this key file to every cluster, or remove the DS by hand")
    if waits.no_ds <= now and not any(k.error or k.published for k in survey.nameservers.values()):
        return Step("unsigned", "the zone has no DS and no signatures; nothing is left to do")
    unconfigure = Step("unconfigure", "remove dnssec from the zone in every cluster's config")
    return _after(waits.no_ds, now, "caches may hold the DS, so go on signing", unconfigure)


def _after(ready: float, now: float, why: str, step: Step) -> Step:
    if ready <= now:
        return step
    return Step("wait", f"{why}; from {timestamp(ready + 1)}, {step.advice}", ready + 1)
