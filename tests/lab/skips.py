"""A pytest plugin: skips fail the run in CI, and are summed up elsewhere."""

from collections import Counter

import pytest

from tests.lab.programs import in_ci

NO_HISTORY = "the tests with the released version need git, and a clone with its history"
NO_CORPUS = "the corpus of published manifests is absent; set GSLBDNS_CORPUS to its folder"
NOT_INSTALLABLE = {NO_HISTORY, NO_CORPUS}
"""The only skips that pass in CI, because `.ci/run` cannot install what they lack."""


class Skips:
    def __init__(self) -> None:
        self._reasons: Counter[str] = Counter()

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        if report.skipped:
            # An expected failure is a skip by another name.
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "marked xfail"
            self._reasons[reason.removeprefix("Skipped: ")] += 1

    pytest_collectreport = pytest_runtest_logreport

    def _fails(self) -> bool:
        return in_ci() and bool(self._reasons.keys() - NOT_INSTALLABLE)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._fails() and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter):
        yield
        if self._reasons:
            fails = self._fails()
            title = "skipped, which fails the run in CI" if fails else "not run, and why"
            terminalreporter.section(title, red=fails, yellow=not fails)
            for reason, count in self._reasons.most_common():
                terminalreporter.line(f"{count:4} skipped: {reason}")
