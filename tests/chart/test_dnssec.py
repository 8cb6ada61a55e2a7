"""How a zone's keys get from a Secret to a pod."""

import json
import re
from pathlib import Path

import dns.dnssec
import dns.message
import dns.query

from gslbdns.config.reader import parse_config
from gslbdns.dns.dnskey import key_tag
from gslbdns.dnssec.key_file import ZoneKeys, key_path, with_new_key, write_keys
from tests.chart.helm import LEAST, config_text, render
from tests.chart.node import NAMESPACE, Node
from tests.lab.kubeclient import reference
from tests.lab.kubernetes import Cluster
from tests.lab.netns import private_network
from tests.lab.programs import ROOT
from tests.lab.replica import ZONE
from tests.lab.waiting import wait_for

LONGEST = ".".join(["k" * 62] * 4)


def signed(**secrets):
    return [
        {"name": f"{label}.example.com", "dnssec": {"secretName": secret}}
        for label, secret in secrets.items()
    ]


def pod_and_folders(zones):
    objects = render(LEAST | {"zones": zones})
    config = parse_config(config_text(objects).encode(), Path("config.yaml"))
    folders = {zone.name: zone.dnssec.keys for zone in config.zones if zone.dnssec}
    return objects["Deployment", "gslbdns"]["spec"]["template"], folders


def test_each_secret_is_mounted_once_and_whole_where_its_zones_look():
    zones = signed(a="shared", b=f"{LONGEST}.a", c="shared", d=f"{LONGEST}.b", e="010")
    pod, folders = pod_and_folders([*zones, {"name": "unsigned.example.com"}])
    volumes = {each["name"]: each["secret"] for each in pod["spec"]["volumes"] if "secret" in each}
    mounts = [m for m in pod["spec"]["containers"][0]["volumeMounts"] if m["name"] in volumes]
    assert len(mounts) == len(volumes) == 4
    assert all(re.fullmatch("[a-z0-9-]{1,63}", name) for name in volumes)
    for zone in zones:
        [mount] = (each for each in mounts if each["mountPath"] == folders[zone["name"]])
        assert volumes[mount["name"]] == zone["dnssec"] | {"optional": True}
        # The kubelet never updates a subPath.
        assert (mount["readOnly"], "subPath" in mount) == (True, False)


def test_other_zones_move_no_folder_and_only_a_new_secret_rolls_the_pods():
    pod, folders = pod_and_folders(signed(a="one", b="two"))
    same_secrets, more_folders = pod_and_folders(signed(c="two", b="two", a="one"))
    new_secret, most_folders = pod_and_folders(signed(d="new", c="two", b="two", a="one"))
    assert pod == same_secrets != new_secret
    assert folders.items() < more_folders.items() < most_folders.items()


def test_a_folder_of_the_users_own_is_passed_on_and_nothing_is_mounted():
    pod, folders = pod_and_folders([{"name": "a.example.com", "dnssec": {"keys": "/vault/keys"}}])
    assert folders == {"a.example.com": "/vault/keys"}
    assert pod == pod_and_folders([{"name": "a.example.com"}])[0]


def validated_tags(pod):
    """The tags of the keys that sign the zone's DNSKEY set."""
    query = dns.message.make_query(ZONE, "DNSKEY", want_dnssec=True)
    dnskeys, signatures = dns.query.udp(query, pod.address, 5, pod.port("dns")).answer
    for signature in signatures:
        dns.dnssec.validate_rrsig(dnskeys, signature, {dnskeys.name: dnskeys})
    return {signature.key_tag for signature in signatures}


def test_a_pod_signs_with_the_secrets_keys_and_follows_a_rollover_with_no_restart(tmp_path):
    values = {"zones": signed(cloud="zone.keys"), "nameserver": {"addresses": ["192.0.2.1"]}}
    values |= {"service": {"type": "ClusterIP"}, "fleet": {"service": {"enabled": False}}}
    objects = render(LEAST | values | {"controller": {"enabled": False}})
    template = objects["Deployment", "gslbdns"]["spec"]["template"]
    lone_pod = reference("v1", "Pod", "gslbdns", NAMESPACE) | {"spec": template["spec"]}
    lone_pod["metadata"] |= template["metadata"]
    old = with_new_key(ZoneKeys(ZONE, ()))
    both = with_new_key(old)

    with private_network(), Cluster(tmp_path, flags=["--bind-address=0.0.0.0"]) as cluster:
        cluster.client.install_crds(ROOT / "config/crds")
        cluster.client.namespace(NAMESPACE)

        def apply_secret(keys):
            write_keys(tmp_path / "keys", keys)
            create = "create", "secret", "generic", "zone.keys", f"--namespace={NAMESPACE}"
            source = f"--from-file={key_path(tmp_path / 'keys', ZONE)}"
            made = cluster.kubectl(*create, source, "--dry-run=client", "--output=json")
            cluster.client.apply(json.loads(made.stdout))
            return set(map(key_tag, keys.dnskeys))

        tags = apply_secret(old)
        for obj in *objects.values(), lone_pod:
            cluster.client.apply(obj)
        with Node(cluster, {}) as node:
            [pod] = wait_for(lambda: [each for each in node.serving() if each.ready], "a ready pod")
            process = pod.process
            assert validated_tags(pod) == tags
            for keys in both, ZoneKeys(ZONE, both.pairs[1:]):
                tags = apply_secret(keys)
                wait_for(lambda tags=tags: validated_tags(pod) == tags, "the Secret's new keys")
            assert pod.process is process
