"""What the values turn into."""

import json
import re
from pathlib import Path

import pytest
import yaml

from gslbdns import __version__
from gslbdns.config.probe import check_of
from gslbdns.config.reader import parse_config
from gslbdns.model.policy import Check
from gslbdns.runtime.reload import Reloader
from tests.chart.helm import CHART, EVERYTHING, LEAST, config_text, helm, render
from tests.claims.policies import CA
from tests.lab.kubeclient import load_manifests
from tests.lab.processes import run
from tests.lab.programs import ROOT

WRITER = {"reader", "controller", "traces", "external-dns"}
FLEET = {"fleet": {"secretName": "fleet"}}


@pytest.fixture(scope="module")
def everything():
    return render(EVERYTHING | {"crds": {"install": True}})


def parsed(objects):
    return parse_config(config_text(objects).encode(), Path("config.yaml"))


def pod_of(objects):
    return objects["Deployment", "gslbdns"]["spec"]["template"]


def mounted_secret(objects):
    """The name of the pod's only Secret, and the folder where it is mounted."""
    pod = pod_of(objects)["spec"]
    [volume] = (each for each in pod["volumes"] if each.get("secret"))
    [mount] = (m for m in pod["containers"][0]["volumeMounts"] if m["name"] == volume["name"])
    return volume["secret"]["secretName"], mount["mountPath"]


def roles(objects):
    found = {}
    for (kind, name), obj in objects.items():
        if kind.endswith("Role"):
            found.setdefault(name.partition("gslbdns-")[2], []).extend(obj["rules"])
    return found


def ports(objects):
    return {
        name: [(port["protocol"], port["port"]) for port in obj["spec"]["ports"]]
        for (kind, name), obj in objects.items()
        if kind == "Service"
    }


def test_a_packaged_checkout_holds_what_config_holds(everything, tmp_path):
    run("git", "init", "--quiet", tmp_path / "git")
    git = "git", f"--git-dir={tmp_path}/git/.git", f"--work-tree={ROOT}"
    run(*git, "add", "charts", "config", cwd=ROOT)
    run(*git, "checkout-index", "--all", f"--prefix={tmp_path}/checkout/", cwd=ROOT)
    helm("lint", "--strict", tmp_path / "checkout/charts/gslbdns", values=EVERYTHING)
    helm("package", tmp_path / "checkout/charts/gslbdns", cwd=tmp_path)
    package = tmp_path / f"gslbdns-{__version__}.tgz"
    assert render(EVERYTHING | {"crds": {"install": True}}, chart=package) == everything

    config = ROOT / "config"
    for crd in load_manifests(config / "crds"):
        assert everything[crd["kind"], crd["metadata"]["name"]]["spec"] == crd["spec"]
    assert roles(everything) == {
        path.stem: [rule for role in load_manifests(path) for rule in role["rules"]]
        for path in (config / "rbac").iterdir()
    }
    rules, dashboard = config / "prometheus/rules.yaml", config / "prometheus/dashboard.json"
    assert everything["PrometheusRule", "gslbdns"]["spec"] == yaml.safe_load(rules.read_text())
    shipped = everything["ConfigMap", "gslbdns-dashboard"]["data"]["gslbdns.json"]
    assert json.loads(shipped) == json.loads(dashboard.read_text())
    assert pod_of(everything)["spec"]["containers"][0]["image"] == f"gslbdns:{__version__}"


def test_each_file_that_the_config_names_is_on_a_volume(everything):
    config, spec = parsed(everything), pod_of(everything)["spec"]
    volumes = {volume.pop("name"): volume for volume in spec["volumes"]}
    mounts = {m["mountPath"]: volumes[m["name"]] for m in spec["containers"][0]["volumeMounts"]}
    certificate = everything["Certificate", "gslbdns-fleet"]["spec"]
    assert mounts[config.fleet.credentials]["secret"]["secretName"] == certificate["secretName"]
    assert certificate["dnsNames"] == ["eu.fleet.gslbdns.io"]
    assert mounts[str(Path(config.geoip.database).parent)] == EVERYTHING["geoip"]["volume"]
    assert (
        mounts[str(Path(config.dns.cookie_secret_file).parent)]["secret"]["secretName"] == "cookie"
    )
    assert mounts[config.zones[0].dnssec.keys]["secret"]["secretName"] == "zone.keys"
    assert config.controller.resolvers.image == spec["containers"][0]["image"]
    assert config.controller.resolvers.service_account == spec["serviceAccountName"]
    assert config.controller.resolvers.image_pull_secrets == ("pull",)


def test_each_service_reaches_a_listener_that_the_policy_admits(everything):
    listen = parsed(everything).listen
    reached = {
        (name, port["protocol"], port["targetPort"])
        for (kind, name), obj in everything.items()
        if kind == "Service"
        for port in obj["spec"]["ports"]
    }
    assert reached == {
        ("gslbdns-http", "TCP", listen.http.port),
        ("gslbdns-fleet", "TCP", listen.fleet.port),
        ("gslbdns-siblings", "TCP", listen.fleet.port),
        *(("gslbdns-dns", protocol, listen.dns[0].port) for protocol in ("UDP", "TCP")),
        *(("gslbdns-cluster-dns", each, listen.cluster_dns[0].port) for each in ("UDP", "TCP")),
    }
    policy = everything["NetworkPolicy", "gslbdns"]["spec"]
    admitted = {
        (p["protocol"], p["port"]): r.get("from") for r in policy["ingress"] for p in r["ports"]
    }
    assert policy["policyTypes"] == ["Ingress"], "probes and DS lookups may go anywhere"
    assert admitted.keys() == {(protocol, port) for _, protocol, port in reached}
    assert admitted["UDP", listen.dns[0].port] is None
    assert {"podSelector": policy["podSelector"]} in admitted["TCP", listen.fleet.port]
    wanted = everything["ServiceMonitor", "gslbdns"]["spec"]["selector"]["matchLabels"].items()
    scraped = [
        key for key, obj in everything.items() if wanted <= obj["metadata"]["labels"].items()
    ]
    assert scraped == [("Service", "gslbdns-http")]


@pytest.mark.parametrize("example", [None, "eks"])
@pytest.mark.parametrize("fleet", [{}, FLEET["fleet"], {"service": {"enabled": False}}])
@pytest.mark.parametrize(
    "more",
    [{}, {"service": {"split": True}}, {"zones": [], "multicluster": {"enabled": True}}],
)
def test_a_service_selects_the_pods_just_when_they_listen_on_its_ports(example, fleet, more):
    """AWS gives a pod a readiness gate for each such Service, which only a listener can pass."""
    files = [f"--values={CHART}/examples/{example}.yaml"] if example else []
    objects = render(LEAST | {"fleet": fleet} | more, *files)
    listen, pod = parsed(objects).listen, pod_of(objects)
    listening = {e.port for e in (listen.http, listen.fleet, *listen.dns, *listen.cluster_dns) if e}
    declared = {(p["protocol"], p["containerPort"]) for p in pod["spec"]["containers"][0]["ports"]}
    for name in ports(objects):
        spec = objects["Service", name]["spec"]
        selects = spec["selector"].items() <= pod["metadata"]["labels"].items()
        for port in spec["ports"]:
            assert (port["protocol"], port["targetPort"]) in declared
            assert selects == (port["targetPort"] in listening), name


def test_the_users_own_sync_options_are_kept():
    annotations = {"argocd.argoproj.io/sync-options": "Delete=false"}
    objects = render(LEAST | {"service": {"annotations": annotations}})
    assert objects["Service", "gslbdns-dns"]["metadata"]["annotations"] == annotations


def test_port_53_is_one_service_or_two_and_keeps_the_clients_address():
    one, two = render(LEAST), render(LEAST | {"service": {"split": True}})
    assert ports(one)["gslbdns-dns"] == [("UDP", 53), ("TCP", 53)]
    assert (ports(two)["gslbdns-dns"], ports(two)["gslbdns-dns-tcp"]) == (
        [("UDP", 53)],
        [("TCP", 53)],
    )
    for service in one["Service", "gslbdns-dns"], two["Service", "gslbdns-dns-tcp"]:
        assert service["spec"]["externalTrafficPolicy"] == "Local"


def test_multicluster_needs_no_zone_and_then_no_load_balancer():
    values = {"cluster": "eu", "multicluster": {"enabled": True}}
    objects = render(values | {"fleet": {"service": {"enabled": False}}})
    assert ports(objects).keys() == {"gslbdns-http", "gslbdns-cluster-dns"}
    assert parsed(objects).multicluster is not None


def test_the_listeners_follow_the_address_families():
    objects = render(LEAST | {"ipFamilies": ["IPv4", "IPv6"]})
    listen = parsed(objects).listen
    assert (listen.dns[0].host, listen.http.host) == ("::", "0.0.0.0")
    assert objects["Service", "gslbdns-dns"]["spec"]["ipFamilyPolicy"] == "RequireDualStack"
    assert parsed(render(LEAST | {"ipFamilies": ["IPv6"]})).listen.http.host == "::"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({}, WRITER),
        ({"controller": {"externalDns": {"enabled": False}}}, WRITER - {"external-dns"}),
        ({"controller": {"enabled": False}}, {"reader"}),
        ({"multicluster": {"clusterLocal": True}}, WRITER | {"multicluster"}),
        ({"multicluster": {"enabled": False, "objects": True}}, WRITER),
        ({"multicluster": {"objects": True}}, WRITER | {"multicluster", "multicluster-objects"}),
        (
            {"multicluster": {"cleanUp": True}},
            WRITER | {"multicluster", "multicluster-objects", "multicluster-export"},
        ),
    ],
)
def test_roles_grow_with_the_features(values, expected):
    assert roles(render(LEAST | values)).keys() == expected


def test_the_role_names_the_config_maps_of_a_renamed_resolver():
    rules = roles(render(LEAST | {"controller": {"resolver": "edge"}}))["controller"]
    [config_maps] = [rule for rule in rules if rule["resources"] == ["configmaps"]]
    assert config_maps["resourceNames"] == [
        f"gslbdns-{n}-edge" for n in ("ledger", "hosts", "vote", "acme")
    ]


def test_a_shadow_can_only_watch_and_still_sees_every_kind():
    def rules(objects):
        return [rule for role in roles(objects).values() for rule in role]

    shadow = render(EVERYTHING | {"shadow": True})
    [identity] = [rule for rule in rules(shadow) if set(rule["verbs"]) != {"list", "watch"}]
    assert (identity["verbs"], identity["resourceNames"]) == (["get"], ["kube-system"])
    watched = {name for rule in rules(shadow) if rule != identity for name in rule["resources"]}
    assert watched >= {"namespaces", "serviceimports", "serviceexports", "importpolicies", "gslbs"}


@pytest.mark.parametrize(
    ("before", "after", "rolls"),
    [
        ({}, {"zones": [{"name": "b.example.com"}], "log": {"level": "debug"}}, False),
        (FLEET, {"fleet": {"secretName": "fleet", "peers": {"us": "a:1"}}}, False),
        (FLEET, {"fleet": {"secretName": "fleet", "lostAfterSeconds": 1}}, False),
        ({}, {"probes": {"default": {"protocol": "HTTP"}}}, False),
        ({"k8gb": {}}, {"k8gb": {"peers": {"us": "a:1"}}}, False),
        ({"multicluster": {"ttl": 1}}, {"multicluster": {"objects": True}}, False),
        ({}, {"cluster": "us"}, True),
        ({}, FLEET, True),
        ({}, {"shadow": True}, True),
        ({}, {"controller": {"leaseSeconds": 20}}, True),
        ({}, {"k8gb": {}}, True),
        ({}, {"multicluster": {"enabled": True}}, True),
    ],
)
def test_pods_roll_just_when_a_replica_could_not_reload(before, after, rolls, tmp_path):
    old, new = render(LEAST | before), render(LEAST | after)
    (tmp_path / "config.yaml").write_text(config_text(new))
    reloader = Reloader(tmp_path / "config.yaml", parsed(old), lambda config: None)
    reloader.reload()
    assert (bool(reloader.faults), pod_of(old) != pod_of(new)) == (rolls, rolls)


@pytest.mark.parametrize(("given", "seconds"), [({}, 4), ({"lostAfterSeconds": 1.5}, 1.5)])
def test_the_time_to_lose_a_cluster_reaches_the_config(given, seconds):
    objects = render(LEAST | {"fleet": FLEET["fleet"] | given})
    assert parsed(objects).fleet.lost_after_seconds == seconds


@pytest.mark.parametrize(
    ("default", "check"),
    [
        (None, None),
        ({}, Check("HTTP", 80)),
        ({"protocol": "TCP", "port": 25, "enabled": False}, None),
        (
            {"statuses": [204, "300-302"], "headers": {"X-Key": "k"}, "intervalSeconds": 5},
            Check("HTTP", 80, "/", ((204, 204), (300, 302)), "", (("X-Key", "k"),), interval=5),
        ),
        (
            {"protocol": "HTTPS", "path": "/up?a=<b>", "statuses": 200, "caBundle": CA},
            Check("HTTPS", 443, "/up?a=<b>", ((200, 200),), ca_bundle=CA),
        ),
    ],
)
def test_the_default_probe_reaches_the_config(default, check):
    objects = render(LEAST | {"probes": {"default": default}})
    assert check_of(parsed(objects).probes.default) == check


def test_turning_export_on_rolls_the_pods():
    off, on = (render(LEAST | {"multicluster": {"export": each}}) for each in (False, True))
    assert pod_of(off) != pod_of(on)


def test_the_grace_period_outlasts_shutdown_seconds():
    spec = pod_of(render(LEAST | {"shutdownSeconds": 120.5}))["spec"]
    assert spec["terminationGracePeriodSeconds"] == 136


def test_the_manual_lists_every_value_and_its_examples_render():
    manual = (ROOT / "docs/reference/chart.md").read_text()
    schema = json.loads((CHART / "values.schema.json").read_text())
    listed = set(re.findall(r"`(\w+)[.`]", manual))
    assert schema["properties"].keys() - listed == {"enabled", "global"}
    for example in re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL):
        assert parsed(render(LEAST | yaml.safe_load(example))).cluster == "eu"


AWS = "service.beta.kubernetes.io/aws-load-balancer-"
IP_TARGETS = {f"{AWS}nlb-target-type": "ip"}
PRESERVED = IP_TARGETS | {f"{AWS}target-group-attributes": "preserve_client_ip.enabled=true"}


@pytest.mark.parametrize(
    ("service", "hides_senders"),
    [
        ({}, False),
        ({"externalTrafficPolicy": "Cluster"}, True),
        ({"annotations": IP_TARGETS}, True),
        ({"annotations": {f"{AWS}type": "nlb-ip"}}, True),
        ({"annotations": PRESERVED}, False),
        ({"type": "ClusterIP"}, True),
    ],
)
def test_a_service_that_hides_the_senders_turns_views_off(service, hides_senders):
    assert (
        parsed(
            render(LEAST | {"service": service, "nameserver": {"addresses": ["192.0.2.1"]}})
        ).dns.source_nat
        is hides_senders
    )


def test_the_probes_secret_is_mounted_where_the_config_says():
    objects = render(LEAST | {"probes": {"secretName": "tokens"}})
    secret, folder = mounted_secret(objects)
    assert secret == "tokens"
    assert folder == str(parsed(objects).probes.secrets_directory)


def test_acme_keys_are_files_of_the_mounted_secret():
    acme = {"secretName": "keys", "keys": [{"file": "shop.key", "hosts": ["*.cloud.example.com"]}]}
    objects = render(LEAST | {"acme": acme})
    secret, folder = mounted_secret(objects)
    assert secret == "keys"
    assert parsed(objects).acme.keys[0].file == f"{folder}/shop.key"


def test_the_parents_credentials_are_files_of_the_mounted_secret():
    infoblox = {"url": "https://grid.test/wapi/v2.3.1", "usernameFile": "u", "passwordFile": "p"}
    objects = render(LEAST | {"delegation": {"secretName": "grid", "infoblox": infoblox}})
    secret, folder = mounted_secret(objects)
    assert secret == "grid"
    assert parsed(objects).delegation.infoblox.password_file == f"{folder}/p"
