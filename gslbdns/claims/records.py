"""Static records, and the parser of the DNSEndpoints that carry k8gb's `dnstype: local` label."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated

from msgspec import Meta, field

from gslbdns.claims.addresses import canonical_address
from gslbdns.claims.resources import IndexKey, Resource
from gslbdns.claims.spec import canonical_host
from gslbdns.documents.fields import quote
from gslbdns.kube.kinds import GSLB
from gslbdns.kube.objects.raw import RawObject, field_fault
from gslbdns.model.answer import Record
from gslbdns.model.fault import BadValueError
from gslbdns.model.names import canonical_name
from gslbdns.model.objects import Key
from gslbdns.model.policy import DEFAULT_TTL
from gslbdns.model.value import Value

MAX_TEXT_BYTES = 4096
_TYPE_LABELS = ("k8gb.io/dnstype", "k8gb.absa.oss/dnstype")
_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"\s*', re.DOTALL)
_ESCAPE = re.compile(rb"\\(?:([01][0-9]{2}|2[0-4][0-9]|25[0-5])|(.))", re.DOTALL)
_CAA = re.compile(r'([0-9]{1,3})\s+([A-Za-z0-9]{1,15})\s+("?)([ !#-\[\]-~]{0,255})\3')


class _RecordSpec(Value, frozen=True):
    dns_name: str
    record_type: str
    targets: tuple[str, ...] = ()
    ttl: Annotated[int, Meta(ge=0, le=2**31 - 1)] = field(default=0, name="recordTTL")
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def is_k8gb_answer(self) -> bool:
        """Whether k8gb wrote this as a Gslb's answer, which goes stale once k8gb stops."""
        return "strategy" in self.labels or self.dns_name.startswith("localtargets-")


class _DnsEndpointSpec(Value, frozen=True):
    endpoints: tuple[_RecordSpec, ...] = ()


class RecordSets(Resource, frozen=True):
    by_name: dict[str, tuple[Record, ...]]
    created: str
    place: str

    def index_keys(self, key: Key) -> Iterator[IndexKey]:
        return (("records", name) for name in self.by_name)


def parse_dns_endpoint(raw: RawObject) -> RecordSets | None:
    metadata = raw.metadata
    if all(metadata.labels.get(label) != "local" for label in _TYPE_LABELS):
        return None
    owned_by_gslb = bool(metadata.owners(GSLB.name))
    by_name: dict[str, list[Record]] = defaultdict(list)
    faults = []
    for index, endpoint in enumerate(raw.foreign("spec", _DnsEndpointSpec).endpoints):
        if endpoint.record_type in ("A", "AAAA") and (owned_by_gslb or endpoint.is_k8gb_answer):
            continue
        try:
            records = _records(endpoint)
            by_name[canonical_host(endpoint.dns_name)] += records
        except ValueError as error:
            faults.append(field_fault(raw.place, ("spec", "endpoints", index), error))
    sets = {name: tuple(records) for name, records in by_name.items() if records}
    return RecordSets(sets, metadata.created, raw.place, faults=tuple(faults))


def _records(endpoint: _RecordSpec) -> list[Record]:
    kind = endpoint.record_type.upper()
    if kind not in RDATA_PARSERS:
        raise BadValueError(
            f"{quote(kind)} records are not served", f"use {', '.join(RDATA_PARSERS)}"
        )
    ttl = endpoint.ttl or DEFAULT_TTL
    return [Record(kind, ttl, RDATA_PARSERS[kind](target)) for target in endpoint.targets]


def _address(kind: str, target: str) -> str:
    address = canonical_address(target)
    if (":" in address) != (kind == "AAAA"):
        raise BadValueError(f"{address} does not suit {kind}", "use A for IPv4 and AAAA for IPv6")
    return address


def _numbers_and_name(count: int, example: str, target: str) -> str:
    *numbers, name = target.split() or [""]
    valid = all(re.fullmatch("[0-9]{1,5}", each) and int(each) < 2**16 for each in numbers)
    if len(numbers) != count or not valid:
        raise BadValueError(f"{quote(target)} is not valid here", f"write it as {example!r}")
    # A lone dot as the target means that the service does not exist (RFC 7505, RFC 2782).
    name = name if name == "." else canonical_name(name)
    return " ".join([*(str(int(each)) for each in numbers), name])


def _caa(target: str) -> str:
    match = _CAA.fullmatch(target.strip())
    if not match or int(match[1]) > 255:
        raise BadValueError(
            f"{quote(target)} is not valid here", "write it as '0 issue \"ca.example\"'"
        )
    return f'{int(match[1])} {match[2].lower()} "{match[4]}"'


def _txt(target: str) -> str:
    """As in external-dns, a TXT target is either bare text or zone-file quoted strings."""
    data = target.encode()
    if len(data) > MAX_TEXT_BYTES:
        raise BadValueError(f"the text has {len(data):,} bytes", f"give at most {MAX_TEXT_BYTES:,}")
    if not re.fullmatch(f"(?:{_STRING.pattern})+", target, re.DOTALL):
        return target
    escaped = "".join(_STRING.findall(target)).encode()
    data = _ESCAPE.sub(lambda match: bytes([int(match[1])]) if match[1] else match[2], escaped)
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise BadValueError(f"{quote(target)} is not UTF-8", "give text") from None


RDATA_PARSERS: dict[str, Callable[[str], str]] = {
    "A": partial(_address, "A"),
    "AAAA": partial(_address, "AAAA"),
    "CAA": _caa,
    "CNAME": canonical_name,
    "MX": partial(_numbers_and_name, 1, "10 mail.example.com"),
    "SRV": partial(_numbers_and_name, 3, "0 5 443 app.example.com"),
    "TXT": _txt,
}
