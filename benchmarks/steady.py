"""No false failover in ten minutes at `lostAfterSeconds: 1`, in the fleet of `scale`.

The replica has 10,000 hosts, gets 10,000 queries and 200 endpoint changes a second, and is scraped
every 15 s. Nothing listens at the primary's address, so no liveness probe can keep it in the
answers. At the end the primary does die, which shows that the counts would have risen.
"""

import gzip
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.baselines.latency import SteadyLoad
from benchmarks.figures import Figure
from benchmarks.large.layout import CHANGES_PER_SECOND, QUERIES_PER_SECOND
from benchmarks.large.scraping import scrape
from benchmarks.large.site import Site, large_site
from benchmarks.large.usage import await_calm
from benchmarks.options import HOSTS, STEADY_SECONDS

SCRAPE_INTERVAL = 15


def run() -> Iterator[Figure]:
    with large_site(HOSTS or 10_000) as site:
        site.start()
        await_calm(site.replica)
        site.quicken()
        losses, moves = site.losses(), _moves(site)
        load = SteadyLoad(site.replica.endpoint()[1], site.hosts, QUERIES_PER_SECOND)
        with load, ThreadPoolExecutor() as pool:
            churn = pool.submit(site.api.churn, site.names, CHANGES_PER_SECOND, STEADY_SECONDS)
            while not churn.done():
                time.sleep(max(min(SCRAPE_INTERVAL, STEADY_SECONDS) - scrape(site.replica)[0], 0))
        result, span = load.result, f"{site.count:,} hosts, {STEADY_SECONDS} s"
        changes, note = churn.result() / STEADY_SECONDS, f"{result.rate:,.0f} queries/s"
        yield Figure(f"{span}: churn reached", changes, "changes/s", CHANGES_PER_SECOND / 2)
        yield Figure(f"{span}: clusters taken for lost", site.losses() - losses, "", None, 0, note)
        yield Figure(f"{span}: hosts that moved", _moves(site) - moves, "", None, 0)
        yield Figure(f"{span}: query p99", result.p99, "ms")
        yield Figure(f"{span}: queries lost", result.lost, "", None, 0)
        yield Figure(f"{span}: queries that failed", result.failed, "", None, 0)

        await_calm(site.replica)
        losses, moves = site.losses(), _moves(site)
        yield Figure("Then a real death: all moved", site.move_all(), "s", None, 1.5)
        await_calm(site.replica)
        yield Figure("Then a real death: clusters taken for lost", site.losses() - losses, "", 1)
        yield Figure("Then a real death: moves counted", _moves(site) - moves, "", site.count)


def _moves(site: Site) -> float:
    text = gzip.decompress(scrape(site.replica)[1])
    return sum(map(float, re.findall(rb"\ngslbdns_failovers_total\S+ (\S+)", text)))
