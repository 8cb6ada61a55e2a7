"""Runs the named benchmarks, or all of them. Exits 1 if a target is missed."""

import importlib
import pkgutil
import sys
from pathlib import Path

from benchmarks.figures import Figure
from gslbdns.cli.output import print_table


def main() -> int:
    folder = Path(__file__).parent
    known = [
        module.name
        for module in pkgutil.iter_modules([str(folder)])
        if not module.ispkg and module.name not in ("__main__", "figures", "options")
    ]
    chosen = sys.argv[1:] or known
    if unknown := set(chosen) - set(known):
        sys.exit(f"no benchmark named {', '.join(unknown)}; choose from {', '.join(known)}")
    missed = False
    for name in chosen:
        print(f"\n{name}", flush=True)
        figures = []
        for figure in importlib.import_module(f"benchmarks.{name}").run():
            # At once too, since a run is long and may not reach its end.
            print(" ", "  ".join(filter(None, _row(figure))), file=sys.stderr, flush=True)
            figures.append(figure)
        missed |= not all(figure.met for figure in figures)
        print_table(["FIGURE", "VALUE", "TARGET", "", "BESIDE"], map(_row, figures))
    return int(missed)


def _row(f: Figure) -> list[str]:
    value = f"{f.value:,.{0 if f.value >= 100 else 2}f} {f.unit}"
    return [f.name, value, f.target, "" if f.met else "MISSED", f.beside]


sys.exit(main())
