import pytest
from playwright.sync_api import sync_playwright

from tests.cli.running import cli
from tests.lab.programs import require


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright runs an event loop, which would stop asyncio tests."""
    program = require("chromium")
    with sync_playwright() as playwright:
        loopback_only = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[loopback_only])


@pytest.fixture
def explain(fleet):
    """Runs `gslbdns explain` against the replica in eu of the test file's `fleet`."""
    return lambda *words, **options: cli("explain", *words, "--server", fleet["eu"].url, **options)
