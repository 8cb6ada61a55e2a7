import pytest

from tests.fleet.certificates import issue, mount


@pytest.fixture(scope="package")
def credentials(tmp_path_factory):
    """A certificate that nobody trusts, for another name than the host's."""
    folder, root = tmp_path_factory.mktemp("credentials"), issue("root", ca=True)
    mount(folder, issue("site", root, names=["other.example.com"]), [root])
    return folder
