"""A class's fixture runs one outage, with a host for each variant; its tests judge the answers."""

from contextlib import ExitStack, contextmanager

import pytest

from tests.lab.balancers import Balancers
from tests.lab.netns import private_network
from tests.outages.app_fleet import AppFleet


@pytest.fixture(scope="module")
def network():
    with private_network() as network:
        yield network


@pytest.fixture(scope="module")
def balancers(network, tmp_path_factory):
    with Balancers(tmp_path_factory.mktemp("balancers")) as balancers:
        yield balancers


@contextmanager
def _app_fleet_factory(balancers, tmp_path_factory):
    with ExitStack() as stack:

        def make(*tags, **config):
            folder = tmp_path_factory.mktemp("app_fleet")
            return stack.enter_context(AppFleet(folder, balancers, tags or ("eu", "us"), **config))

        yield make


@pytest.fixture(scope="class")
def make_app_fleet(balancers, tmp_path_factory):
    """Makes fleets that end with the class, or with a test that is in none."""
    with _app_fleet_factory(balancers, tmp_path_factory) as make:
        yield make


@pytest.fixture(scope="module")
def make_module_app_fleet(balancers, tmp_path_factory):
    with _app_fleet_factory(balancers, tmp_path_factory) as make:
        yield make
