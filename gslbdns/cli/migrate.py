"""`gslbdns migrate`. The conversion itself is in `gslbdns.k8gb.migrate`."""

import asyncio
from typing import BinaryIO

import click

from gslbdns.cli.kube import context_option, kubeconfig_option, open_store
from gslbdns.cli.output import say
from gslbdns.cli.values import read_values_files
from gslbdns.config.section import Endpoint
from gslbdns.k8gb.migrate.convert_values import convert_values
from gslbdns.k8gb.migrate.keep_crds import apply_patch, plan
from gslbdns.model.names import canonical_tag


def _moved_cluster(text: str) -> tuple[str, Endpoint]:
    tag, _, address = text.partition("=")
    try:
        endpoint, tag = Endpoint.from_text(address), canonical_tag(tag)
        if not endpoint.host:
            raise ValueError("it has no host")
    except ValueError as error:
        raise ValueError(f"{text!r} is not TAG=HOST:PORT: {error}") from None
    return tag, endpoint


@click.command("migrate")
@click.argument("values", type=click.File("rb"), nargs=-1)
@click.option(
    "--moved",
    multiple=True,
    type=_moved_cluster,
    metavar="TAG=HOST:PORT",
    help="A cluster that runs gslbdns already, and its fleet address.",
)
@click.option(
    "--keep-crds",
    is_flag=True,
    help="Mark k8gb's CRDs in the cluster, so that uninstalling its chart deletes no Gslb.",
)
@click.option(
    "--free-finalizers",
    "--remove-finalizers",
    is_flag=True,
    help="Once k8gb is gone, remove its finalizers from Gslbs and ZoneDelegations.",
)
@click.option("--dry-run", is_flag=True, help="Write nothing, and exit 1 if there is work to do.")
@kubeconfig_option
@context_option
def command(
    values: tuple[BinaryIO, ...],
    moved: tuple[tuple[str, Endpoint], ...],
    keep_crds: bool,
    free_finalizers: bool,
    dry_run: bool,
    kubeconfig: str | None,
    context: str | None,
) -> None:
    """Turn k8gb's Helm values into gslbdns's, or help to remove it.

    VALUES are files, of which later ones win, or - for standard input. Each holds the values of
    k8gb's chart or of an umbrella chart, a Flux HelmRelease, or an Argo CD Application.

    \b
      helm -n k8gb get values k8gb --all | gslbdns migrate - > values.yaml
      gslbdns migrate --keep-crds && helm -n k8gb uninstall k8gb
      gslbdns migrate --free-finalizers
    """
    if keep_crds + free_finalizers + bool(values or moved) > 1:
        raise click.UsageError("Give only one of values, --keep-crds and --free-finalizers.")
    if keep_crds or free_finalizers:
        action = _keep_crds if keep_crds else _free_finalizers
        raise SystemExit(asyncio.run(action(kubeconfig, context, dry_run=dry_run)))
    if not values:
        raise click.UsageError("Give k8gb's values, --keep-crds or --free-finalizers.")
    if dry_run or kubeconfig or context:
        raise click.UsageError(
            "--dry-run, --kubeconfig and --context need --keep-crds or --free-finalizers."
        )
    chart = convert_values(read_values_files(values), dict(moved))
    say("# For the gslbdns chart. It starts in shadow mode: see docs/k8gb.md.")
    click.echo(chart.as_yaml(), nl=False)
    for note in chart.notes:
        say(f"note: {note.key}: {note.text}", err=True)
    say(
        "warning: uninstalling k8gb's chart deletes its CRDs, every Gslb and the Ingresses that "
        "they own; run `gslbdns migrate --keep-crds` first",
        err=True,
    )


async def _keep_crds(kubeconfig: str | None, context: str | None, *, dry_run: bool) -> int:
    async with open_store(kubeconfig, context) as store:
        crds, patches = await plan(store)
        if not dry_run:
            for patch in patches:
                await apply_patch(store, patch)
                say(f"marked: {patch.subject}")
            crds, patches = await plan(store)
    for patch in patches:
        say(f"not marked: {patch.subject}")
    if patches:
        say("Do not uninstall k8gb's chart: run `gslbdns migrate --keep-crds` first.", err=True)
        return 1
    say(f"Uninstalling k8gb's chart now keeps {', '.join(crds)}.")
    say("Run this again after any `helm upgrade` or `helm rollback` of it.")
    say("Once it is uninstalled, run `gslbdns migrate --free-finalizers`.")
    return 0


async def _free_finalizers(kubeconfig: str | None, context: str | None, *, dry_run: bool) -> int:
    from gslbdns.k8gb.migrate import finalizers  # It loads aiohttp.

    async with open_store(kubeconfig, context) as store:
        found = await finalizers.find_objects(store)
        for each in found:
            if not dry_run:
                await finalizers.remove(store, each)
            say(f"{'would free' if dry_run else 'freed'}: {each}")
    if not found:
        say("No object has a finalizer of k8gb.")
    return int(dry_run and bool(found))
