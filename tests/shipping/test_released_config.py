"""During an upgrade, a pod of the released version that restarts reads the new chart's config."""

from tests.chart.helm import LEAST, config_text, render
from tests.lab.processes import run


def test_the_release_accepts_what_the_chart_renders_from_its_values(versions, tmp_path):
    path = tmp_path / "gslbdns.yaml"
    path.write_text(config_text(render(LEAST)))
    result = run(*versions["old"], "check", path, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
