"""The options and output of `gslbdns top`."""

import asyncio
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import click

from gslbdns.cli.kube import Command, all_namespaces_option, kubeconfig_option
from gslbdns.cli.output import output_option, print_document, print_table, say
from gslbdns.cli.top.collect import Reader, collect, unique_rows
from gslbdns.cli.top.metrics import read_nodes, read_pods
from gslbdns.cli.top.options import TopOptions
from gslbdns.cli.top.tables import Table, node_item, node_table, ordered, pod_item, pod_table
from gslbdns.cli.top.usage import Row
from gslbdns.cli.values import host_name
from gslbdns.model.fault import BadValueError

_ALIASES = {"pod": "pods", "po": "pods", "node": "nodes", "no": "nodes"}
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "": 1}
_SPAN = r"([0-9]{1,9}(?:\.[0-9]{1,9})?)(ms|s|m|h|$)"


class _AliasedGroup(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, _ALIASES.get(cmd_name, cmd_name))


def _seconds(text: str) -> float:
    """As kubectl's `--request-timeout`, this also takes `ms`, a bare number and 0."""
    if not re.fullmatch(f"(?:{_SPAN})+", text):
        raise BadValueError(f"{text!r} is no duration", "write it like 5s or 1m30s")
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, text))


def _shared_options(function: Command) -> Command:
    options = (
        click.argument("name", required=False),
        kubeconfig_option,
        click.option(
            "--context",
            "contexts",
            multiple=True,
            metavar="NAME",
            help="Ask this context. Default: all.",
        ),
        click.option(
            "-C",
            "--clusters",
            multiple=True,
            callback=lambda _ctx, _param, lists: " ".join(lists).replace(",", " ").split(),
            metavar="A,B",
            help="Only these contexts or Karmada members.",
        ),
        click.option(
            "--gslb",
            "host",
            type=host_name,
            metavar="HOST",
            help="Only what is behind this host, in any namespace unless -n is given.",
        ),
        click.option(
            "-n", "--namespace", metavar="NAME", help="The namespace. Default: each context's."
        ),
        click.option("-l", "--selector", default="", metavar="LABELS", help="A label selector."),
        click.option("--sort-by", type=click.Choice(["cpu", "memory"]), help="Largest first."),
        click.option("--show-swap", is_flag=True, help="Add the use of swap."),
        click.option("--no-headers", is_flag=True, help="Leave out the header."),
        output_option,
        click.option(
            "--request-timeout",
            default="10s",
            type=_seconds,
            metavar="DURATION",
            show_default=True,
            help="How long a cluster may take over one request. 0 lifts the limit.",
        ),
    )
    for option in reversed(options):
        function = option(function)
    return function


@click.group("top", cls=_AliasedGroup)
def command() -> None:
    """Show the CPU and memory in use, across clusters.

    Every context of the kubeconfig is asked, and a Karmada control plane stands for its members.
    A cluster that fails is named, the others print, and the exit status is 1.
    """


@command.command("pods")
@_shared_options
@all_namespaces_option
@click.option("--field-selector", default="", metavar="FIELDS", help="A field selector.")
@click.option("--containers", is_flag=True, help="A row for each container.")
@click.option("--sum", "total", is_flag=True, help="End with the total of all clusters.")
def pods(all_namespaces: bool, namespace: str | None, **given: Any) -> None:
    """Show what pods use, or the pods called NAME."""
    everywhere = all_namespaces or (given["host"] and not namespace)
    if given["name"] and everywhere:
        raise click.UsageError("a pod's NAME means nothing across namespaces; give -n")
    options = TopOptions(namespace="" if everywhere else namespace or None, **given)
    _run(options, read_pods, pod_table, pod_item)


@command.command("nodes")
@_shared_options
@click.option("--show-capacity", is_flag=True, help="Percentages of capacity, not allocatable.")
def nodes(**given: Any) -> None:
    """Show what nodes use, or the nodes called NAME."""
    _run(TopOptions(**given), read_nodes, node_table, node_item)


def _run(
    options: TopOptions,
    read: Reader[Row],
    table: Callable[[Sequence[Row], TopOptions], Table],
    item: Callable[[Row, TopOptions], object],
) -> None:
    if options.name and (options.selector or options.field_selector):
        raise click.UsageError("give NAME or a selector, not both")
    results, failures = asyncio.run(collect(options, read))
    rows = ordered(unique_rows(results), options.sort_by)
    if options.output in ("json", "yaml"):
        items = [item(row, options) for row in rows]
        print_document({"items": items, "failures": failures}, options.output)
    elif rows:
        headers, *lines = table(rows, options)
        print_table(() if options.no_headers else headers, lines)
    elif not failures:
        asked = " or ".join(sorted({each.namespace for each in results} - {""}))
        where = f" in {asked} namespace." if asked else ""
        say(f"No resources found{where}", err=True)
    for failure in failures:
        say(f"error: cluster {failure.cluster}: {failure.error}", err=True)
    sys.exit(1 if failures else 0)
