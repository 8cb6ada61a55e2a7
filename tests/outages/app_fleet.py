"""A fleet of real replicas, and applications whose every site has a load balancer of its own."""

import itertools
import shutil
import threading
import time
from contextlib import ExitStack, suppress

import dns.exception

from tests.lab import objects
from tests.lab.balancers import OK, UNAVAILABLE
from tests.lab.ports import free_port
from tests.lab.replica import LOOPBACK, ZONE, Fleet, Replica
from tests.lab.waiting import wait_for

EU_FIRST = {"type": "failover", "tiers": [["eu"], ["us"]]}
MANUAL = EU_FIRST | {"failback": {"mode": "Manual"}}
"""Turns even the shortest failover into a hold, which a test can find afterwards."""
PROBE = {"intervalSeconds": 0.2, "timeoutSeconds": 10}
"""Quick to see a bad reply, and too patient to mistake a busy machine for one."""
PROBE_ROUNDS = 3.0
"""Seconds in which a site with no `probe` of its own is tried often enough to be judged."""

_addresses = (f"127.1.{n // 250}.{n % 250 + 1}" for n in itertools.count())


class AppFleet(ExitStack):
    """Add applications, then `start`. A thread keeps asking for those that are watched."""

    def __init__(self, folder, balancers, tags=("eu", "us"), **config):
        super().__init__()
        self.folder, self.balancers, self.tags = folder, balancers, tags
        probes = {"allow": LOOPBACK, **config.pop("probes", {})}
        self.fleet = Fleet(folder, tags, probes=probes, stateDirectory="state", **config)
        self.push(self.fleet)
        self.replicas = dict(self.fleet.replicas)
        self.apps = {}
        self.serving = {}
        """The replicas that are ready, by name. Clients are sent to no others."""
        self._asking = threading.Lock()
        self._closed = threading.Event()

    def __exit__(self, *error):
        self._closed.set()
        with self._asking:
            self.serving.clear()
        self.kill(*(name for name, replica in self.replicas.items() if replica.process))
        return super().__exit__(*error)

    def __getitem__(self, name):
        return self.replicas[name]

    def app(self, name, *, tags=(), strategy=MANUAL, **options):
        """Its sites are ready, but it is in no cluster until `deploy`."""
        self.apps[name] = App(self, name, tags or self.tags, strategy, **options)
        return self.apps[name]

    def start(self, *names):
        """Start the clusters, or only these, and wait until each knows the others' sites."""
        self._start(names or self.tags)
        for one, other in itertools.permutations(self.serving, 2):
            self.wait_for_contact(one, other, "heard")
        threading.Thread(target=self._watch, daemon=True).start()

    def set_lost_after(self, seconds, *tags):
        for tag in tags:
            self[tag].configure(fleet=self[tag].config["fleet"] | {"lostAfterSeconds": seconds})

    def kill(self, *names):
        for name in names:
            if name in self.serving:
                with self._asking:
                    replica = self.serving.pop(name)
                for app in self.apps.values():
                    app.read_changes(replica)
            self[name].kill()

    def restart(self, *names, saved_state=True):
        self.kill(*names)
        if not saved_state:
            for name in names:
                shutil.rmtree(self[name].folder / "state", ignore_errors=True)
        self._start(names)

    def copy(self, tag, name):
        """Another replica with the cluster's config, credentials and manifests. It dials the
        peers, and they do not dial it."""
        listen = {listener: f"127.0.0.1:{free_port()}" for listener in self[tag].config["listen"]}
        replica = Replica(self.folder / name, **self[tag].config | {"listen": listen})
        shutil.copytree(self[tag].manifests, replica.manifests, dirs_exist_ok=True)
        self.replicas[name] = replica
        return replica

    def admit(self, name):
        """Send clients to a replica, once it is ready."""
        self[name].wait_ready()
        with self._asking:
            self.serving[name] = self[name]

    def wait_for_contact(self, at, peer, contact):
        replica = self[at]
        replica.wait_until(lambda: replica.peers()[peer]["contact"] == contact, f"{peer} {contact}")

    def wait_until_saved(self, text, *names):
        for name in names:
            path = self[name].folder / "state" / "state.json"
            self[name].wait_until(lambda p=path: text in p.read_text(), f"{text} to be saved")

    def keep_asking(self, seconds=PROBE_ROUNDS):
        """Give a wrong answer the time to show. A slow machine can hide one, but not cause one."""
        time.sleep(seconds)

    def _start(self, names):
        for name in names:
            self[name].start(ready=False)
        for name in names:
            self.admit(name)

    def _watch(self):
        while not self._closed.wait(0.2):
            for app in [app for app in list(self.apps.values()) if app.seen is not None]:
                with self._asking, suppress(OSError, dns.exception.Timeout):
                    app.ask_everywhere()


class Site:
    """An application in one cluster. Change the fields, then `write`."""

    def __init__(self, app, tag):
        self.app, self.tag = app, tag
        self.pods, self.reply = 1, OK
        self.namespace = "default"
        self.spec = dict(app.spec)
        """The arguments of `objects.gslb`."""
        self.balancer = self.status = None

    def use(self, balancer=None, **fields):
        """Stand behind this balancer, or behind a new one with these fields."""
        self.balancer = balancer or self.app.app_fleet.balancers.add(next(_addresses), **fields)
        self.status = objects.load_balancer([self.balancer.address])
        self.serve(self.reply)
        return self.balancer

    def serve(self, reply):
        """What a request for the application gets. With None, the balancer has no route for it."""
        self.reply, route = reply, (self.app.host, self.app.path)
        if reply:
            self.balancer.routes[route] = reply
        else:
            self.balancer.routes.pop(route, None)

    def set_pods(self, ready):
        """Both the cluster and the balancer see it."""
        self.pods = ready
        self.serve(OK if ready else UNAVAILABLE)
        self.write("endpointslice")

    def objects(self):
        """By kind, in lower case."""
        name, namespace = self.app.name, self.namespace
        ingress = objects.ingress(name, self.app.host, namespace=namespace)
        ingress["spec"]["rules"][0]["http"]["paths"][0]["path"] = self.app.path
        return {
            "service": objects.service(name, namespace),
            "endpointslice": objects.endpoint_slice(name, self.pods, namespace=namespace),
            "ingress": ingress | {"status": self.status},
            "gslb": objects.gslb(name, namespace, **self.spec),
        }

    def file(self, kind):
        return self.app.app_fleet[self.tag].manifests / f"{self.app.name}-{kind}.json"

    def write(self, *kinds):
        """Each object has a file of its own."""
        for kind, obj in self.objects().items():
            if kind in kinds or not kinds:
                self.app.app_fleet[self.tag].write(self.file(kind).stem, obj)


class App:
    """An answer is text: the tags of the sites with commas between, or else the response code."""

    def __init__(self, app_fleet, name, tags, strategy, *, host="", path="/", **spec):
        self.app_fleet, self.name, self.path = app_fleet, name, path
        self.host = host or f"{name}.{ZONE}"
        self.spec = {"strategy": strategy, **spec}
        self.sites = {tag: Site(self, tag) for tag in tags}
        self.seen = None
        """While it is watched, each (replica, answer) and when it was last asked for."""
        self._old_changes = {}

    def __getitem__(self, tag):
        return self.sites[tag]

    def deploy(self):
        for site in self.sites.values():
            if not site.balancer:
                site.use()
            site.write()
        return self

    def drain(self, site, *, made_in, uid="", **spec):
        name = f"{self.name}-drain-{site}"
        metadata = {"uid": uid} if uid else {}
        drain = objects.drain(name, site=site, host=self.host, metadata=metadata, **spec)
        self.app_fleet[made_in].write(name, drain)

    def undrain(self, site, *, made_in):
        self.app_fleet[made_in].remove(f"{self.name}-drain-{site}")

    def answer(self, replica):
        answer = replica.answer(self.host)
        if isinstance(answer, str):
            return answer
        tags = {site.balancer.address: tag for tag, site in self.sites.items()}
        return ",".join(sorted(tags.get(address, address) for address in answer))

    def explain(self, at):
        return self.app_fleet[at].system(f"hosts/{self.host}")

    def explain_site(self, tag, at):
        return {site["name"]: site for site in self.explain(at)["sites"]}[tag]

    def expect(self, answer):
        """Wait until every nameserver gives this answer."""
        __tracebackhide__ = True
        given = {}

        def all_agree():
            given.update({name: self.answer(r) for name, r in self.app_fleet.serving.items()})
            return set(given.values()) == {answer}

        try:
            wait_for(all_agree, ignore=dns.exception.Timeout)
        except AssertionError:
            raise AssertionError(f"not {answer!r}, but {given}\n{self._reasons()}") from None

    def watch(self, answer):
        """Wait for this answer, and from then on note every answer that is given."""
        __tracebackhide__ = True
        self.expect(answer)
        self._old_changes = {
            replica: replica.system(f"hosts/{self.host}")["changes"]
            for replica in self.app_fleet.serving.values()
        }
        self.seen = {}

    def ask_everywhere(self):
        for replica in self.app_fleet.serving.values():
            asked = time.monotonic()
            self.seen[replica.folder.name, self.answer(replica)] = asked

    def read_changes(self, replica):
        """It shows the answers that came and went between two queries."""
        if self.seen is not None:
            for change in replica.system(f"hosts/{self.host}")["changes"]:
                if change not in self._old_changes.get(replica, ()) and change["before"]:
                    answer = ",".join(sorted(change["after"])) or "SERVFAIL"
                    self.seen.setdefault((replica.folder.name, answer), 0)

    def assert_stayed(self, answer, *, holds=False):
        """No nameserver has given another answer since `watch`, and none has a hold."""
        __tracebackhide__ = True
        self.ask_everywhere()
        for replica in self.app_fleet.serving.values():
            self.read_changes(replica)
        others = [each for each in self.seen.copy() if each[1] != answer]
        assert not others, f"not only {answer!r}, but {others}\n{self._reasons()}"
        if not holds:
            assert [
                hold for at in self.app_fleet.serving for hold in self.explain(at)["holds"]
            ] == []

    def _reasons(self):
        return "\n".join(
            f"at {at}: {site['summary']} {' '.join(site['reasons'])}"
            for at in self.app_fleet.serving
            for site in self.explain(at)["sites"]
        )
