import pytest

from tests.cli.top.fake_metrics import populate


@pytest.fixture(scope="package")
def eu(tmp_path_factory):
    yield from populate(tmp_path_factory.mktemp("top"), "eu", scale=1)


@pytest.fixture(scope="package")
def us(tmp_path_factory):
    yield from populate(tmp_path_factory.mktemp("top"), "us", scale=2)
