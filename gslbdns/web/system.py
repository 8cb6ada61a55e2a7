"""The read-only `system.gslbdns.io` API, which works while the Kubernetes API is down."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

import msgspec
from aiohttp import web

from gslbdns.config.schema import ZoneConfig
from gslbdns.model.fault import BadValueError
from gslbdns.model.info import SYSTEM_API
from gslbdns.model.names import is_within
from gslbdns.web.bundle.archive import support_bundle
from gslbdns.web.context import WebContext
from gslbdns.web.explaining import explain_name
from gslbdns.web.listing import batches, host_row, imports, ledger, records, tenant_of
from gslbdns.web.preview import preview

_HEADERS = {"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"}
_LOOPBACK = ("127.0.0.1", "::1", "::ffff:127.0.0.1")
_RELAYED = ("Forwarded", "X-Forwarded-For", "X-Real-Ip", "Via", "Origin", "Sec-Fetch-Site")

_BuildDocument = Callable[[web.Request], object]


def system_routes(replica: WebContext) -> list[web.RouteDef]:
    tenant = partial(_tenant, replica)
    documents: dict[str, _BuildDocument] = {
        "info": lambda _: replica.info(),
        "delegation": lambda _: {"items": [_delegation(replica, z) for z in replica.config.zones]},
        "drains": lambda request: ledger(replica.engine.view, tenant(request)),
        "peers": lambda _: {"items": replica.info().peers},
        "agreement": lambda _: {"items": list(replica.engine.view.agreement())},
        "imports": lambda request: {"items": imports(replica, tenant(request))},
        "records": lambda request: {"items": records(replica.engine.view, tenant(request))},
        "changes": lambda _: {"items": list(reversed(replica.decision_log.recent))},
        "answers": partial(_answers, replica),
    }
    handlers = {path: partial(_document, build) for path, build in documents.items()} | {
        "hosts": partial(_hosts, replica),
        "hosts/{name}": partial(_host, replica),
        "drainpreview": partial(_preview, replica),
        "supportbundle": partial(_bundle, replica, asyncio.Lock()),
    }
    return [web.get(f"{SYSTEM_API}/{path}", handler) for path, handler in handlers.items()]


def _tenant(replica: WebContext, request: web.Request) -> str:
    """`?namespace=` only filters. It is no access control, because any client may omit it."""
    return tenant_of(replica, request.query.get("namespace", ""))


def _json(document: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(document)
    return web.Response(body=body, status=status, headers=_HEADERS, content_type="application/json")


async def _document(build: _BuildDocument, request: web.Request) -> web.Response:
    return _json(build(request))


def _delegation(replica: WebContext, zone: ZoneConfig) -> object:
    nameservers = replica.engine.view.delegation(zone)
    found = {"zone": zone.name, "parent": zone.parent, "ttl": zone.ttl, "nameservers": nameservers}
    if not zone.dnssec:
        return found
    nodes = [node for name, node in replica.engine.view.nodes.items() if is_within(name, zone.name)]
    ttls = [each.ttl for node in nodes for each in (*node.records, node.answer) if each]
    return {**found, "signed": True, "longestTtl": max(ttls, default=0)}


async def _hosts(replica: WebContext, request: web.Request) -> web.Response:
    view, ready = replica.engine.view, replica.engine.view.state.ready
    revision = f"{view.boot}-{replica.decision_log.revision}-{ready:d}"
    if any(etag.value == revision for etag in request.if_none_match or ()):
        response = web.Response(status=304, headers=_HEADERS)
    else:
        parts = [
            msgspec.json.encode([host_row(view, decision) for decision in batch])[1:-1]
            async for batch in batches(view, _tenant(replica, request))
        ]
        items = msgspec.Raw(b"[%b]" % b",".join(parts))
        response = _json({"revision": revision, "ready": ready, "items": items})
    response.etag = revision
    return response


async def _host(replica: WebContext, request: web.Request) -> web.Response:
    name, client = request.match_info["name"], request.query.get("client", "")
    try:
        found = explain_name(replica, name, client, _tenant(replica, request))
    except ValueError as error:
        return _json({"error": str(BadValueError.of(error))}, 400)
    return _json(found, 200 if found.matched else 404)


async def _preview(replica: WebContext, request: web.Request) -> web.Response:
    site, host, namespace = (request.query.get(key, "") for key in ("site", "host", "namespace"))
    if (given := request.query.get("lastResort", "false")) not in ("true", "false"):
        return _json({"error": "lastResort is neither true nor false; give one of the two"}, 400)
    if (percent := request.query.get("percent", "100")) not in map(str, range(101)):
        return _json({"error": "percent is not a number from 0 to 100; give one"}, 400)
    try:
        found = await preview(
            replica, site, host, namespace, last_resort=given == "true", percent=int(percent)
        )
        return _json(found)
    except ValueError as error:
        return _json({"error": str(BadValueError.of(error))}, 400)


def _answers(replica: WebContext, request: web.Request) -> object:
    by_host = replica.nameserver.totals.answers
    host = request.query.get("host")
    counts: Counter[str] = Counter()
    for sites in [by_host.get(host, {})] if host else by_host.values():
        counts.update(sites)
    return {"time": time.time(), "sites": counts}


async def _bundle(replica: WebContext, busy: asyncio.Lock, request: web.Request) -> web.Response:
    if not _is_local(request, replica.config.listen.http.host):
        remedy = "run `gslbdns supportbundle` beside the replica, or through `kubectl port-forward`"
        return _json({"error": f"a support bundle is handed out only locally; {remedy}"}, 403)
    if busy.locked():
        return _json({"error": "another support bundle is being made; try again shortly"}, 429)
    async with busy:
        archive = await support_bundle(replica)
    return web.Response(body=archive, headers=_HEADERS, content_type="application/gzip")


def _is_local(request: web.Request, bound: str) -> bool:
    """Whether the client is on this machine or port-forwards. `bound` is `listen.http`'s host.

    Loopback alone is not enough: a sidecar relays outsiders from it (Istio from 127.0.0.6), and a
    web page can make a local browser ask. Both show in the source address, Host or an added header.
    """
    host = request.headers.get("Host", "")
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    own = (*_LOOPBACK, bound)
    return (
        request.remote in own
        and name.lower() in (*own, "localhost")
        and not any(header in request.headers for header in _RELAYED)
    )
