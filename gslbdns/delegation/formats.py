"""Renders delegations as zone text, scripts, and the import formats of DNS providers.

Nothing is escaped here, because `sources` accepts only letters, digits and `-_.:`.
"""

import csv
import io
import json
from collections.abc import Callable, Iterator, Sequence

from gslbdns.delegation.records import Delegation, RecordSet, listed
from gslbdns.model.fault import Fault, FaultError
from gslbdns.model.names import is_within

Delegations = Sequence[Delegation]


def _bind(delegations: Delegations) -> Iterator[str]:
    for parent, records in _by_parent(delegations).items():
        yield f"; Add to the zone {parent}, and raise its serial."
        for record in records:
            yield from record.lines()


def _nsupdate(delegations: Delegations) -> Iterator[str]:
    yield "; Run with: nsupdate -k KEYFILE FILE"
    for parent, records in _by_parent(delegations).items():
        yield f"zone {parent}."
        for record in records:
            yield f"update delete {record.name}. {record.type}"
            yield from (f"update add {line}" for line in record.lines())
        unsigning = (d for d in delegations if d.ds == () and d.assumed_parent == parent)
        yield from (f"update delete {delegation.zone}. DS" for delegation in unsigning)
        yield "send"


def _powershell(delegations: Delegations) -> Iterator[str]:
    yield "# Run on the Windows DNS server that holds the parent zone."
    yield "$ErrorActionPreference = 'Stop'"
    for parent, record in _host_records(delegations):
        version = 4 if record.type == "A" else 6
        for address in record.values:
            yield (
                f"Add-DnsServerResourceRecord{record.type} -ZoneName '{parent}' "
                f"-Name '{_relative(record.name, parent)}' -IPv{version}Address '{address}' "
                f"-TimeToLive (New-TimeSpan -Seconds {record.ttl})"
            )
    for delegation in delegations:
        parent = delegation.assumed_parent
        for name, addresses in sorted(delegation.nameservers.items()):
            quoted = ",".join(f"'{address}'" for address in addresses)
            yield (
                f"Add-DnsServerZoneDelegation -Name '{parent}' "
                f"-ChildZoneName '{_relative(delegation.zone, parent)}' "
                f"-NameServer '{name}' -IPAddress {quoted}"
            )
        for tag, _, _, digest in map(str.split, delegation.ds or ()):
            yield (
                f"Add-DnsServerResourceRecordDS -ZoneName '{parent}' "
                f"-Name '{_relative(delegation.zone, parent)}' -KeyTag {tag} "
                f"-CryptoAlgorithm ECDsaP256Sha256 -DigestType Sha256 -Digest '{digest}' "
                f"-TimeToLive (New-TimeSpan -Seconds {delegation.ttl})"
            )


def _infoblox(delegations: Delegations) -> Iterator[str]:
    rows: list[Sequence[object]] = []
    for rdtype, kind in ("A", "arecord"), ("AAAA", "aaaarecord"):
        if records := [r for _, r in _host_records(delegations) if r.type == rdtype]:
            rows.append((f"header-{kind}", "fqdn*", "address*", "ttl"))
            rows += [(kind, r.name, address, r.ttl) for r in records for address in r.values]
    rows.append(("header-delegatedzone", "fqdn*", "zone_format*", "delegate_to", "delegated_ttl"))
    for d in delegations:
        servers = ",".join(f"{n}/{a}" for n in sorted(d.nameservers) for a in d.nameservers[n])
        rows.append(("delegatedzone", d.zone, "FORWARD", servers, d.ttl))
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    yield from text.getvalue().splitlines()


def _route53(delegations: Delegations) -> Iterator[str]:
    by_parent = _by_parent(delegations)
    if len(by_parent) > 1:
        problem = f"a change batch is for one hosted zone, not for {listed(by_parent)}"
        raise FaultError(Fault("route53", problem, "print one at a time with --zone"))
    [(parent, records)] = by_parent.items()
    changes = [
        {
            "Action": "UPSERT",
            "ResourceRecordSet": {
                "Name": f"{record.name}.",
                "Type": record.type,
                "TTL": record.ttl,
                "ResourceRecords": [{"Value": value} for value in record.values],
            },
        }
        for record in records
    ]
    yield json.dumps({"Comment": f"gslbdns in {parent}"[:256], "Changes": changes}, indent=2)


def _terraform(delegations: Delegations) -> Iterator[str]:
    yield "# For the hashicorp/aws provider."
    for parent, records in _by_parent(delegations).items():
        variable = f"zone_id_{parent.replace('.', '_')}"
        yield f'\nvariable "{variable}" {{'
        yield f'  description = "The ID of the hosted zone {parent}"'
        yield "  type        = string"
        yield "}"
        for record in records:
            label = f"{record.type.lower()}_{record.name.replace('.', '_')}"
            yield f'\nresource "aws_route53_record" "{label}" {{'
            yield f"  zone_id = var.{variable}"
            yield f'  name    = "{record.name}"'
            yield f'  type    = "{record.type}"'
            yield f"  ttl     = {record.ttl}"
            yield f"  records = {json.dumps(record.values)}"
            yield "}"


FORMATS: dict[str, Callable[[Delegations], Iterator[str]]] = {
    "bind": _bind,
    "nsupdate": _nsupdate,
    "powershell": _powershell,
    "infoblox": _infoblox,
    "route53": _route53,
    "terraform": _terraform,
}


def render(delegations: Delegations, form: str) -> str:
    return "".join(f"{line}\n" for line in FORMATS[form](delegations))


def _by_parent(delegations: Delegations) -> dict[str, list[RecordSet]]:
    """The RRsets for each parent. A nameserver that several zones share appears once."""
    parents: dict[str, dict[tuple[str, str], RecordSet]] = {}
    for delegation in delegations:
        records = parents.setdefault(delegation.assumed_parent, {})
        for record in delegation.records():
            records.setdefault((record.name, record.type), record)
    return {parent: list(records.values()) for parent, records in parents.items()}


def _host_records(delegations: Delegations) -> Iterator[tuple[str, RecordSet]]:
    """The address records that are authoritative in the parent, as opposed to glue."""
    for parent, records in _by_parent(delegations).items():
        for record in records:
            if not any(is_within(record.name, delegation.zone) for delegation in delegations):
                yield parent, record


def _relative(name: str, zone: str) -> str:
    return "@" if name == zone else name.removesuffix(f".{zone}")
