"""The entry point: lists the commands, runs one, and prints errors without a traceback."""

import importlib
import io
import os
import sys
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import click

from gslbdns import __version__
from gslbdns.cli.output import say
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import FaultError
from gslbdns.model.text import printable

SUMMARIES = {
    "check": "Validate config files, the chart's values and manifests.",
    "compare": "List where two nameservers' answers differ.",
    "completion": "Print a script that completes commands in a shell.",
    "corefile": "Print a Corefile with the blocks for multi-cluster services added.",
    "delegation": "Print, verify or apply the parent zone's NS, glue and DS records.",
    "demo": "Run three clusters on this machine, and break them.",
    "dnssec": "Make a zone's keys, and see which step of signing it is safe.",
    "drain": "Take a site out of the answers of every nameserver.",
    "explain": "Say what a name answers, and why.",
    "failback": "Let traffic return to a tier that is held out after a failure.",
    "fleet": "Manage the credentials of a fleet.",
    "get": "List hosts, records, drains, holds, imports, peers or the replicas' info.",
    "migrate": "Turn k8gb's Helm values into gslbdns's, or help to remove it.",
    "promote": "Make a site the active one of an exclusive host.",
    "serve": "Run the nameserver until SIGTERM.",
    "simulate": "Show what every host would answer in an outage, or after a change.",
    "supportbundle": "Save a replica's config, objects, decisions, metrics and logs, less secrets.",
    "top": "Show the CPU and memory in use, across clusters.",
    "undrain": "Lift a site's drain, whichever cluster made it.",
}
"""The first line of each command's help, so that listing the commands imports none of them."""
_MODULES = {
    "demo": "demo.command",
    "drain": "drain.drain",
    "failback": "drain.failback",
    "promote": "drain.promote",
    "simulate": "simulate.command",
    "top": "top.command",
    "undrain": "drain.undrain",
}
"""The module that defines `command`, where that is not `gslbdns.cli.NAME`."""
_PROGRAM_NAMES = {"__main__.py": "gslbdns", "kubectl-gslb": "kubectl gslb"}
_GLOBAL_OPTIONS = ("--kubeconfig", "--context", "--namespace", "-n", "--server")


def load_command(name: str) -> click.Command:
    module = importlib.import_module(f"gslbdns.cli.{_MODULES.get(name, name)}")
    command: click.Command = module.command
    return command


class _LazyGroup(click.Group):
    """Holds a placeholder for each command, and imports the real one once it is chosen."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in SUMMARIES:
            return args[0], load_command(args[0]), args[1:]
        if not ctx.resilient_parsing and (near := get_close_matches(args[0], SUMMARIES, n=1)):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {near[0]!r}?")
        return super().resolve_command(ctx, args)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """As in kubectl, the options that select a cluster may precede the command."""
        at = 0
        while at < len(args) and args[at].partition("=")[0] in _GLOBAL_OPTIONS:
            at += 1 if "=" in args[at] else 2
        early, rest = args[:at], args[at:]
        end = rest.index("--") if "--" in rest else len(rest)
        return super().parse_args(ctx, [*rest[:end], *early, *rest[end:]] if rest else [])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException as error:
            # Click echoes some arguments unescaped, control characters included.
            lines = (printable(line.expandtabs()) for line in error.message.split("\n"))
            vars(error)["message"] = "\n".join(lines)
            raise


@click.group(
    cls=_LazyGroup,
    commands=[click.Command(name, help=summary) for name, summary in SUMMARIES.items()],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="gslbdns", message="%(prog)s %(version)s")
def cli() -> None:
    """A global load-balancing nameserver for Kubernetes."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if sys.argv[1:2] == ["__complete"]:
            from gslbdns.cli.completion import complete_for_kubectl

            complete_for_kubectl(cli, sys.argv[2:] or [""])
        else:
            cli(prog_name=_PROGRAM_NAMES.get(Path(sys.argv[0]).name))
    except Exception as error:
        if os.environ.get("GSLBDNS_TRACEBACK"):
            raise
        for line in _describe(error):
            say(f"error: {line}", err=True)
        sys.exit(1)
    finally:
        _flush()


def _flush() -> None:
    """Discard output that cannot be written, or Python would report the error again at exit."""
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _describe(error: BaseException) -> list[str]:
    if isinstance(error, ExceptionGroup):
        return [line for each in error.exceptions for line in _describe(each)]
    if isinstance(error, FaultError):
        return [str(fault) for fault in error.faults]
    if isinstance(error, StoreError | OSError):
        return [str(error)]
    return [f"{error!r}; this is a bug: set GSLBDNS_TRACEBACK=1 and report what it prints"]
