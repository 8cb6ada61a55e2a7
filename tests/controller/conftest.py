from types import SimpleNamespace

import pytest

from tests.controller.plane import Plane
from tests.lab.replica import ZONE


@pytest.fixture(scope="module")
def bare_plane(tmp_path_factory):
    with Plane(tmp_path_factory.mktemp("plane")) as plane:
        yield plane


@pytest.fixture
def app(plane):
    """A new namespace, and a host of its own."""
    namespace = plane.client.namespace()
    return SimpleNamespace(namespace=namespace, host=f"{namespace}.{ZONE}")
