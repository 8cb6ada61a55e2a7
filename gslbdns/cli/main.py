"""Finds the commands, and keeps tracebacks away from users."""

import importlib
import io
import os
import pkgutil
import sys
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import click

from gslbdns import __version__
from gslbdns.cli import commands
from gslbdns.cli.output import say
from gslbdns.kube.store import StoreError
from gslbdns.model.fault import FaultError
from gslbdns.model.text import printable

_NAMES = {"__main__.py": "gslbdns", "kubectl-gslb": "kubectl gslb"}
_GLOBAL = ("--kubeconfig", "--context", "--namespace", "-n", "--server")
_NO_FILES = ":4"
"""Cobra's directive that ends a list of completions. `:0` would have the shell offer files."""


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        names = self.list_commands(ctx)
        near = args[0] not in names and get_close_matches(args[0], names, n=1)
        if near and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}. Did you mean {near[0]!r}?")
        return super().resolve_command(ctx, args)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """As for kubectl, the options that pick a cluster may stand before the command."""
        at = 0
        while at < len(args) and args[at].partition("=")[0] in _GLOBAL:
            at += 1 if "=" in args[at] else 2
        early, rest = args[:at], args[at:]
        end = rest.index("--") if "--" in rest else len(rest)
        return super().parse_args(ctx, [*rest[:end], *early, *rest[end:]] if rest else [])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException as error:
            # Click quotes some arguments as they came.
            lines = (printable(line.expandtabs()) for line in error.message.split("\n"))
            vars(error)["message"] = "\n".join(lines)
            raise


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="gslbdns", message="%(prog)s %(version)s")
def cli() -> None:
    """A global load-balancing nameserver for Kubernetes."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if sys.argv[1:2] == ["__complete"]:
            _complete_for_kubectl(sys.argv[2:] or [""])
        else:
            cli(prog_name=_NAMES.get(Path(sys.argv[0]).name))
    except Exception as error:
        if os.environ.get("GSLBDNS_TRACEBACK"):
            raise
        for line in _describe(error):
            say(f"error: {line}", err=True)
        sys.exit(1)
    finally:
        _flush()


def _complete_for_kubectl(words: list[str]) -> None:
    from click.shell_completion import ShellComplete

    items = ShellComplete(cli, {}, "kubectl gslb", "").get_completions(words[:-1], words[-1])
    plain = [item for item in items if item.type == "plain"]
    for item in plain:
        click.echo(f"{item.value}\t{item.help or ''}".rstrip())
    click.echo(_NO_FILES if plain == items else ":0")


def _flush() -> None:
    """What cannot be written is dropped, or Python would complain of it once more at exit."""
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
