"""`gslbdns supportbundle`: downloads the archive that `gslbdns.web.bundle` builds."""

import os
import sys
import time
from pathlib import Path

import click

from gslbdns.cli.output import say
from gslbdns.cli.replicas.http_client import ReplicaClient
from gslbdns.model.fault import Fault, FaultError

TIMEOUT = 300.0
_GZIP_MAGIC = b"\x1f\x8b"


@click.command("supportbundle")
@click.option(
    "--server",
    envvar="GSLBDNS_SERVER",
    show_envvar=True,
    default="http://127.0.0.1:8080",
    show_default=True,
    metavar="URL",
    help="A replica on this machine, or behind `kubectl port-forward`.",
)
@click.option(
    "-f",
    "--file",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="A new file, or - for standard output.  [default: gslbdns-TIME.tar.gz]",
)
def command(server: str, file: str | None) -> None:
    """Save a replica's config, objects, decisions, metrics and logs, less secrets."""
    if file == "-" and sys.stdout.isatty():
        raise click.UsageError("The archive is binary: redirect it, or name a file.")
    path = Path(file or time.strftime("gslbdns-%Y%m%dT%H%M%SZ.tar.gz", time.gmtime()))
    if file != "-" and os.path.lexists(path):
        raise FaultError(Fault(str(path), "it exists", "remove it, or name another with --file"))
    replica = ReplicaClient(server, TIMEOUT)
    archive = replica.download("supportbundle")
    if not archive.startswith(_GZIP_MAGIC):
        raise FaultError(Fault(replica.url, "its reply is no archive", "give a replica's address"))
    if file == "-":
        click.echo(archive, nl=False)
        return
    _save(path, archive)
    say(f"Wrote {path}. It names your hosts, namespaces and addresses: read it before sharing.")


def _save(path: Path, archive: bytes) -> None:
    try:
        path.touch(mode=0o600, exist_ok=False)
        try:
            path.write_bytes(archive)
        except OSError:
            path.unlink()
            raise
    except OSError as error:
        problem = f"it cannot be written ({error.strerror})"
        raise FaultError(Fault(str(path), problem, "name another with --file, or -")) from None
