"""The demo's commands and output. Every answer that it prints comes from a real query."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Collection
from typing import get_args

import click

from gslbdns.cli.demo.cluster import DemoCluster, Part
from gslbdns.cli.demo.fleet import DemoFleet
from gslbdns.cli.demo.layout import API, EXPORTER, IMPORT, LOCAL, SHOP, SITES, WEIGHTS, WWW
from gslbdns.model.text import printable

_STRATEGY_LABELS = {
    SHOP: f"failover {' > '.join(SITES)}",
    WWW: "round robin",
    API: f"weighted {':'.join(map(str, WEIGHTS.values()))}",
}
_OUTAGE_MESSAGES: dict[Part, str] = {
    "pods": "The pods in {} turn unready",
    "ingress": "The ingress of {} fails, while its pods stay ready",
    "cluster": "All of {} dies, its nameserver too",
}
_COMMANDS = {
    "break eu": "its pods turn unready (or us, or ap)",
    "break eu ingress": "its ingress fails",
    "break eu cluster": "it dies, nameserver and all",
    "mend eu": "it recovers",
    "status": "the answers now",
    "quit": "stop, and clean up",
}
_SAMPLES = 100
"""Enough queries to see every site of the weighted host."""


class Console:
    def __init__(self, fleet: DemoFleet) -> None:
        self._fleet = fleet

    def tour(self, pause: float) -> None:
        first = next(iter(SITES))
        click.echo(f"Status page: {self._fleet.featured().url}/\n")
        self.status()
        time.sleep(pause)
        click.echo()
        self._break(first, "pods")
        time.sleep(pause)
        self._mend(first)

    def suggest_commands(self) -> None:
        cluster = self._fleet.featured()
        _heading("Try these in another terminal:")
        click.echo(f"  dig @{LOCAL} -p {cluster.ports.dns} +short {SHOP}")
        for importer in self._fleet.importers()[-1:]:
            click.echo(f"  dig @{LOCAL} -p {importer.ports.cluster_dns} +short {IMPORT}")
        click.echo(f"  {_program()} explain {SHOP} --server {cluster.url}")
        _heading("Status page: " + cluster.url + "/")

    def help(self) -> None:
        _heading("Type here:")
        for command, meaning in _COMMANDS.items():
            click.echo(f"  {command:18} {meaning}")

    def execute(self, line: str) -> bool:
        """Returns False if the user quits."""
        match line.lower().split():
            case ["quit" | "exit" | "q"]:
                return False
            case [] | ["status"]:
                self.status()
            case ["help" | "?"]:
                self.help()
            case ["break", tag] if tag in SITES:
                self._break(tag, "pods")
            case ["break", tag, "pods" | "ingress" | "cluster" as part] if tag in SITES:
                self._break(tag, part)
            case ["mend", tag, *_] if tag in SITES:
                self._mend(tag)
            case _:
                tags, parts = "|".join(SITES), "|".join(get_args(Part))
                click.echo(f"Unknown command: {printable(line.strip()[:80])}")
                click.echo(f"Type break {tags} [{parts}], mend {tags}, status or quit.")
        return True

    def status(self) -> None:
        for cluster in self._fleet.running()[:1]:
            for name, kind in _STRATEGY_LABELS.items():
                samples = range(_SAMPLES if name == API else 1)
                addresses = {each for _ in samples for each in cluster.resolve(name)}
                click.echo(f"  {name:36} {kind:23} {_sites(addresses)}")
        for cluster in self._fleet.importers()[:1]:
            pods = len(cluster.resolve(IMPORT, internal=True))
            click.echo(f"  {IMPORT:36} {'imported from ' + EXPORTER:23} {pods} pods")
        for cluster in self._fleet.clusters.values():
            if cluster.broken:
                click.echo(f"  Broken in {cluster.tag}: {', '.join(sorted(cluster.broken))}.")

    def _break(self, tag: str, part: Part) -> None:
        cluster = self._fleet.clusters[tag]
        if part in cluster.broken or not cluster.running:
            click.echo(f"That is broken already. Type: mend {tag}")
        elif part == "cluster" and self._fleet.running() == [cluster]:
            click.echo(f"{tag} has the last nameserver. Mend another cluster first.")
        else:
            self._change(cluster, cluster.broken | {part}, _OUTAGE_MESSAGES[part].format(tag))

    def _mend(self, tag: str) -> None:
        cluster = self._fleet.clusters[tag]
        if cluster.broken:
            self._change(cluster, frozenset(), f"{tag} recovers")
        else:
            click.echo(f"Nothing is broken in {tag}.")

    def _change(self, cluster: DemoCluster, broken: frozenset[Part], event: str) -> None:
        click.secho(f"{event}.", bold=True)
        before, featured = self._fleet.expected(), self._fleet.featured()
        seconds = self._fleet.change(cluster.tag, broken)
        moved = {host: now for host, now in self._fleet.expected().items() if now != before[host]}
        for host, now in moved.items():
            click.echo(f"  {host:24} {_sites(before[host])} -> {_sites(now)}")
        running = self._fleet.running()
        if moved:
            took = f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"
            tags = ", ".join(each.tag for each in running)
            click.secho(f"  Every nameserver ({tags}) had followed after {took}.", fg="green")
        else:
            click.echo("  The answers stay as they were.")
        if not any(each.has_ingresses for each in running):
            click.echo("  No site has an address, so they answer SERVFAIL.")
        elif all(each.broken for each in running):
            click.echo("  No site is healthy, so they fail open: the checks may be what broke.")
        if not featured.running:
            self.suggest_commands()


def _program() -> str:
    """The command that runs gslbdns in another terminal, which lacks this virtual environment."""
    if shutil.which("gslbdns") and not {"VIRTUAL_ENV", "UV"} & os.environ.keys():
        return "gslbdns"
    return shlex.join([sys.executable, "-m", "gslbdns"])


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _sites(addresses: Collection[str]) -> str:
    tags = [tag for tag, address in SITES.items() if address in addresses]
    if len(tags) == 1:
        return f"{tags[0]} ({SITES[tags[0]]})"
    return ", ".join(tags) or "no address"
