"""The part of `delegation verify` that compares the parent's DS with each nameserver's keys."""

from collections.abc import Sequence

from gslbdns.delegation.findings import FindingSet
from gslbdns.delegation.records import listed
from gslbdns.delegation.referrals import Referral
from gslbdns.delegation.served_keys import KeysByServer, tags
from gslbdns.dns.dnskey import matching_ds

_STATUS = "follow `gslbdns dnssec status`"


def check_ds(
    zone: str, referrals: Sequence[Referral], servers: KeysByServer, findings: FindingSet
) -> None:
    """`servers` are those that answer for the zone."""
    for place, keys in servers.items():
        if keys.error or keys.lacks_keys:
            problem = f"a query for signatures fails ({keys.error or 'it has no keys'})"
            findings.fault("cannot-sign", place, problem, "see its faults, and give it the keys")
        elif keys.published and not keys.signing:
            problem = "its signatures are not valid"
            findings.fault("bad-signature", place, problem, "check its clock, and this machine's")
    asked = {place: keys for place, keys in servers.items() if not keys.error}
    if len({keys.published for keys in asked.values()}) > 1:
        problem = ", but ".join(f"{p} has {listed(tags(k.published))}" for p, k in asked.items())
        findings.warn("keys-differ", zone, problem, "give every cluster the same key file")
    delegating = [referral for referral in referrals if referral.nameservers]
    if len({referral.ds for referral in delegating}) > 1:
        problem = "the parent's servers have different DS records"
        findings.warn("parents-disagree", zone, problem, "wait for the parent's zone transfers")
    for referral in delegating:
        _check_parent(zone, referral, asked, findings)


def _check_parent(zone: str, referral: Referral, asked: KeysByServer, findings: FindingSet) -> None:
    parent, ds = referral.parent, referral.ds
    published = {key for keys in asked.values() for key in keys.published}
    if not ds:
        if published:
            findings.warn("no-ds", zone, f"it is signed, but {parent} has no DS for it", _STATUS)
    elif not published:
        problem = f"{parent} has a DS record, but the zone is not signed: validating resolvers fail"
        findings.fault("stray-ds", zone, problem, f"delete the DS record from {parent}")
    else:
        for place, keys in asked.items():
            if not keys.signs_under(zone, ds):
                problem = f"it signs with no key of the DS in {parent}: validating resolvers fail"
                findings.fault("ds-mismatch", place, problem, "give it the zone's key file")
        if unused := ds - matching_ds(zone, published, ds):
            findings.warn("unused-ds", zone, f"no nameserver has the key {listed(unused)}", _STATUS)
