import pytest

from tests.lab.programs import ROOT
from tests.lab.wheels import install
from tests.shipping.released import export, programs


@pytest.fixture(scope="session")
def released_source(tmp_path_factory):
    return export(ROOT, tmp_path_factory.mktemp("released") / "source")


@pytest.fixture(scope="session")
def versions(released_source):
    """The commands that run the released version, `old`, and this one, `new`."""
    return programs(install(released_source, released_source.parent))
