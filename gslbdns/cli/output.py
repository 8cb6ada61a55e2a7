"""Tables and documents, printed as kubectl prints them."""

from collections.abc import Iterable, Sequence

import click
import msgspec

from gslbdns.model.text import printable

output_option = click.option(
    "-o",
    "--output",
    type=click.Choice(["json", "yaml", "wide"]),
    help="A document for scripts, or more detail.",
)


def say(line: str = "", *, err: bool = False) -> None:
    """Print one line with its control characters escaped, since it may hold untrusted text."""
    click.echo(printable(line), err=err)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from tabulate import simple_separated_format, tabulate

    cells = [[printable(str(cell)) for cell in row] for row in (headers, *rows) if row]
    table = tabulate(cells, tablefmt=simple_separated_format("   "), disable_numparse=True)
    for line in table.splitlines():
        click.echo(line.rstrip())


def print_document(document: object, output: str) -> None:
    import json

    import yaml

    plain = msgspec.json.decode(msgspec.json.encode(document))
    if output == "json":
        click.echo(json.dumps(plain, indent=2))
    else:
        click.echo(yaml.safe_dump(plain, sort_keys=False), nl=False)
