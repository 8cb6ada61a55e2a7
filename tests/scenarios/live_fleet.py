"""Three real replicas in a private network, with live ingresses and links that can be broken."""

import itertools
import time
from contextlib import contextmanager

from tests.lab.ingress import Ingresses
from tests.lab.netns import private_network
from tests.lab.objects import application, drain
from tests.lab.replica import LOOPBACK, ZONE, Fleet
from tests.lab.waiting import wait_for

SITES = {"eu": "127.0.1.1", "us": "127.0.2.1", "ap": "127.0.3.1"}
TARGETS = {"london": "127.0.4.1", "leeds": "127.0.5.1"}
ADDRESSES = SITES | TARGETS
IN_ORDER = {"type": "failover", "tiers": [["eu"], ["us"], ["ap"]]}
PROBE = {"intervalSeconds": 0.2, "timeoutSeconds": 10}
"""Quick to see a 503, and too patient to mistake a busy machine for one."""
PAST_DETECTION = 5.0
"""Longer than the 4 s of silence after which a site is dropped."""


@contextmanager
def start_live_fleet(folder, **config):
    with private_network(), Ingresses() as ingresses:
        options = {"probes": {"allow": LOOPBACK}, "stateDirectory": "state", **config}
        with Fleet(folder, tuple(SITES), proxied=True, **options) as fleet:
            yield LiveFleet(fleet, ingresses)


class LiveFleet:
    def __init__(self, fleet, ingresses):
        self.fleet, self.ingresses = fleet, ingresses
        self._numbers = itertools.count(1)

    def app(self, strategy=IN_ORDER, *, clusters=tuple(SITES), **spec):
        """A new host, ready in each of `clusters`, once every nameserver knows all its sites."""
        app = App(self, f"app{next(self._numbers)}", {"strategy": strategy, **spec})
        app.set_ready(*clusters)
        for tag in clusters:
            app.expect_health(tag, "Healthy")
        return app

    def running(self):
        return [replica for replica in self.fleet if replica.process.running]

    def lose(self, tag):
        """The whole cluster: its nameserver and its ingress."""
        self.fleet[tag].kill()
        self.ingresses.silent.add(SITES[tag])

    def restart(self, *tags):
        for tag in tags:
            self.fleet[tag].kill()
        for tag in tags:
            self.fleet[tag].start(ready=False)
        for tag in tags:
            self.fleet[tag].wait_ready()

    def contact(self, at, peer):
        return self.fleet[at].peers()[peer]["contact"]

    def reset(self):
        """Mend whatever a scenario has broken, and take its hosts away."""
        self.ingresses.silent.clear()
        for proxy in self.fleet.proxies.values():
            proxy.mend()
        for replica in self.fleet:
            for path in replica.manifests.glob("*.json"):
                path.unlink()
        self.restart(*(r.cluster for r in self.fleet if not r.process.running))
        for replica in self.fleet:
            replica.wait_until(lambda r=replica: _is_linked(r), "every link")


def _is_linked(replica):
    return all(peer["linked"] and peer["contact"] == "heard" for peer in replica.peers().values())


class App:
    def __init__(self, live_fleet, name, spec):
        self.name, self.host, self.spec = name, f"{name}.{ZONE}", spec
        self._live_fleet, self._fleet = live_fleet, live_fleet.fleet

    def set_ready(self, *tags, pods=1):
        """Also writes `spec`, as it is now."""
        for tag in tags:
            objects = application(self.name, self.host, [SITES[tag]], ready=pods, **self.spec)
            self._fleet[tag].write(self.name, *objects)

    def break_ingress(self, *sites):
        self._live_fleet.ingresses.failing |= {(ADDRESSES[site], self.host) for site in sites}

    def mend_ingress(self, *sites):
        self._live_fleet.ingresses.failing -= {(ADDRESSES[site], self.host) for site in sites}

    def drain(self, site, *, made_in, **spec):
        name = f"{self.name}-{site}"
        self._fleet[made_in].write(name, drain(name, site=site, host=self.host, **spec))

    def lift(self, kind, *, made_in):
        """End this host's `drains` or `holds`, as `undrain` and `failback` do."""
        replica, name = self._fleet[made_in], f"{self.name}-lift"
        entries = replica.wait_until(lambda: self.explain(replica)[kind], kind)
        replica.write(name, drain(name, lift=[entry["id"] for entry in entries]))

    def explain(self, replica):
        return replica.system(f"hosts/{self.host}")

    def expect(self, *sites, at=(), **options):
        for replica in self._replicas(at):
            replica.expect(self.host, {ADDRESSES[site] for site in sites}, **options)

    def expect_health(self, site, health, at=()):
        def found(replica):
            return {each["name"]: each["health"] for each in self.explain(replica)["sites"]}

        for replica in self._replicas(at):
            wait_for(
                lambda r=replica: found(r)[site] == health,
                f"{site} to be {health} at {replica.cluster}",
                ignore=(KeyError, AssertionError),
            )

    def expect_hold(self):
        for replica in self._live_fleet.running():
            replica.wait_until(lambda r=replica: self.explain(r)["holds"], "a hold")

    @contextmanager
    def staying(self, *sites, at=()):
        """The answer must be these sites throughout. The block gets a function that keeps
        asking until a condition holds; the logged changes show what fell between two queries."""
        wanted, began = {ADDRESSES[site] for site in sites}, time.monotonic()
        self.expect(*sites, at=at)
        known = {r.cluster: self.explain(r)["changes"] for r in self._replicas(at)}

        def ask_until(condition=lambda: True, seconds=0):
            def check():
                for replica in self._replicas(at):
                    assert replica.answer(self.host, timeout=30) == wanted, self.explain(replica)
                return time.monotonic() - began >= seconds and condition()

            wait_for(check, "the end of the scenario")

        yield ask_until
        ask_until()
        for replica in self._replicas(at):
            news = [c for c in self.explain(replica)["changes"] if c not in known[replica.cluster]]
            assert all(set(change["after"]) == set(sites) for change in news), news

    def _replicas(self, tags):
        return [self._fleet[tag] for tag in tags] or self._live_fleet.running()
