"""The soak's findings, and its verdict."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from tabulate import tabulate

from soak.growth import ALLOWED_DESCRIPTORS, ALLOWED_MEGABYTES, Sample, growth
from soak.judge import Judge, Mistake
from soak.script import DETECTION, SURVIVOR

ROWS = 15
MISTAKES_SHOWN = 6


def show_mistakes(judge: Judge, mistakes: Sequence[Mistake]) -> None:
    """One line for each name and answer, so that a mistake on six nameservers hides no other."""
    alike: dict[object, list[Mistake]] = {}
    for mistake in mistakes:
        alike.setdefault((mistake.host, mistake.answer), []).append(mistake)
    for group in list(alike.values())[:MISTAKES_SHOWN]:
        times = sum(judge.mistakes[mistake] for mistake in group)
        servers = ", ".join(sorted({mistake.server for mistake in group}))
        first = datetime.now(UTC) - timedelta(seconds=time.monotonic() - group[0].came)
        when = first.time().isoformat("milliseconds")
        print(f"  WRONG {times} times, at {servers}. First at {when}, {group[0]}", flush=True)


def report(
    judge: Judge, samples: Sequence[Sample], before: Mapping[str, int], after: Mapping[str, int]
) -> int:
    """Prints them, and returns the exit status. `before` and `after` count descriptors."""
    growths = [
        ("megabytes", growth(samples, "megabytes"), ALLOWED_MEGABYTES),
        *((what, after[what] - before[what], most) for what, most in ALLOWED_DESCRIPTORS.items()),
    ]
    taken = Counter(phase.step.action for phase in judge.phases if phase.step and phase.done)
    steps = [(action, taken[action], judge.slowest.get(action)) for action in DETECTION]
    _table(steps, "STEP", "TIMES", "SLOWEST CHANGE (S)")
    _table(
        samples[:: -(len(samples) // ROWS + 1)][::-1],
        "SECONDS",
        f"MB IN {SURVIVOR.upper()}: MAIN",
        "WORKERS",
        "DESCRIPTORS",
    )
    totals = [
        ("Right answers", judge.right),
        ("  signed and validated", judge.validated),
        ("  an exclusive host's site, when due", judge.exclusive.due_answers),
        ("Changes of an exclusive host's site", judge.exclusive.changes),
        ("Wrong answers", judge.mistakes.total()),
        ("Queries lost by running nameservers", judge.lost),
        ("Queries lost by killed or frozen ones", judge.lost_while_down),
        *((f"Before the faults: {what}", count) for what, count in before.items()),
        *((f"Growth in {what} (up to {most:g})", grown) for what, grown, most in growths),
        ("Growth of the main process, in MB", growth(samples, "main")),
        ("Growth of the workers, in MB", growth(samples, "workers")),
    ]
    print()
    for name, value in totals:
        print(f"{name:<40}{round(value, 1):>12,}")
    failures = [
        *["wrong answers"] * bool(judge.mistakes),
        *["lost queries"] * judge.too_many_lost,
        *(f"growth in {what}" for what, grown, most in growths if grown > most),
    ]
    print(f"\nFAILED: {', '.join(failures)}" if failures else "\nPASSED")
    return int(bool(failures))


def _table(rows: Sequence[Sequence[object]], *headers: str) -> None:
    print(f"\n{tabulate(rows, headers, 'plain', floatfmt='.2f')}")
