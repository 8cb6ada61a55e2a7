"""The `system.gslbdns.io` group, which works while the Kubernetes API is down. It only reads."""

import asyncio
import time
from collections import Counter
from functools import partial

import msgspec
from aiohttp import web

from gslbdns.model.fault import BadValueError
from gslbdns.model.info import SYSTEM_API
from gslbdns.web.bundle.archive import support_bundle
from gslbdns.web.context import WebContext
from gslbdns.web.explaining import explain_name
from gslbdns.web.listing import batches, host_row, imports, ledger, tenant_of
from gslbdns.web.locality import is_local
from gslbdns.web.preview import preview

_HEADERS = {"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"}


def system_routes(replica: WebContext) -> list[web.RouteDef]:
    handlers = {
        "info": _info,
        "delegation": _delegation,
        "hosts": _hosts,
        "hosts/{name}": _host,
        "drains": _drains,
        "drainpreview": _preview,
        "peers": _peers,
        "imports": _imports,
        "changes": _changes,
        "answers": _answers,
    }
    return [
        *(
            web.get(f"{SYSTEM_API}/{path}", partial(each, replica))
            for path, each in handlers.items()
        ),
        web.get(f"{SYSTEM_API}/supportbundle", partial(_bundle, replica, asyncio.Lock())),
    ]


def _tenant(replica: WebContext, request: web.Request) -> str:
    """A filter, and no guard: whoever reaches the listener may leave it out."""
    return tenant_of(replica, request.query.get("namespace", ""))


def _json(document: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(document)
    return web.Response(body=body, status=status, headers=_HEADERS, content_type="application/json")


async def _info(replica: WebContext, request: web.Request) -> web.Response:
    return _json(replica.info())


async def _delegation(replica: WebContext, request: web.Request) -> web.Response:
    items = [
        {
            "zone": zone.name,
            "parent": zone.parent,
            "ttl": zone.ttl,
            "nameservers": replica.engine.view.delegation(zone),
        }
        for zone in replica.config.zones
    ]
    return _json({"items": items})


async def _hosts(replica: WebContext, request: web.Request) -> web.Response:
    view, ready = replica.engine.view, replica.engine.view.state.ready
    revision = f"{view.boot}-{replica.journal.revision}-{ready:d}"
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


async def _drains(replica: WebContext, request: web.Request) -> web.Response:
    return _json(ledger(replica.engine.view, _tenant(replica, request)))


async def _preview(replica: WebContext, request: web.Request) -> web.Response:
    site, host, namespace = (request.query.get(key, "") for key in ("site", "host", "namespace"))
    if (given := request.query.get("lastResort", "false")) not in ("true", "false"):
        return _json({"error": "lastResort is neither true nor false; give one of the two"}, 400)
    try:
        return _json(await preview(replica, site, host, namespace, last_resort=given == "true"))
    except ValueError as error:
        return _json({"error": str(BadValueError.of(error))}, 400)


async def _peers(replica: WebContext, request: web.Request) -> web.Response:
    return _json({"items": replica.info().peers})


async def _imports(replica: WebContext, request: web.Request) -> web.Response:
    return _json({"items": imports(replica, _tenant(replica, request))})


async def _changes(replica: WebContext, request: web.Request) -> web.Response:
    return _json({"items": list(reversed(replica.journal.recent))})


async def _answers(replica: WebContext, request: web.Request) -> web.Response:
    by_host = replica.nameserver.totals.answers
    host = request.query.get("host")
    counts: Counter[str] = Counter()
    for sites in [by_host.get(host, {})] if host else by_host.values():
        for site, count in sites.items():
            counts[site] += count
    return _json({"time": time.time(), "sites": counts})


async def _bundle(replica: WebContext, busy: asyncio.Lock, request: web.Request) -> web.Response:
    if not is_local(request, replica.config.listen.http.host):
        remedy = "run `gslbdns supportbundle` beside the replica, or through `kubectl port-forward`"
        return _json({"error": f"a support bundle is handed out only locally; {remedy}"}, 403)
    if busy.locked():
        return _json({"error": "another support bundle is being made; try again shortly"}, 429)
    async with busy:
        archive = await support_bundle(replica)
    return web.Response(body=archive, headers=_HEADERS, content_type="application/gzip")
