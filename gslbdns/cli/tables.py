"""What `get` lists, and in which columns."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

import msgspec

from gslbdns.cli.questions import infos
from gslbdns.cli.session import Session
from gslbdns.model.imports import ImportView
from gslbdns.model.info import PeerInfo
from gslbdns.model.listing import HostRow, Ledger
from gslbdns.model.trace import TraceSpec

T = TypeVar("T")
Columns = dict[str, Callable[[Any], str]]


class _Items(msgspec.Struct, Generic[T]):
    items: list[T]
    ready: bool = True


def fetch(session: Session, resource: str, namespace: str) -> Sequence[Any]:
    match resource:
        case "hosts":
            return session.ask(TraceSpec("Hosts"), _Items[HostRow], namespace).items
        case "imports":
            return session.ask(TraceSpec("Imports"), _Items[ImportView], namespace).items
        case "peers":
            return session.ask(TraceSpec("Peers"), _Items[PeerInfo]).items
        case "info":
            return infos(session)
    ledger = session.ask(TraceSpec("Drains"), Ledger, namespace)
    return ledger.drains if resource == "drains" else ledger.holds


def columns(resource: str, *, wide: bool, namespaces: bool) -> Columns:
    """A drain's namespace is always shown: the operator's drains touch a tenant's hosts too."""
    usual, more = _COLUMNS[resource]
    scoped = resource == "drains" or (namespaces and resource not in ("peers", "info"))
    first: Columns = {"NAMESPACE": lambda item: item.namespace} if scoped else {}
    return first | usual | (more if wide else {})


def _joined(words: Iterable[str]) -> str:
    return ",".join(words)


def _yes(value: bool) -> str:
    return "yes" if value else "no"


def _out(host: HostRow) -> str:
    return _joined(
        f"{site.name}({site.health if site.role == 'Down' else site.role})"
        for site in host.sites
        if site.name not in host.serving
    )


def _source(info: Any) -> str:
    return "unsynced" if not info.synced else "stale" if info.stale else "current"


_COLUMNS: dict[str, tuple[Columns, Columns]] = {
    "hosts": (
        {
            "HOST": lambda host: host.host,
            "STRATEGY": lambda host: host.strategy,
            "MODE": lambda host: host.mode,
            "SERVING": lambda host: _joined(host.serving),
            "OUT": _out,
        },
        {
            "TTL": lambda host: str(host.ttl),
            "ANSWER": lambda host: host.cname or _joined(host.addresses),
            "WARNINGS": lambda host: _joined(host.notices),
        },
    ),
    "drains": (
        {
            "SITE": lambda drain: drain.site,
            "HOST": lambda drain: drain.host or "<all>",
            "FROM": lambda drain: drain.cluster,
            "EXPIRES": lambda drain: drain.expires or "<never>",
            "LAST-RESORT": lambda drain: _yes(drain.last_resort),
            "REASON": lambda drain: drain.reason,
        },
        {"SINCE": lambda drain: drain.since, "ID": lambda drain: drain.id},
    ),
    "holds": (
        {
            "HOST": lambda hold: hold.host,
            "TIER": lambda hold: "+".join(hold.tier),
            "CAUSE": lambda hold: hold.cause,
            "HEALTHY": lambda hold: _yes(hold.tier_up),
            "SINCE": lambda hold: hold.since,
        },
        {"ID": lambda hold: hold.id},
    ),
    "imports": (
        {
            "NAME": lambda each: each.name,
            "TYPE": lambda each: each.type,
            "MODE": lambda each: each.mode,
            "READY": lambda each: str(each.ready_endpoints),
            "CLUSTERS": lambda each: _joined(each.clusters),
        },
        {
            "PRODUCER": lambda each: each.producer,
            "ADDRESSES": lambda each: _joined(each.addresses),
            "SHADOWED": lambda each: _yes(each.shadowed),
            "WARNINGS": lambda each: _joined(notice.reason for notice in each.notices),
        },
    ),
    "peers": (
        {
            "CLUSTER": lambda peer: peer.cluster,
            "CONTACT": lambda peer: peer.contact,
            "LINKED": lambda peer: _yes(peer.linked),
            "STALE": lambda peer: _yes(peer.stale),
            "HOSTS": lambda peer: str(peer.hosts),
            "ERROR": lambda peer: peer.error,
        },
        {
            "REPLICAS": lambda peer: _joined(each.boot[:6] for each in peer.replicas),
            "VIA": lambda peer: _joined(sorted({each.via for each in peer.replicas} - {""})),
        },
    ),
    "info": (
        {
            "CLUSTER": lambda info: info.cluster,
            "REPLICA": lambda info: info.replica,
            "VERSION": lambda info: info.version,
            "READY": lambda info: _yes(info.ready),
            "SOURCE": _source,
            "HOSTS": lambda info: str(info.hosts),
            "FAULTS": lambda info: str(len(info.faults)),
        },
        {
            "BOOT": lambda info: info.boot[:6],
            "STARTED": lambda info: info.started,
            "ZONES": lambda info: _joined(info.zones),
            "ADDRESSES": lambda info: _joined(info.addresses),
        },
    ),
}
