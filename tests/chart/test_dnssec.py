"""How a zone's keys get from a Secret to a pod."""

import re
from pathlib import Path

from gslbdns.config.reader import parse_config
from tests.chart.helm import LEAST, config_text, render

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
