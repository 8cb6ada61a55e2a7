import pytest

from tests.scenarios.live_fleet import start_live_fleet


@pytest.fixture(scope="module")
def shared_live_fleet(tmp_path_factory):
    with start_live_fleet(tmp_path_factory.mktemp("live_fleet")) as live_fleet:
        yield live_fleet


@pytest.fixture
def live_fleet(shared_live_fleet):
    """The module's fleet, with every failure undone. Each scenario has hosts of its own."""
    shared_live_fleet.reset()
    return shared_live_fleet
