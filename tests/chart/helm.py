"""Runs Helm on the chart."""

import json

import yaml

from tests.lab.processes import run
from tests.lab.programs import ROOT

CHART = ROOT / "charts" / "gslbdns"
LEAST = {"cluster": "eu", "zones": [{"name": "cloud.example.com"}]}
EVERYTHING = LEAST | {
    "zones": [{"name": "cloud.example.com", "dnssec": {"secretName": "zone.keys"}}],
    "fleet": {"peers": {"us": "192.0.2.12:8443"}, "certificate": {"issuerRef": {"name": "ca"}}},
    "multicluster": {"clusterLocal": True, "objects": True, "export": True},
    "controller": {"resolvers": {"enabled": True}},
    "k8gb": {"peers": {"za": "192.0.2.3:53"}},
    "dns": {"cookieSecretName": "cookie"},
    "geoip": {"volume": {"persistentVolumeClaim": {"claimName": "geo"}}, "database": "sites.mmdb"},
    "imagePullSecrets": [{"name": "pull"}],
    "tolerations": [{"operator": "Exists"}],
    "networkPolicy": {"enabled": True, "fleetFrom": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]},
    "serviceMonitor": {"enabled": True},
    "prometheusRule": {"enabled": True},
    "dashboard": {"enabled": True},
}


def helm(*arguments, values=None, **options):
    """`values` is a dictionary, or the text of a values file."""
    if values is None:
        return run("helm", *arguments, **options)
    text = values if isinstance(values, str) else json.dumps(values)
    return run("helm", *arguments, "--values=-", input=text, **options)


def render(values, *arguments, release="gslbdns", chart=CHART):
    """The objects, by kind and name. CRDs are left out unless the values ask for them."""
    values = {"crds": {"install": False}} | values
    printed = helm("template", release, chart, "--namespace=gslbdns", *arguments, values=values)
    objects = filter(None, yaml.load_all(printed.stdout, yaml.CSafeLoader))
    return {(obj["kind"], obj["metadata"]["name"]): obj for obj in objects}


def config_text(objects, name="gslbdns"):
    return objects["ConfigMap", name]["data"]["config.yaml"]
