import pytest

from tests.cli.running import EU, SHOP, populate
from tests.lab.replica import Fleet


@pytest.fixture(autouse=True)
def no_cluster_by_default(monkeypatch, tmp_path):
    """Keep the tests away from the developer's own kubeconfig and replica."""
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    for name in ("GSLBDNS_SERVER", "GSLBDNS_TRACEBACK", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """shop fails over from eu to us, web is everywhere, and solo is in ap alone."""
    each = {tag: {"env": {"POD_NAME": f"gslbdns-{tag}"}} for tag in ("eu", "us", "ap")}
    each["ap"]["multicluster"] = {}
    with populate(Fleet(tmp_path_factory.mktemp("fleet"), each=each)) as running:
        running.expect(SHOP, {EU})
        yield running
