"""Manifests as people keep them in Git, and a way to run `gslbdns simulate` on them."""

import json
import shlex
from pathlib import Path

import yaml
from click.testing import CliRunner

from gslbdns.cli.main import cli
from tests.lab import objects

ZONE = "cloud.example.com"
HOST = f"shop.{ZONE}"
FAILOVER = {"type": "failover", "primaryGeoTag": "eu"}


def deployment(name, replicas=None):
    template = {"metadata": {"labels": {"app": name, "tier": "web"}}}
    return objects.resource(
        "apps/v1", "Deployment", name, spec={"replicas": replicas, "template": template}
    )


def app(name="shop", strategy=FAILOVER, *, replicas=None, **spec):
    """[Gslb, Ingress, Service], with no status. With `replicas`, a Deployment too."""
    made = [
        objects.gslb(name, strategy=strategy, **spec),
        objects.ingress(name, f"{name}.{ZONE}"),
        objects.service(name, selector={"app": name}),
    ]
    bare = [{field: value for field, value in obj.items() if field != "status"} for obj in made]
    return bare if replicas is None else [*bare, deployment(name, replicas)]


def write(**files):
    """Each is a list of documents, and is saved as NAME.yaml."""
    for name, documents in files.items():
        Path(f"{name}.yaml").write_text(yaml.safe_dump_all(documents))


def config(tag, *peers, **settings):
    fleet = {"credentials": "fleet", "peers": dict.fromkeys(peers, "127.0.0.1:1")}
    given = {"cluster": tag, "zones": [{"name": ZONE}], "source": {"kubernetes": {}}}
    return [given | {"listen": {"fleet": ":8443"}, "fleet": fleet} | settings]


def simulate(words, status=0, stdin=None):
    arguments = ["simulate", *shlex.split(words)]
    result = CliRunner().invoke(cli, arguments, stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    lines = result.stdout.splitlines()
    result.rows = [[cell.strip() for cell in line.split("   ") if cell] for line in lines]
    return result


def answers(words):
    """The first host's cells, one for each scenario."""
    return simulate(words).rows[1][1:]


def report(words, status=0):
    return json.loads(simulate(f"{words} -o json", status).stdout)


def reasons(words):
    return [finding["reason"] for finding in report(words)["findings"]]
