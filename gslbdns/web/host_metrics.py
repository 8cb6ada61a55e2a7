"""Renders `/metrics` in slices, so that the event loop can send heartbeats between them.

prometheus-client takes about 10 µs for a sample, and 10,000 hosts in ten clusters have over
300,000 samples. So the per-host series are formatted here, and only the rest by the library.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from typing import get_args

import msgspec
from prometheus_client import generate_latest
from prometheus_client.utils import floatToGoString

from gslbdns.model.decision import Decision, Mode
from gslbdns.web.context import WebContext

HOSTS_PER_SLICE = 250

_Samples = Callable[[Decision], list[str]]
"""Returns the text that follows the `host` label, for each of a host's samples."""

_number: Callable[[float], str] = floatToGoString


def render_metrics(replica: WebContext) -> Iterator[bytes]:
    view, failovers = replica.engine.view, replica.decision_log.failovers
    family = partial(_family, list(view.decisions.values()))
    yield generate_latest(replica.registry)
    if replica.config.metrics.site_series:
        yield from _answers(replica)
        yield from family(
            "gslbdns_site_healthy",
            "1 if the site passes readiness and probes for the host.",
            lambda d: [_site(each.name, each.state.health == "Healthy") for each in d.sites],
        )
        yield from family(
            "gslbdns_site_serving",
            "1 if the site is in the host's answers.",
            lambda d: [_site(each.name, each.serving) for each in d.sites],
        )
        yield from family(
            "gslbdns_site_ready_endpoints",
            "Ready endpoints behind the host at the site, as last reported.",
            lambda d: [_site(*each) for each in view.endpoints(d.host).items()],
        )
    *modes, last_mode = get_args(Mode)
    yield from family(
        "gslbdns_host_mode",
        f"1, labelled {', '.join(modes)} or {last_mode}.",
        lambda d: [f',mode="{d.mode}"}} 1.0\n'],
    )
    yield from family(
        "gslbdns_host_answer_checksum",
        "Equal on nameservers that give the host the same answers.",
        lambda d: [f"}} {_number(zlib.crc32(msgspec.json.encode(d.answer)))}\n"],
    )
    yield from family(
        "gslbdns_failovers_total",
        "Times that a site has left the host's answers.",
        lambda d: [f"}} {_number(failovers.get(d.host, 0))}\n"],
    )


def _family(
    decisions: Sequence[Decision], name: str, text: str, samples: _Samples
) -> Iterator[bytes]:
    yield _header(name, text)
    for start in range(0, len(decisions), HOSTS_PER_SLICE):
        some = decisions[start : start + HOSTS_PER_SLICE]
        yield "".join([_lines(name, each.host, samples(each)) for each in some]).encode()


def _answers(replica: WebContext) -> Iterator[bytes]:
    name = "gslbdns_dns_answers_total"
    yield _header(name, "Answers that held a site's addresses.")
    for nameserver in replica.nameservers:
        counts, label = nameserver.totals.answers, f',listener="{nameserver.listener}"'
        hosts = list(counts)
        for start in range(0, len(hosts), HOSTS_PER_SLICE):
            yield "".join(
                _lines(name, host, [label + _site(*each) for each in counts[host].items()])
                for host in hosts[start : start + HOSTS_PER_SLICE]
                if host in counts
            ).encode()


def _header(name: str, text: str) -> bytes:
    kind = "counter" if name.endswith("_total") else "gauge"
    return f"# HELP {name} {text}\n# TYPE {name} {kind}\n".encode()


def _lines(name: str, host: str, samples: list[str]) -> str:
    return f'{name}{{host="{_escaped(host)}"'.join(["", *samples])


@lru_cache(maxsize=4096)
def _site(site: str, value: float) -> str:
    return f',site="{_escaped(site)}"}} {_number(value)}\n'


def _escaped(value: str) -> str:
    return value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")
