import contextlib
import gc
import itertools
import os

import pytest
from hypothesis import HealthCheck, settings

from tests.lab import processes
from tests.lab.kubernetes import Cluster
from tests.lab.skips import Skips

LONGEST = {
    "test_behind_traefik",
    "test_guide",
    "test_roll",
    "test_image",
    "test_histories",
    "test_end_to_end",
    "test_missing_information",
    "test_outages",
    "test_real_processes",
    "test_keeping",
    "test_upgrade",
    "test_lifecycle",
    "test_ds",
}

_untimed = {"deadline": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("quick", max_examples=100, derandomize=True, database=None, **_untimed)
settings.register_profile("thorough", max_examples=10_000, derandomize=False, **_untimed)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_configure(config):
    if not hasattr(config, "workerinput"):  # xdist's workers report to the first process.
        config.pluginmanager.register(Skips())


def pytest_collection_modifyitems(items):
    """The longest files go first, so that no worker is left with one at the end."""
    items.sort(key=lambda item: item.path.stem not in LONGEST)
    gc.freeze()  # Or every full collection would walk all that has been imported.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    """Show the logs of the lab's programs beside a failure."""
    report = yield
    if report.failed:
        for log, process in {process.log: process for process in processes.started}.items():
            if tail := process.tail():
                report.sections.append((f"end of {log}", tail))
    if call.when == "teardown":
        processes.started[:] = [process for process in processes.started if process.running]
    return report


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A cluster that many tests share: never stop it, and keep to a `namespace` of your own."""
    with Cluster(tmp_path_factory.mktemp("shared")) as shared:
        yield shared


@pytest.fixture
def namespace(cluster):
    """A new namespace in the shared cluster."""
    return cluster.client.namespace()


@contextlib.contextmanager
def _cluster_factory(directory):
    numbers = itertools.count(1)
    with contextlib.ExitStack() as stack:

        def make(name="", **options):
            name = name or f"cluster-{next(numbers)}"
            return stack.enter_context(Cluster(directory, name, **options))

        yield make


@pytest.fixture
def make_cluster(tmp_path_factory):
    """Starts private clusters, which end with the test."""
    with _cluster_factory(tmp_path_factory.mktemp("private")) as make:
        yield make


@pytest.fixture(scope="module")
def make_module_cluster(tmp_path_factory):
    """Starts private clusters, which end with the test file."""
    with _cluster_factory(tmp_path_factory.mktemp("private")) as make:
        yield make
