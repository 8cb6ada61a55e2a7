"""`gslbdns demo`."""

import click


@click.command()
@click.option("--no-browser", is_flag=True, help="Do not open the status page.")
@click.option("--exit", "tour_only", is_flag=True, help="Stop after showing the failover.")
def command(no_browser: bool, tour_only: bool) -> None:
    """Run three clusters on this machine, and break them.

    It needs no root, Docker or Kubernetes, stays on loopback, and leaves nothing behind.
    """
    from gslbdns.cli.demo.session import run_demo

    run_demo(browser=not no_browser, tour_only=tour_only)
