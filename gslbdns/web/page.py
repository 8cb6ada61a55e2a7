"""Serves the status page: static files whose scripts poll the system API."""

from functools import partial
from importlib.resources import files

from aiohttp import web

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    # With Trusted Types and no policy, the browser refuses to parse any string as markup.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def page_routes() -> list[web.RouteDef]:
    return [
        web.get(
            "/" if asset.name == "index.html" else f"/assets/{asset.name}",
            partial(_asset, asset.read_bytes(), kind),
        )
        for asset in (files("gslbdns.web") / "assets").iterdir()
        if (kind := _TYPES.get(asset.name.rpartition(".")[2]))
    ]


async def _asset(body: bytes, kind: str, request: web.Request) -> web.Response:
    return web.Response(body=body, headers=_HEADERS, content_type=kind, charset="utf-8")
