import pytest

from tests.lab.programs import ROOT
from tests.lab.wheels import install
from tests.shipping.released import export, programs


@pytest.fixture(scope="session")
def versions(tmp_path_factory):
    """The commands that run the released version, `old`, and this one, `new`."""
    folder = tmp_path_factory.mktemp("released")
    return programs(install(export(ROOT, folder / "source"), folder))
