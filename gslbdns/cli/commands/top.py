"""`gslbdns top`."""

import re
import sys
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from gslbdns.cli.kube import Command, all_namespaces_option, kubeconfig_option
from gslbdns.cli.output import output_option, print_document, print_table, say
from gslbdns.cli.values import host_name
from gslbdns.model.fault import BadValueError

if TYPE_CHECKING:
    from gslbdns.cli.top.cluster import Cluster
    from gslbdns.cli.top.metrics import Question, Reading, Row
    from gslbdns.cli.top.survey import Survey
    from gslbdns.cli.top.tables import Layout, Table

_ALIASES = {"pod": "pods", "po": "pods", "node": "nodes", "no": "nodes"}
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "": 1}
_SPAN = r"([0-9]{1,9}(?:\.[0-9]{1,9})?)(ms|s|m|h|$)"


class _Kinds(click.Group):
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return super().get_command(ctx, _ALIASES.get(cmd_name, cmd_name))


def _seconds(text: str) -> float:
    if not re.fullmatch(f"(?:{_SPAN})+", text):
        raise BadValueError(f"{text!r} is no duration", "write it like 5s or 1m30s")
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, text))


def _shared_options(function: Command) -> Command:
    options = (
        click.argument("name", required=False),
        kubeconfig_option,
        click.option(
            "--context", multiple=True, metavar="NAME", help="Ask this context. Default: all."
        ),
        click.option(
            "-C",
            "--clusters",
            multiple=True,
            metavar="A,B",
            help="Only these contexts or Karmada members.",
        ),
        click.option(
            "--gslb",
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


@click.group("top", cls=_Kinds)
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
def pods(
    all_namespaces: bool, field_selector: str, containers: bool, total: bool, **given: Any
) -> None:
    """Show what pods use, or the pods called NAME."""
    from gslbdns.cli.top.metrics import read_pods
    from gslbdns.cli.top.tables import pod_item, pod_table

    namespace = given["namespace"] or None
    if all_namespaces or (given["gslb"] and not namespace):
        namespace = ""
    if given["name"] and namespace == "":
        raise click.UsageError("a pod's NAME means nothing across namespaces; give -n")
    wide = given["output"] == "wide"
    found = _ask(
        read_pods, given, namespace=namespace, field_selector=field_selector, with_nodes=wide
    )
    several = namespace == "" or len({pod.namespace for pod in found.rows}) > 1
    _show(found, pod_table, pod_item, given, namespaces=several, containers=containers, total=total)


@command.command("nodes")
@_shared_options
@click.option("--show-capacity", is_flag=True, help="Percentages of capacity, not allocatable.")
def nodes(show_capacity: bool, **given: Any) -> None:
    """Show what nodes use, or the nodes called NAME."""
    from gslbdns.cli.top.metrics import read_nodes
    from gslbdns.cli.top.tables import node_item, node_table

    found = _ask(read_nodes, given, namespace=given["namespace"], capacity=show_capacity)
    _show(found, node_table, node_item, given)


def _ask(
    read: Callable[["Cluster", "Question"], Awaitable["Reading[Row]"]],
    given: dict[str, Any],
    **more: Any,
) -> "Survey[Row]":
    import asyncio

    from gslbdns.cli.top.metrics import Question
    from gslbdns.cli.top.survey import Scope, survey

    question = Question(given["name"], selector=given["selector"], host=given["gslb"], **more)
    if question.name and (question.selector or question.field_selector):
        raise click.UsageError("give NAME or a selector, not both")
    clusters = [name for each in given["clusters"] for name in each.replace(",", " ").split()]
    scope = Scope(given["kubeconfig"], given["context"], clusters, given["request_timeout"] or None)
    return asyncio.run(survey(scope, question, read))


def _show(
    found: "Survey[Row]",
    table: Callable[[Sequence["Row"], "Layout"], "Table"],
    item: Callable[["Row", "Layout"], object],
    given: dict[str, Any],
    **more: bool,
) -> None:
    from gslbdns.cli.top.tables import Layout, ordered

    layout = Layout(given["sort_by"], given["show_swap"], given["output"] == "wide", **more)
    rows = ordered(found.rows, layout.sort_by)
    if given["output"] in ("json", "yaml"):
        failures = [failure._asdict() for failure in found.failures]
        items = [item(row, layout) for row in rows]
        print_document({"items": items, "failures": failures}, given["output"])
    elif rows:
        headers, *lines = table(rows, layout)
        print_table(() if given["no_headers"] else headers, lines)
    elif not found.failures:
        asked = " or ".join(sorted(filter(None, found.namespaces)))
        where = f" in {asked} namespace." if asked else ""
        say(f"No resources found{where}", err=True)
    for cluster, error in found.failures:
        say(f"error: cluster {cluster}: {error}", err=True)
    sys.exit(1 if found.failures else 0)
