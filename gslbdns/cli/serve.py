"""`gslbdns serve`."""

from pathlib import Path

import click


@click.command()
@click.option(
    "--config",
    required=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Reloaded when it changes, and on SIGHUP.",
)
def command(config: Path) -> None:
    """Run the nameserver until SIGTERM."""
    # Imported here because it loads the whole server, which `--help` does not need.
    from gslbdns.runtime.serve import serve

    raise SystemExit(serve(config))
