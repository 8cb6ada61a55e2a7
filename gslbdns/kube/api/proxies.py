"""Which proxy the environment names for a server, by kubectl's rules."""

import contextlib
import urllib.request
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit


def proxy_for(server: str) -> str | None:
    """$HTTPS_PROXY, but not for loopback or for what $NO_PROXY lists."""
    url, named = urlsplit(server), urllib.request.getproxies()
    host, proxy = url.hostname or "", named.get(url.scheme)
    if not proxy or host == "localhost" or urllib.request.proxy_bypass(url.netloc):
        return None
    for entry in ("127.0.0.0/8", "::1", *named.get("no", "").split(",")):
        with contextlib.suppress(ValueError):
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return None
    return proxy if "://" in proxy else f"http://{proxy}"
