"""The metrics of exclusive hosts, fences, views, drains and round trips.

Only a host that uses one of these has a series.
"""

import time
from collections.abc import Iterator

from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from gslbdns.engine.effects import Effects
from gslbdns.feature.interface import Feature
from gslbdns.feature.metrics import gauge, labelled
from gslbdns.model.objects import Key
from gslbdns.policy.capabilities import SETTINGS
from gslbdns.web.context import WebContext

_ALARMING = ("FenceExhausted", "NotHonoured")


class SteeringMetrics(Feature, Collector):
    def __init__(self, replica: WebContext) -> None:
        self._replica = replica
        self._settings: dict[str, tuple[str, ...]] = {}
        replica.registry.register(self)

    def react(self, effects: Effects, gslbs: frozenset[Key]) -> None:
        for before, after in effects.decisions:
            if after is not None and after.settings:
                self._settings[after.host] = after.settings
            elif before is not None and before.settings:
                self._settings.pop(before.host, None)

    def collect(self) -> Iterator[Metric]:
        view = self._replica.engine.view
        used = {(host, name): 1 for host, names in self._settings.items() for name in names}
        yield labelled(
            "host_setting", "1 for each optional setting in use.", used, "host", "setting"
        )
        notices = {
            (host, notice.reason): 1
            for host in self._settings
            for notice in view.decisions[host].notices
            if notice.reason in _ALARMING
        }
        text = f"1, labelled {' or '.join(_ALARMING)}."
        yield labelled("host_steering_warning", text, notices, "host", "reason")
        lacking = {(tag, name): 1 for name in SETTINGS for tag in view.unhonoured(name)}
        text = "1 for each setting that a cluster is not known to honour."
        yield labelled("setting_not_honoured", text, lacking, "peer", "setting")
        views = self._replica.nameserver.totals.views
        counts = {(host, name): n for host, each in views.items() for name, n in each.items()}
        yield labelled("dns_view_answers_total", "Answers from a view.", counts, "host", "view")
        seconds = {
            (site, network): milliseconds / 1000
            for each in view.distances
            for site, milliseconds in each.by_site
            for network in each.networks
        }
        text = "A cluster's published round trip to a client network's landmark."
        yield labelled("round_trip_seconds", text, seconds, "site", "network")
        yield from self._drains()
        yield from self._elections()

    def _drains(self) -> Iterator[Metric]:
        drains = {
            (f"{d.cluster}/{d.namespace}/{d.name}", d.site, d.host): d
            for d in self._replica.engine.view.drains.values()
            if d.state == "active"
        }
        labels = "drain", "site", "host"
        starts = {key: drain.changed for key, drain in drains.items()}
        text = "When each drain in force began."
        yield labelled("drain_start_timestamp_seconds", text, starts, *labels)
        ratios = {key: drain.percent_now / 100 for key, drain in drains.items()}
        yield labelled(
            "drain_ratio", "The part of the site's share that it takes.", ratios, *labels
        )
        aborted = {key: bool(drain.aborted) for key, drain in drains.items() if drain.ramp}
        yield labelled("ramp_aborted", "1 once a ramp has returned to its start.", aborted, *labels)

    def _elections(self) -> Iterator[Metric]:
        view = self._replica.engine.view
        if not (status := view.elections()).hosts:
            return
        assigned = filter(
            None, (view.decisions[host].situation.assignment for host in status.hosts)
        )
        epochs = {(each.host, each.site): each.epoch for each in assigned}
        yield labelled("active_site_epoch", "An exclusive host's epoch.", epochs, "host", "site")
        left = max((status.lease_ends or 0) - time.time(), 0)
        yield gauge("lease_seconds", "How long exclusive hosts may still be answered.", left)
        heard = {tag: tag not in status.unheard for tag in status.voters}
        yield labelled("voter_heard", "1 while a voting cluster's vote is heard.", heard, "peer")
