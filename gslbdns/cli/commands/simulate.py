"""`gslbdns simulate`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gslbdns.cli.kube import kubeconfig_option
from gslbdns.cli.output import output_option, print_document, print_table, say
from gslbdns.cli.values import host_name, namespace_name
from gslbdns.model.names import canonical_name, canonical_tag

if TYPE_CHECKING:
    from gslbdns.cli.simulate.report import Report


def _many(name: str, metavar: str, text: str, kind: Any = str) -> Callable[[Any], Any]:
    return click.option(name, multiple=True, type=kind, metavar=metavar, help=text)


def _link(text: str) -> str:
    from gslbdns.cli.simulate.scenario import parse_link

    return parse_link(text)


def _drain(text: str) -> str:
    from gslbdns.cli.simulate.scenario import parse_drain

    return parse_drain(text)


def _client(text: str) -> object:
    from gslbdns.cli.simulate.replies import Client

    return Client.from_text(text)


@click.command("simulate")
@click.argument("clusters", nargs=-1, metavar="[CONFIG | TAG=PATH]...")
@kubeconfig_option
@_many("--context", "[TAG=]NAME", "Read a cluster's objects from this context.")
@click.option(
    "-n",
    "--namespace",
    type=namespace_name,
    metavar="NAME",
    help="For the manifests that name no namespace.",
)
@_many("--zone", "NAME", "A zone that is served, where no config file says.", canonical_name)
@click.option("--as-is", is_flag=True, help="Assume no address and no ready pod.")
@_many("--lose", "SITE", "A cluster or an outside target is gone.", canonical_tag)
@_many("--cut", "A:B", "The link between two clusters is cut. Probes still pass.", _link)
@_many("--isolate", "TAG", "Neither reports nor probes enter or leave a cluster.", canonical_tag)
@_many("--drain", "SITE[:HOST]", "A site is drained.", _drain)
@click.option(
    "--each",
    multiple=True,
    type=click.Choice(["lose", "cut", "isolate", "drain"]),
    help="Try every single event of this kind. Default: lose.",
)
@_many("--apply", "TAG=PATH", "Propose these manifests, on top of the cluster's.")
@_many("--replace", "TAG=PATH", "Propose these manifests, in place of the cluster's.")
@_many("--host", "NAME", "Show only this host.", host_name)
@click.option("--client", type=_client, metavar="WHO", help="Answer for an address, or country=DE.")
@_many("--expect", "FILE", "Check these expectations.", click.Path(path_type=Path, readable=False))
@click.option("--strict", is_flag=True, help="Exit with 1 on a finding too.")
@output_option
def command(clusters: tuple[str, ...], strict: bool, output: str | None, **given: Any) -> None:
    """Show what every host would answer in an outage, or after a change.

    Each cluster is a config file, TAG=PATH for its manifests, or a --context. The server's own
    decision code runs in virtual time: nothing is probed, looked up or written. The events that
    are given happen together. The exit status is 1 on a missed expectation or an error.

    \b
      gslbdns simulate eu=clusters/eu us=clusters/us
      gslbdns simulate --context eu --context us --apply eu,us=gslb.yaml
    """
    from gslbdns.cli.simulate.expectations import read_expectations
    from gslbdns.cli.simulate.fleet import produce
    from gslbdns.cli.simulate.report import NORMAL, Request, rehearse
    from gslbdns.cli.simulate.scenario import KINDS, Scenario
    from gslbdns.cli.simulate.sources import Files, complete

    if not clusters and not given["context"]:
        raise click.UsageError("name the clusters: config files, TAG=PATH, or --context")
    scenario = Scenario(*(tuple(dict.fromkeys(given[kind])) for kind in KINDS))
    if given["expect"] and (scenario != NORMAL or given["each"] or given["client"]):
        raise click.UsageError("with --expect, the file gives the events and the clients")
    expectations = [each for path in given["expect"] for each in read_expectations(path)]
    files = Files(given["namespace"])
    applied, replaced = files.sources(given["apply"]), files.sources(given["replace"])
    sources = complete(files.sources(clusters), given["context"], given["kubeconfig"])
    productions = produce(sources, applied, replaced, given["zone"], assume=not given["as_is"])
    request = Request(scenario, given["each"], given["host"], given["client"], expectations)
    report = rehearse(productions, request)
    if output in ("json", "yaml"):
        print_document(report, output)
    else:
        _print(report, wide=bool(output), changed=len(productions) > 1)
    sys.exit(1 if report.misses or (strict and report.findings) else 0)


def _print(report: "Report", *, wide: bool, changed: bool) -> None:
    from gslbdns.cli.simulate import tables

    if wide or not (changed or report.checked):
        headers, *rows = tables.wide(report) if wide else tables.matrix(report)
        print_table(headers, rows)
    if changed:
        headers, *rows = tables.changes(report)
        if rows:
            print_table(headers, rows)
        else:
            say(f"The change alters no answer ({'; '.join(report.scenarios)}).")
    for sentence in report.assumed:
        say(f"assumed: {sentence}", err=True)
    for finding in report.findings:
        where = f" in {', '.join(finding.clusters)}" if finding.clusters else ""
        say(f"warning: {finding.reason}{where}: {finding.message}", err=True)
    for miss in report.misses:
        say(f"miss: {miss.place}: {miss.host} ({miss.scenario}): {miss.message}")
    if report.checked:
        missed = len({(miss.place, miss.host) for miss in report.misses})
        say(f"{report.checked:,} checked, {missed:,} missed")
