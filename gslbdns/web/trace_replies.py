"""What a Trace asks, and a replica's reply."""

from collections.abc import AsyncIterator

import msgspec
from msgspec.structs import replace

from gslbdns.claims.reading import salvage
from gslbdns.kube.objects.raw import RawObject
from gslbdns.model.explanation import Explanation
from gslbdns.model.fault import BadValueError
from gslbdns.model.trace import Reply, TraceSpec
from gslbdns.model.value import Value
from gslbdns.web.explaining import explain_name
from gslbdns.web.listing import batches, belongs, host_row, imports, ledger, tenant_of
from gslbdns.web.preview import preview
from gslbdns.web.view import View

PAGE_BYTES = 96 << 10
MAX_RESULT_BYTES = 256 << 10
"""Every replica's reply has to fit in one object, and etcd takes 1.5 MiB."""


class TraceRequest(Value, frozen=True):
    uid: str
    spec: TraceSpec
    mistake: str = ""
    """Why this release cannot read the spec, of which `spec` then has the readable fields."""


def parse_trace(raw: RawObject) -> TraceRequest:
    spec = raw.object.get("spec") or {}
    try:
        return TraceRequest(raw.metadata.uid, msgspec.convert(spec, TraceSpec))
    except msgspec.ValidationError as error:
        return TraceRequest(raw.metadata.uid, TraceSpec(**salvage(spec, TraceSpec)), str(error))


async def reply_to(view: View, request: TraceRequest, namespace: str) -> Reply:
    controller = view.config.controller
    reply = Reply(
        view.engine.fleet.own.origin.boot,
        view.name,
        controller.resolver,
        controller.declared,
        view.ready,
        view.config.namespace,
    )
    try:
        if request.mistake:
            raise ValueError(request.mistake)
        found, following = await _answer(view, request.spec, namespace)
        encoded = msgspec.json.encode(found)
        if len(encoded) > MAX_RESULT_BYTES:
            raise BadValueError("the result is over 256 KiB", "ask a replica itself, with --server")
    except ValueError as error:
        message = str(BadValueError.of(error))
        return replace(reply, summary=message, error=message)
    summary = found.summary if isinstance(found, Explanation) else ""
    return replace(reply, summary=summary, result=msgspec.json.decode(encoded), next=following)


async def _answer(view: View, spec: TraceSpec, namespace: str) -> tuple[object, str]:
    tenant = tenant_of(view.engine, namespace)
    match spec.ask:
        case "Explain":
            return explain_name(view, spec.host, spec.client, tenant), ""
        case "Hosts":
            return await _page(_hosts(view, tenant, spec.after))
        case "Imports":
            return await _page(_imports(view, tenant, spec.after))
        case "Drains":
            return ledger(view.engine, tenant), ""
        case "DrainPreview":
            found = await preview(
                view.engine, spec.site, spec.host, namespace, tenant, last_resort=spec.last_resort
            )
            return found, ""
    if tenant:
        raise BadValueError(
            f"{spec.ask} is the operator's to ask", f"ask in {view.config.namespace}"
        )
    return view.info() if spec.ask == "Info" else {"items": view.info().peers}, ""


async def _hosts(view: View, tenant: str, after: str) -> AsyncIterator[tuple[str, object]]:
    async for batch in batches(view.engine, after):
        for decision in batch:
            if belongs(view.engine, decision, tenant):
                yield decision.host, host_row(view.engine, decision)


async def _imports(view: View, tenant: str, after: str) -> AsyncIterator[tuple[str, object]]:
    named = {f"{each.namespace}/{each.name}": each for each in imports(view, tenant)}
    for name in sorted(name for name in named if name > after):
        yield name, named[name]


async def _page(rows: AsyncIterator[tuple[str, object]]) -> tuple[object, str]:
    items, size = [], 0
    async for name, row in rows:
        items.append(row)
        size += len(msgspec.json.encode(row))
        if size > PAGE_BYTES:
            return {"items": items}, name
    return {"items": items}, ""
