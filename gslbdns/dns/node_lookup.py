"""Runs the nameserver's lookup over nodes that are in no table, for `explain` and `simulate`."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from struct import pack
from typing import NamedTuple, get_args

from dnslib import QTYPE, RR, DNSRecord
from msgspec.structs import replace

from gslbdns.dns import codes
from gslbdns.dns.lookup import Lookup
from gslbdns.dns.records import text_name, wire_name
from gslbdns.dns.table import Content, Entry, Table, encode_node
from gslbdns.model.answer import Node, Rcode, Record, TableState

_RCODES: dict[int, Rcode] = {getattr(codes, name): name for name in get_args(Rcode)}


class LookupResult(NamedTuple):
    rcode: Rcode
    """The response code for an A query. After a CNAME, it is that of the chain's end."""
    matched: str = ""
    """The name whose node answers: the one asked for, or a wildcard. Empty where none does."""
    node: Node | None = None


class NodeLookup:
    """The table holds only the zones. Other entries are built when the lookup asks for them."""

    def __init__(self, nodes: Mapping[str, Node], state: TableState) -> None:
        self._nodes = nodes
        self._table = Table()
        self._table.commit(state)
        self._lookup = Lookup(self._table, self._entry_at)
        self._visited: list[Entry] = []

    @classmethod
    def of_names(cls, names: Iterable[str]) -> "NodeLookup":
        """A lookup with no zones, so only `matched` is meaningful in its results."""
        return cls(dict.fromkeys(names, Node()), TableState())

    def find(self, name: str) -> LookupResult:
        self._visited.clear()
        reply, _ = self._lookup.find(wire_name(name), codes.A, client=bytes(4))
        # The lookup leaves a plan for A in the entry that answers, and then in its CNAME's targets.
        matched = next((entry.host for entry in self._visited if codes.A in entry.plans), "")
        if not matched or reply.rcode == codes.REFUSED:
            return LookupResult(_RCODES[reply.rcode])
        return LookupResult(_RCODES[reply.rcode], matched, self._nodes[matched])

    def answer(self, name: str, qtype: str) -> tuple[Rcode, tuple[Record, ...]]:
        """The response code and the answer section, decoded from the reply's own bytes."""
        response = DNSRecord.parse(self.response(name, qtype))
        records = [_record(each) for each in response.rr]
        records.sort(key=lambda each: () if each.type == "CNAME" else (each.type, each.data))
        return _RCODES[response.header.rcode], tuple(records)

    def response(self, name: str, qtype: str) -> bytes:
        if (number := QTYPE.reverse.get(qtype)) is None:
            raise ValueError(f"{qtype[:40]!r} is not a record type, such as A, AAAA or SRV")
        qname, known = wire_name(name), number if number in codes.TYPE_NAMES else codes.OTHER
        reply, _ = self._lookup.find(qname, known, client=bytes(4))
        return bytes(2) + reply.heads[0] + qname + pack("!2H", number, codes.IN) + reply.body

    def _entry_at(self, name: bytes) -> Entry | None:
        host = text_name(name)
        if (node := self._nodes.get(host)) is not None:
            self._visited.append(entry := Entry(host, _content(node)))
            return entry
        below = f".{host}"
        return self._table.entries.get(name) or (
            Entry() if any(other.endswith(below) for other in self._nodes) else None
        )


def _record(found: RR) -> Record:
    if found.rtype == codes.TXT:
        return Record("TXT", found.ttl, b"".join(found.rdata.data).decode(errors="replace"))
    return Record(QTYPE[found.rtype], found.ttl, str(found.rdata).removesuffix("."))


@lru_cache(maxsize=256)
def _content(node: Node) -> Content:
    """Only the answer for a client in no view or fence: callers work out the others' themselves."""
    if answer := node.answer:
        node = replace(node, answer=replace(answer, leased=False, views=(), fences=(), fenced=()))
    return Content(encode_node(node), templates={})
