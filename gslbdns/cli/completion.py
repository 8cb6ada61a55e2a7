"""`gslbdns completion`, and the completions that `kubectl gslb` asks for."""

import click
from click.shell_completion import ShellComplete, get_completion_class

_KUBECTL_HOOK = '#!/bin/sh\nexec kubectl-gslb __complete "$@"'
_NO_FILES = ":4"
"""Cobra's directive that ends a list of completions. With `:0` the shell also offers files."""


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish", "kubectl"]))
def command(shell: str) -> None:
    """Print a script that completes commands in a shell.

    \b
      source <(gslbdns completion bash)

    For `kubectl gslb`, save kubectl's script on PATH as an executable, kubectl_complete-gslb.
    """
    if script := get_completion_class(shell):
        root = click.get_current_context().find_root().command
        click.echo(script(root, {}, "gslbdns", "_GSLBDNS_COMPLETE").source())
    else:
        click.echo(_KUBECTL_HOOK)


def complete_for_kubectl(root: click.Command, words: list[str]) -> None:
    items = ShellComplete(root, {}, "kubectl gslb", "").get_completions(words[:-1], words[-1])
    plain = [item for item in items if item.type == "plain"]
    for item in plain:
        click.echo(f"{item.value}\t{item.help or ''}".rstrip())
    click.echo(_NO_FILES if plain == items else ":0")
