"""`gslbdns compare`. The comparison itself is in `gslbdns.k8gb.compare`."""

from typing import BinaryIO

import click

from gslbdns.cli.dns_options import cidr, dns_server, dns_timeout_option
from gslbdns.cli.output import print_document, print_table, say
from gslbdns.cli.values import host_name
from gslbdns.config.section import Endpoint
from gslbdns.documents.encoding import decode
from gslbdns.k8gb.compare.comparison import Comparer, Comparison
from gslbdns.model.fault import FaultError
from gslbdns.model.text import printable

MAX_BYTES = 2**22
DIFFERENT, NOT_COMPARED = 1, 3


@click.command("compare")
@click.argument("first", type=dns_server)
@click.argument("second", type=dns_server)
@click.argument("hosts", nargs=-1)
@click.option(
    "-f",
    "--filename",
    type=click.File("rb"),
    help="More hosts, apart by spaces, commas or lines. - is standard input.",
)
@click.option(
    "--type",
    "types",
    type=click.Choice(["A", "AAAA", "CAA", "MX", "SRV", "TXT"], case_sensitive=False),
    multiple=True,
    default=["A", "AAAA"],
    show_default=True,
    help="What to ask for.",
)
@click.option(
    "--subnet",
    "subnets",
    type=cidr,
    multiple=True,
    default=["192.0.2.0/24"],
    show_default=True,
    help="A client to ask for. Give one in each region of a geographic host.",
)
@click.option(
    "--samples",
    type=click.IntRange(24, 5000),
    default=400,
    show_default=True,
    help="Queries to each server, where the replies vary. More tell closer weights apart.",
)
@dns_timeout_option
@click.option("-o", "--output", type=click.Choice(["json", "yaml"]), help="A document for scripts.")
def command(
    first: Endpoint,
    second: Endpoint,
    hosts: tuple[str, ...],
    filename: BinaryIO | None,
    types: tuple[str, ...],
    subnets: tuple[str, ...],
    samples: int,
    timeout: float,
    output: str | None,
) -> None:
    """List where two nameservers' answers differ.

    FIRST and SECOND are HOST or HOST:PORT. Shuffled and weighted answers count only where they
    differ by more than chance. Exits 1 on a difference, and 3 if a host could not be compared.
    """
    names = _host_names(hosts, filename)
    comparer = Comparer(first, second, samples, timeout)
    result = comparer.compare(names, [*dict.fromkeys(types)], [*dict.fromkeys(subnets)])
    if output:
        print_document(result, output)
    else:
        _print(result, with_subnet=len(subnets) > 1)
    if result.failures or result.differences:
        raise SystemExit(NOT_COMPARED if result.failures else DIFFERENT)


def _host_names(hosts: tuple[str, ...], file: BinaryIO | None) -> list[str]:
    try:
        data = file.read(MAX_BYTES + 1) if file else b""
        if len(data) > MAX_BYTES:
            raise ValueError(f"the list of hosts is larger than {MAX_BYTES // 2**20} MiB")
        words = " ".join([*hosts, decode(data, "--filename")]).replace(",", " ").split()
        names = [*dict.fromkeys(map(host_name, words))]
    except (ValueError, FaultError) as error:
        raise click.UsageError(printable(str(error))) from None
    if not names:
        raise click.UsageError("Name the hosts to compare, as arguments or with --filename.")
    return names


def _print(result: Comparison, *, with_subnet: bool) -> None:
    if result.differences:
        client = ["CLIENT"] * with_subnet
        rows = [
            [d.host, d.type, *[d.subnet] * with_subnet, d.aspect, d.first, d.second]
            for d in result.differences
        ]
        print_table(["HOST", "TYPE", *client, "DIFFERS", result.first, result.second], rows)
    problems: dict[str, dict[str, None]] = {}
    for failure in result.failures:
        problems.setdefault(failure.problem, {})[failure.host] = None
    for problem, (host, *others) in problems.items():
        say(f"error: {host}{f' and {len(others)} more' * bool(others)}: {problem}", err=True)
    differing = {each.host for each in result.differences}
    failed = {each.host for each in result.failures} - differing
    same = result.hosts - len(differing) - len(failed)
    say(f"{same} the same, {len(differing)} different, {len(failed)} not compared")
