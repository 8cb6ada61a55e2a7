"""The options that select a cluster and a namespace, spelt as in kubectl."""

import contextlib
from collections.abc import AsyncIterator, Callable
from typing import TYPE_CHECKING, TypeVar

import click

if TYPE_CHECKING:
    from gslbdns.kube.api.store import KubernetesStore

Command = TypeVar("Command", bound=Callable[..., object])

kubeconfig_option = click.option(
    "--kubeconfig",
    type=click.Path(),
    metavar="FILE",
    help="The kubeconfig. Default: $KUBECONFIG, ~/.kube/config, or the pod's service account.",
)
context_option = click.option(
    "--context", metavar="NAME", help="The kubeconfig's context. Default: its current one."
)
namespace_option = click.option(
    "-n", "--namespace", metavar="NAME", help="The namespace. Default: the context's."
)
all_namespaces_option = click.option(
    "-A", "--all-namespaces", is_flag=True, help="Every namespace, whatever --namespace says."
)


def kube_options(command: Command) -> Command:
    return kubeconfig_option(context_option(namespace_option(command)))


@contextlib.asynccontextmanager
async def open_store(
    kubeconfig: str | None, context: str | None = None
) -> AsyncIterator["KubernetesStore"]:
    # Imported here because aiohttp is slow to load, and `--help` needs only the options.
    from gslbdns.config.schema import KubernetesConfig
    from gslbdns.kube.api.store import KubernetesStore

    store = KubernetesStore(KubernetesConfig(kubeconfig=kubeconfig, context=context))
    try:
        yield store
    finally:
        await store.close()
