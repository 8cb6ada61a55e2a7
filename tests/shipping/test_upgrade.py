"""Three clusters go from the released chart to this one and back, by the guides and under load.

Helm, the API servers and the Deployment controllers are real, and a process stands in for each
pod. Each cluster has one replica, so whatever it knows must reach the pod that replaces it.
"""

import json
import shlex
import shutil
from contextlib import ExitStack, contextmanager

import pytest
import yaml

from gslbdns import __version__
from tests.chart.guide import DNS, FLEET, QUICKER, SITE, blocks, empty_clusters
from tests.chart.helm import CHART
from tests.chart.load import Load, ask
from tests.dnssec.signed_fleet import gslbdns
from tests.lab.dnsworld import BIND, PARENT
from tests.lab.objects import application, dns_record, drain, endpoint_slice, gslb
from tests.lab.replica import SYSTEM, ZONE
from tests.lab.validators import is_secure
from tests.lab.waiting import wait_for
from tests.shipping.released import VERSION

pytestmark = pytest.mark.timeout(1800)

WRITE_DEPLOY_SH = blocks("install")[0].partition("sh deploy.sh")[0]
[ROLL_BACK] = blocks("from-0.1")

TTL = 2
VALUES = QUICKER | {
    "replicas": 1,
    "zones": [{"name": ZONE, "ttl": TTL, "negativeTtl": TTL}],
    "fleet": {"secretName": "gslbdns-fleet", "peers": {t: f"{a}:8443" for t, a in FLEET.items()}},
    "resolvers": [f"{BIND}:53"],
}
NEW_VALUES = VALUES | {
    "zones": [VALUES["zones"][0] | {"dnssec": {"secretName": "dnssec-keys"}}],
    "fleet": VALUES["fleet"] | {"lostAfterSeconds": 8},
    "dns": {"trustedResolvers": [f"{BIND}/32"]},
}
SHARED = {"type": "roundRobin", "dnsTtlSeconds": TTL}
EU_FIRST = SHARED | {"type": "failover", "tiers": [["eu"], ["us"]], "failback": {"mode": "Manual"}}
STRATEGIES = {"web": SHARED, "held": EU_FIRST}
LAST_RESORT = drain("later", site="za", host=f"held.{ZONE}", lastResort=True)
PARTIAL = drain("partial", site="za", host=f"web.{ZONE}", percent=50)
RECORD = dns_record(f"web.{ZONE}", "HTTPS", "1 . alpn=h2", ttl=TTL)


def sites(*tags):
    return frozenset(SITE[tag] for tag in tags)


class Operator:
    def __init__(self, guide, folder):
        self.guide, self.folder, self.keys = guide, folder, folder / "keys"
        self.api = {tag: node.cluster.client for tag, node in guide.nodes.items()}
        self.resolver = guide.world.bind(options="servfail-ttl 0;", validating=True)

    def check_out(self, chart):
        shutil.rmtree(self.folder / "charts/gslbdns")
        shutil.copytree(chart, self.folder / "charts/gslbdns")

    def deploy(self, values, *tags):
        """These clusters at the same time."""
        (self.folder / "values.yaml").write_text(yaml.safe_dump(values))
        self.guide.run(f"printf '%s\\n' {shlex.join(tags)} | xargs -n1 -P0 sh deploy.sh")
        self.settle()

    def roll_back(self, tag):
        self.guide.run(f"REVISION=1 CLUSTER={tag}\n{ROLL_BACK}")
        self.settle()

    def settle(self):
        nodes = self.guide.nodes.values()
        wait_for(lambda: all(len(node.pods) == 1 for node in nodes), "the old pods to end")

    def pod(self, tag):
        [pod] = self.guide.nodes[tag].serving()
        return pod

    def system(self, tag, path):
        return json.loads(self.pod(tag).get(f"{SYSTEM}/{path}")[1])

    def everywhere(self, condition, what):
        for tag in DNS:
            wait_for(lambda tag=tag: condition(tag), f"{what} in {tag}")

    def expect(self, name, answer, kind="A"):
        for address in *DNS.values(), BIND:
            wait_for(lambda a=address: ask(a, f"{name}.{ZONE}", kind) == answer, f"{name} to move")

    def ledger(self, tag):
        listed = self.system(tag, "drains")
        return {(each["id"], each["since"]) for each in listed["drains"] + listed["holds"]}

    def versions(self):
        return {tag: self.system(tag, "info")["version"] for tag in DNS}

    @contextmanager
    def answering(self, **allowed):
        """Every query for each name, at every nameserver and the validator, gets one of these."""
        with ExitStack() as stack:
            addresses = [*DNS.values(), BIND]
            loads = {n: stack.enter_context(Load(f"{n}.{ZONE}", addresses)) for n in allowed}
            yield
        for name, load in loads.items():
            assert load.answers and load.answers.keys() <= set(allowed[name]), (name, load.answers)

    def distribute_keys(self):
        for tag in DNS:
            kubectl = f"kubectl --context {tag} -n gslbdns"
            self.guide.run(
                f"{kubectl} create secret generic dnssec-keys --from-file keys/{ZONE}.keys "
                f"--dry-run=client -o yaml | {kubectl} apply --server-side -f -"
            )

    def command(self, *arguments, check=True):
        server = f"http://{self.pod('eu').address}:{self.pod('eu').port('http')}"
        return gslbdns(*arguments, "--keys", self.keys, "--server", server, check=check)

    def wait_for_step(self, wanted):
        """`dnssec status` must never say that validation fails."""

        def step():
            status = "dnssec", "status", "--parent-server", PARENT, "-o", "json"
            [item] = json.loads(self.command(*status, check=False).stdout)["items"]
            assert item["step"] != "repair", item
            return item["step"] == wanted

        wait_for(step, f"the step {wanted}", interval=0.3)

    def update_ds(self):
        self.wait_for_step("update-ds")
        parent = "--primary", PARENT, "--key-file", self.guide.world.key_file
        self.command("delegation", "apply", *parent, "--yes")

    def validates(self):
        return is_secure(self.resolver.ask(f"web.{ZONE}", want_dnssec=True))


@pytest.fixture
def operator(versions, tmp_path):
    images = {VERSION: versions["old"], __version__: versions["new"]}
    with empty_clusters(tmp_path, images=images, signed=True) as guide:
        yield Operator(guide, tmp_path)


def install(operator):
    operator.guide.run(WRITE_DEPLOY_SH)
    gslbdns("fleet", "init", "--out", operator.folder / "fleet", *DNS)
    for tag, api in operator.api.items():
        api.namespace("gslbdns")
        secret = f"secret generic gslbdns-fleet --from-file fleet/{tag}"
        operator.guide.run(f"kubectl --context {tag} -n gslbdns create {secret}")
    operator.deploy(VALUES, *DNS)
    for tag, api in operator.api.items():
        for name, strategy in STRATEGIES.items():
            for obj in application(name, f"{name}.{ZONE}", [SITE[tag]], strategy=strategy):
                api.apply(obj)
    operator.guide.world.delegate(ZONE, {f"ns-{t}.{ZONE}": [a] for t, a in DNS.items()}, ttl=TTL)
    operator.expect("web", sites(*DNS))


def drain_and_hold(operator):
    """The hold is in no object, so only the replicas know it."""
    operator.api["za"].apply(drain("work", site="us", host=f"web.{ZONE}"))
    operator.expect("web", sites("eu", "za"))
    operator.expect("held", sites("eu"))

    def holds(tag):
        return operator.system(tag, "drains")["holds"]

    operator.api["eu"].apply(endpoint_slice("held", ready=0, unready=1))
    operator.everywhere(holds, "a hold")
    operator.api["eu"].apply(endpoint_slice("held"))
    operator.everywhere(lambda tag: holds(tag)[0]["tierUp"], "eu's recovery")
    operator.expect("held", sites("us"))


def use_new_settings(operator):
    gslbdns("dnssec", "init", "--out", operator.keys, ZONE)
    operator.distribute_keys()
    operator.deploy(NEW_VALUES, *DNS)
    for api in operator.api.values():
        api.apply(gslb("held", strategy=EU_FIRST | {"unlistedSites": "Never"}))
    for obj in LAST_RESORT, PARTIAL, RECORD:
        operator.api["eu"].apply(obj)
    operator.update_ds()
    operator.wait_for_step("signed")
    wait_for(operator.validates, "a validated answer")
    operator.expect("web", {'1 . alpn="h2"'}, "HTTPS")
    operator.expect("web", sites("eu"))


def undo_new_settings(operator):
    gslbdns("dnssec", "off", "--keys", operator.keys)
    operator.distribute_keys()
    operator.update_ds()
    operator.wait_for_step("unconfigure")
    for obj in PARTIAL, RECORD:
        operator.api["eu"].delete(obj)
    operator.api["eu"].patch(LAST_RESORT, {"spec": {"lastResort": None}})
    for api in operator.api.values():
        api.apply(gslb("held", strategy=EU_FIRST))
    operator.deploy(VALUES, *DNS)
    operator.wait_for_step("unsigned")
    assert not operator.validates()


def test_no_query_drain_or_hold_is_lost_in_an_upgrade_and_a_rollback(operator, released_source):
    operator.check_out(released_source / "charts/gslbdns")
    install(operator)
    drain_and_hold(operator)
    running = dict.fromkeys(DNS, VERSION)
    assert operator.versions() == running

    def expect_fleet(ledger):
        assert operator.versions() == running
        assert {tag: operator.ledger(tag) for tag in DNS} == dict.fromkeys(DNS, ledger)
        operator.everywhere(lambda tag: not operator.system(tag, "info")["faults"], "no fault")

    web, held, first = [sites("eu", "za")], [sites("us")], operator.ledger("eu")
    operator.check_out(CHART)
    with operator.answering(web=web, held=held):
        for tag in DNS:
            operator.deploy(VALUES, tag)
            running[tag] = __version__
            expect_fleet(first)

    with operator.answering(web=[*web, sites("eu")], held=held):  # za is partly drained.
        use_new_settings(operator)
        undo_new_settings(operator)

    later = operator.ledger("eu")
    assert (len(first), first < later, len(later)) == (2, True, 3)
    with operator.answering(web=web, held=held):
        for tag in DNS:
            operator.roll_back(tag)
            running[tag] = VERSION
            expect_fleet(later)
