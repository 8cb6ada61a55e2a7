"""Runs the demo from start to end, with or without a terminal."""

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

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_READING_SECONDS = 3.0
"""Between the tour's steps, for a person to take each in."""


def run_demo(*, browser: bool, tour_only: bool) -> None:
    if sys.stdin is None:
        # It is closed, so the first socket would get its number and be read as input.
        os.open(os.devnull, os.O_RDONLY)
    for number in _STOPS:
        signal.signal(number, _stop)
    # A background job that reads its terminal now gets an error, instead of being frozen.
    signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    watched = os.isatty(0) and os.isatty(1) and not tour_only
    with suppress(KeyboardInterrupt):
        click.secho(f"Starting three clusters on this machine: {', '.join(SITES)}.", bold=True)
        if not has_site_addresses():
            click.echo("Loopback has only 127.0.0.1 here, so the sites go by readiness, unprobed.")
        with running_fleet() as fleet:
            if browser and watched and _has_desktop():
                url = fleet.shown().url
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
            console = Console(fleet)
            console.tour(_READING_SECONDS if watched else 0)
            if not tour_only:
                _converse(console)


def _converse(console: Console) -> None:
    console.suggest()
    if os.isatty(0):
        console.help()
    for line in _lines():
        if not console.obey(line):
            return
    click.echo("\nWith no more input, the demo serves until Ctrl-C or SIGTERM.")
    threading.Event().wait()


def _lines() -> Iterator[str]:
    """Ends where there is no input to be had. At a terminal, Ctrl-D is `quit`."""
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
    """Without one, `webbrowser` may start a text browser in the demo's terminal."""
    if "SSH_CONNECTION" in os.environ:
        return False
    return sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


def _stop(number: int, frame: object) -> None:
    """`uv run` passes on a Ctrl-C that we get too, and the second must not cut the cleanup."""
    for each in _STOPS:
        signal.signal(each, signal.SIG_IGN)
    raise KeyboardInterrupt
