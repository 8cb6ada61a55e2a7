"""`gslbdns demo`: runs the tour and then the prompt, with or without a terminal."""

import os
import signal
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import suppress

import click

from gslbdns.cli.demo.console import Console
from gslbdns.cli.demo.fleet import running_fleet
from gslbdns.cli.demo.layout import SITES, has_site_addresses

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PAUSE_SECONDS = 3.0
"""The pause between the tour's steps, so that a person can read each."""


@click.command()
@click.option("--no-browser", is_flag=True, help="Do not open the status page.")
@click.option("--exit", "tour_only", is_flag=True, help="Stop after showing the failover.")
def command(no_browser: bool, tour_only: bool) -> None:
    """Run three clusters on this machine, and break them.

    It needs no root, Docker or Kubernetes, stays on loopback, and leaves nothing behind.
    """
    if sys.stdin is None:
        # With stdin closed, the first socket would get descriptor 0 and be read as input.
        os.open(os.devnull, os.O_RDONLY)
    for number in _STOP_SIGNALS:
        signal.signal(number, _stop)
    # Without this, a background job that reads its terminal is suspended.
    signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    interactive = os.isatty(0) and os.isatty(1) and not tour_only
    with suppress(KeyboardInterrupt):
        click.secho(f"Starting three clusters on this machine: {', '.join(SITES)}.", bold=True)
        if not has_site_addresses():
            click.echo("Loopback has only 127.0.0.1 here, so the sites go by readiness, unprobed.")
        with running_fleet() as fleet:
            if not no_browser and interactive and _has_desktop():
                url = fleet.featured().url
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
            console = Console(fleet)
            console.tour(_PAUSE_SECONDS if interactive else 0)
            if not tour_only:
                _prompt(console)


def _prompt(console: Console) -> None:
    console.suggest_commands()
    if os.isatty(0):
        console.help()
    for line in _input_lines():
        if not console.execute(line):
            return
    click.echo("\nWith no more input, the demo serves until Ctrl-C or SIGTERM.")
    threading.Event().wait()


def _input_lines() -> Iterator[str]:
    """Yield lines until stdin ends or fails. At a terminal, Ctrl-D yields `quit`."""
    with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as source:
        while True:
            if source.isatty():
                click.echo("\ndemo> ", nl=False)
            if not (line := source.readline(1000)):
                break
            yield line.decode(errors="replace")
        if source.isatty():
            click.echo()
            yield "quit"


def _has_desktop() -> bool:
    """Without a desktop, `webbrowser` may start a text browser in the demo's terminal."""
    if "SSH_CONNECTION" in os.environ:
        return False
    return sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def _stop(number: int, frame: object) -> None:
    """Ignore further signals: `uv run` repeats a Ctrl-C, which would interrupt the cleanup."""
    for each in _STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt
